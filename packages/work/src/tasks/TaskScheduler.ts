// Starts queued tasks, runs their steps, and recovers those that the last broker left running.
import { dollars } from "@c3/agents/Costs"
import { say } from "@c3/core/ports/Content"
import type { Closure, Verdict } from "@c3/core/ports/Prompt"
import type { RunnerError } from "@c3/core/ports/Runner"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { withEachWriteStored } from "@c3/core/store/StoreFaults"
import { randomId } from "@c3/util/RandomId"
import { count, preview, shorten } from "@c3/util/Text"
import { clockTime } from "@c3/util/Zone"
import { Clock, Duration, Effect, Exit, Fiber, FiberSet, RcMap } from "effect"
import { makeLoopStep } from "../loops/LoopStep.ts"
import type { NoSandbox } from "../sandbox/Confinement.ts"
import { makeTeamStep } from "../teams/TeamStep.ts"
import { tasksSection } from "./Settings.ts"
import type { OverBudget } from "./Spending.ts"
import { StartNotice } from "./StartNotice.ts"
import { isOpenPart, type Task, type TaskId, titleOf } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { TaskRunner } from "./TaskRunner.ts"
import { TaskStart } from "./TaskStart.ts"
import { detailOf } from "./TaskText.ts"
import { settleGit } from "./WorktreeCleanup.ts"

export const PROMPT_OWNER = "tasks"
/** For a usage limit that names no reset time. */
const LIMIT_RETRY_MS = 15 * 60_000
/** A step that restarts keep interrupting may be their cause. */
const MAX_RESTARTS = 3
const RETRY = Duration.seconds(30)
const DISK_CHECK = Duration.seconds(1)
const OFFER_LIFE = Duration.hours(1)

const ANSWERS = {
  place: { allowed: { inPlace: "here" }, denied: "in place" },
  budget: { allowed: { mayPassBudget: true }, denied: "past the monthly budget" },
  sandbox: { allowed: { letOut: true }, denied: "with no sandbox" },
} as const

export const makeTaskScheduler = Effect.gen(function* () {
  const store = yield* Store
  const config = yield* Config
  const prompts = yield* Prompts
  const lifecycle = yield* Lifecycle
  const repo = yield* TaskRepo
  const runner = yield* TaskRunner
  const start = yield* TaskStart
  const notice = yield* StartNotice
  const loopStep = yield* makeLoopStep
  const teamStep = yield* makeTeamStep
  const locks = yield* RcMap.make({ lookup: (_id: TaskId) => Effect.makeSemaphore(1) })
  const fibers = new Map<TaskId, Fiber.Fiber<unknown>>()
  const asked = new Set<string>()

  /** Nothing else starts, stops or removes this task meanwhile. */
  const exclusively = <A, E>(id: TaskId, work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    Effect.scoped(
      Effect.flatMap(RcMap.get(locks, id), (lock) => lock.withPermits(1)(Effect.uninterruptible(work))),
    )

  /** One piece of a running task. Steps follow one another until one of them changes the task's state. */
  const step = Effect.fnUntraced(function* (task: Task) {
    if (task.loop) yield* loopStep(task, task.loop)
    else if (task.team) yield* teamStep(task, task.team)
    else yield* runner.concludeAs(task.id, yield* runner.turn(task.id))
  })

  const hold = Effect.fnUntraced(function* (id: TaskId, { resetsAt = 0, message }: RunnerError) {
    const now = yield* Clock.currentTimeMillis
    const announced = (yield* repo.read(id)).heldUntil !== undefined
    const known = resetsAt > now
    const task = yield* repo.update(id, {
      state: "queued",
      heldUntil: known ? resetsAt : now + LIMIT_RETRY_MS,
    })
    if (announced && !known) return
    const then = known
      ? `It continues at ${clockTime(resetsAt, config.zone())}.`
      : "c3 tries again every 15 minutes."
    const content = say(`⏸ ${titleOf(task)} hit a usage limit: ${shorten(message, 500)}\n${then}`)
    yield* repo.post(task, content, { priority: "answer" })
  }, store.transaction)

  const askAboutBudget = (id: TaskId, { spentUsd, budgetUsd }: OverBudget): Effect.Effect<unknown> =>
    repo.update(id, (task) => ({
      state: "waiting",
      question: {
        key: randomId(),
        about: "budget",
        title: `Run #${id} past the monthly budget?`,
        detail: `Agents have used ${dollars(spentUsd)} of this month's ${dollars(budgetUsd)}.\n\n${detailOf(task)}`,
      },
    }))

  const askAboutSandbox = (id: TaskId, { message }: NoSandbox): Effect.Effect<unknown> =>
    repo.update(id, (task) => ({
      state: "waiting",
      question: {
        key: randomId(),
        about: "sandbox",
        title: `Run the ${task.setupDue === "edited" ? "setup command" : "check"} of #${id} with no sandbox?`,
        detail: `It runs code that the agent has edited, with your rights. ${message}\n\n${detailOf(task)}`,
      },
    }))

  const run = ({ id, maxMinutes }: Task) =>
    Effect.gen(function* () {
      // It names no route, since the next broker reports what became of the task.
      yield* lifecycle.blockRestart({ route: null, what: `task #${id}` })
      yield* start.prepare(id)
      for (let task = yield* repo.read(id); task.state === "running";) {
        if (lifecycle.phase() !== "running") return yield* repo.update(id, { state: "queued" })
        yield* step(task)
        task = yield* repo.update(id, { restarts: 0, heldUntil: undefined })
      }
    }).pipe(
      Effect.catchTags({
        OutOfTime: () =>
          runner.conclude(id, "exhausted", `It reached its cap of ${count(maxMinutes, "minute")}.`),
        CapReached: ({ message }) => runner.conclude(id, "exhausted", message),
        NoSandbox: (missing) => askAboutSandbox(id, missing),
        OverBudget: (over) => askAboutBudget(id, over),
        Refusal: ({ message }) => runner.conclude(id, "failed", message),
        RunnerError: (error) =>
          error.reason === "usage-limit" ? hold(id, error) : runner.conclude(id, "failed", error.message),
      }),
      Effect.catchAllDefect((defect) =>
        Effect.zipRight(
          Effect.logError(`Task ${id} crashed`, defect),
          runner.conclude(id, "failed", "Something went wrong in c3 itself. For the cause, run: c3 logs"),
        ),
      ),
      Effect.scoped,
    )

  /** A loop or a team's lead resumes. A plain task may have been doing anything, so a person decides. */
  const resumeOrFail = (task: Task): Effect.Effect<unknown> => {
    const { id, loop, team, restarts } = task
    const fail = (reason: string) => runner.conclude(id, "failed", reason)
    const requeue = repo.update(id, { state: "queued", restarts: restarts + 1 })
    if (task.restored)
      return fail("It was stopped because a backup of c3 was restored. It may have run already.")
    // Its agent never started.
    if (task.worktree && (task.work === undefined || task.setupDue) && restarts < MAX_RESTARTS) return requeue
    if ((!loop && !team) || restarts >= MAX_RESTARTS)
      return fail("Interrupted: c3 restarted while it ran. Its work so far is kept.")
    const where = loop?.iterations.length ? ` in try ${loop.iterations.length}` : ""
    const text = `🔄 c3 restarted, which interrupted ${titleOf(task)}${where}. It continues, and repeats that step.`
    return store.transaction(Effect.zipRight(requeue, repo.notify(task, text)))
  }

  const recover = (task: Task): Effect.Effect<unknown> =>
    Effect.zipRight(
      task.worktree ? Effect.ignore(settleGit(task, task.worktree, true)) : Effect.void,
      resumeOrFail(task),
    )

  const fork = yield* FiberSet.makeRuntime<Effect.Effect.Context<ReturnType<typeof step>>>()

  const launch = (id: TaskId, from: "queued" | "running") =>
    exclusively(
      id,
      Effect.gen(function* () {
        if ((yield* repo.find(id))?.state !== from || fibers.has(id)) return
        const task = yield* repo.update(id, { state: "running" })
        const work = Effect.annotateLogs((from === "queued" ? run : recover)(task), "route", task.route)
        const fiber = fork(
          Effect.interruptible(Effect.zipRight(Effect.yieldNow(), withEachWriteStored(work))),
        )
        fibers.set(id, fiber)
        fiber.addObserver((exit) => {
          fibers.delete(id)
          // A task that could not record its failure is still stored as running. The delay prevents a busy loop.
          fork(Exit.isSuccess(exit) || Exit.isInterrupted(exit) ? wake : Effect.delay(wake, RETRY))
        })
      }),
    )

  const decide = Effect.fnUntraced(function* (id: TaskId, key: string, outcome: Verdict | Closure) {
    const task = yield* repo.find(id)
    if (task?.question?.key !== key) return false
    const offered = task.state === "offered"
    const { allowed, denied } = ANSWERS[task.question.about ?? "place"]
    if (typeof outcome !== "string" && outcome.choice === "allow") {
      yield* repo.update(id, {
        state: "queued",
        question: undefined,
        ...(offered ? { notice: {} } : allowed),
      })
      if (offered) yield* notice.post(id)
    } else if (offered) {
      yield* repo.remove(id)
      const text = `Nothing was started for "${preview(task.goal)}", and no agent got that message. Send it again in other words.`
      yield* repo.notify(task, text)
    } else {
      const reason = `It was not allowed to run ${denied}.`
      const endedAt = yield* Clock.currentTimeMillis
      yield* runner.announce(id, { state: "cancelled", reason, endedAt, question: undefined })
    }
    return true
  }, store.transaction)

  const ask = ({ id, route, state, question }: Task): Effect.Effect<void> => {
    if (!question || asked.has(question.key)) return Effect.void
    const { key, title, detail } = question
    asked.add(key)
    const request = { kind: "confirmation", title, detail } as const
    const expiresAfter = state === "offered" ? OFFER_LIFE : undefined
    return prompts.open({ owner: PROMPT_OWNER, key, route, request, expiresAfter }, (outcome) =>
      Effect.tap(decide(id, key, outcome), () => asked.delete(key)),
    )
  }

  const schedule = Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
    if (lifecycle.phase() !== "running") return "idle"
    if (store.trouble()) return DISK_CHECK
    const now = yield* Clock.currentTimeMillis
    const open = yield* repo.open
    for (const task of open) {
      yield* ask(task)
      if (task.state === "running" && !fibers.has(task.id)) yield* launch(task.id, "running")
      const unblocked = ({ state, team, question, remoteParts = [] }: Task): boolean =>
        state === "waiting" &&
        !!team &&
        !question &&
        !remoteParts.some(isOpenPart) &&
        !open.some(({ parent }) => parent === task.id)
      if (unblocked(task)) yield* repo.update(task.id, (it) => (unblocked(it) ? { state: "queued" } : {}))
    }
    const running = open.filter(({ state }) => state === "running")
    const held = open.filter(({ state, heldUntil = 0 }) => state === "queued" && heldUntil > now)
    const busy = new Set([...running, ...held].map(({ agent }) => agent))
    let room = config.read(tasksSection).max_concurrent - running.length
    for (const { id, agent, state } of open) {
      if (state !== "queued" || busy.has(agent) || room-- <= 0) continue
      busy.add(agent)
      yield* launch(id, "queued")
    }
    // Timers stand still while the machine sleeps, so a long wait is taken in parts.
    const waits = held.map(({ heldUntil = 0 }) => heldUntil - now)
    return waits.length > 0 ? Duration.millis(Math.min(60_000, ...waits)) : "idle"
  })

  const wake: Effect.Effect<void> = (yield* makeWorkers("Tasks", schedule)).wake("scheduler")
  yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.zipRight(repo.nextChange, wake))))
  yield* (yield* Hooks).on("configChanged", () => wake)

  return {
    exclusively,
    start: Effect.gen(function* () {
      // A restored backup can hold the card of a question that has been answered since.
      const keys = (yield* repo.open).map(({ question }) => question?.key)
      yield* prompts.settle(PROMPT_OWNER, ({ key }) => !keys.includes(key), "cancelled")
      yield* wake
    }),
    /** Ends the task's processes, and returns once they are gone. Call it `exclusively`. */
    halt: (id: TaskId) => Effect.suspend(() => Fiber.interrupt(fibers.get(id) ?? Fiber.void)),
  }
})
