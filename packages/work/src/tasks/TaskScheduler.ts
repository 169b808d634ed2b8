// The scheduler of tasks.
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
import { randomId } from "@c3/util/RandomId"
import { count, preview, shorten } from "@c3/util/Text"
import { clockTime } from "@c3/util/Zone"
import { Clock, Duration, Effect, Exit, Fiber, FiberSet, RcMap } from "effect"
import { makeLoopStep } from "../loops/Step.ts"
import { makeTeamStep } from "../teams/Step.ts"
import { tasksSection } from "./Settings.ts"
import type { OverBudget } from "./Spending.ts"
import { type Task, titleOf } from "./Task.ts"
import { makeLedger } from "./TaskRepo.ts"
import { makeBench, type Step } from "./TaskRunner.ts"
import { detailOf } from "./Wording.ts"

export const PROMPT_OWNER = "tasks"
/** For a usage limit that names no reset time. */
const LIMIT_RETRY_MS = 15 * 60_000
/** A step that keeps meeting restarts may be what causes them. */
const MAX_RESTARTS = 3
const RETRY = Duration.seconds(30)
const OFFER_LIFE = Duration.hours(1)

/** Starts queued tasks, runs their steps, and picks up what the last broker left. */
export const makeEngine = Effect.gen(function* () {
  const store = yield* Store
  const config = yield* Config
  const hooks = yield* Hooks
  const prompts = yield* Prompts
  const lifecycle = yield* Lifecycle
  const ledger = yield* makeLedger
  const bench = yield* makeBench
  const loopStep = yield* makeLoopStep
  const teamStep = yield* makeTeamStep
  const locks = yield* RcMap.make({ lookup: (_id: number) => Effect.makeSemaphore(1) })
  const fork = yield* FiberSet.makeRuntime<never>()
  const fibers = new Map<number, Fiber.Fiber<unknown>>()
  const asked = new Set<string>()

  /** Nothing else starts, stops or removes this task meanwhile. */
  const exclusively = <A, E>(id: number, work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    Effect.scoped(
      Effect.flatMap(RcMap.get(locks, id), (lock) => lock.withPermits(1)(Effect.uninterruptible(work))),
    )

  const plainStep: Step = ({ id }) => Effect.flatMap(bench.turn(id), (turn) => bench.concludeAs(id, turn))

  const hold = Effect.fnUntraced(function* (id: number, { resetsAt = 0, message }: RunnerError) {
    const now = yield* Clock.currentTimeMillis
    const announced = (yield* ledger.read(id)).heldUntil !== undefined
    const known = resetsAt > now
    const task = yield* ledger.update(id, () => ({
      state: "queued",
      heldUntil: known ? resetsAt : now + LIMIT_RETRY_MS,
    }))
    if (announced && !known) return
    const then = known
      ? `It goes on at ${clockTime(resetsAt, config.zone())}.`
      : "c3 tries again every 15 minutes."
    const content = say(`⏸ ${titleOf(task)} has met a usage limit: ${shorten(message, 500)}\n${then}`)
    yield* ledger.post(task, content, { priority: "answer" })
  }, store.transaction)

  const awaitLeave = (id: number, { spentUsd, budgetUsd }: OverBudget): Effect.Effect<unknown> =>
    ledger.update(id, (task) => ({
      state: "waiting",
      question: {
        key: randomId(),
        about: "budget",
        title: `Run #${id} past the monthly budget?`,
        detail: `Agents have used ${dollars(spentUsd)} of this month's ${dollars(budgetUsd)}.\n\n${detailOf(task)}`,
      },
    }))

  const run = ({ id, maxMinutes }: Task): Effect.Effect<unknown> =>
    Effect.gen(function* () {
      // The next broker says what became of the task, so the drain need not.
      yield* lifecycle.blockRestart({ route: null, what: `task #${id}` })
      yield* bench.prepare(yield* ledger.read(id))
      for (let task = yield* ledger.read(id); task.state === "running";) {
        if (lifecycle.phase() !== "running") return yield* ledger.update(id, () => ({ state: "queued" }))
        yield* (task.loop ? loopStep : task.team ? teamStep : plainStep)(task)
        task = yield* ledger.update(id, () => ({ restarts: 0, heldUntil: undefined }))
      }
    }).pipe(
      Effect.catchTags({
        OutOfTime: () =>
          bench.conclude(id, "exhausted", `It reached its cap of ${count(maxMinutes, "minute")}.`),
        CapReached: ({ message }) => bench.conclude(id, "exhausted", message),
        OverBudget: (over) => awaitLeave(id, over),
        Refusal: ({ message }) => bench.conclude(id, "failed", message),
        RunnerError: (error) =>
          error.reason === "usage-limit" ? hold(id, error) : bench.conclude(id, "failed", error.message),
      }),
      Effect.catchAllDefect((defect) =>
        Effect.zipRight(
          Effect.logError(`Task ${id} crashed`, defect),
          bench.conclude(id, "failed", "c3 met an error of its own. See: c3 logs"),
        ),
      ),
      Effect.scoped,
    )

  /** A loop or a lead goes on. A plain task may have been doing anything, so a person decides. */
  const recover = (task: Task): Effect.Effect<unknown> => {
    const { id, loop, team, restarts } = task
    if (task.restored)
      return bench.conclude(
        id,
        "failed",
        "Stopped: c3's database was restored, so this may have run already.",
      )
    // Its agent never started.
    if (task.worktree && task.work === undefined && restarts < MAX_RESTARTS)
      return ledger.update(id, () => ({ state: "queued", restarts: restarts + 1 }))
    if ((!loop && !team) || restarts >= MAX_RESTARTS)
      return bench.conclude(id, "failed", "Interrupted: c3 restarted while it ran. Its work so far is kept.")
    const where = loop?.iterations.length ? ` in iteration ${loop.iterations.length}` : ""
    const content = say(
      `🔄 c3 restarted, which interrupted ${titleOf(task)}${where}. It goes on, and repeats that step.`,
    )
    return store.transaction(
      Effect.zipRight(
        ledger.update(id, () => ({ state: "queued", restarts: restarts + 1 })),
        ledger.post(task, content, { priority: "notice" }),
      ),
    )
  }

  const launch = (id: number, from: Task["state"], work: (task: Task) => Effect.Effect<unknown>) =>
    exclusively(
      id,
      Effect.gen(function* () {
        if ((yield* ledger.find(id))?.state !== from || fibers.has(id)) return
        const task = yield* ledger.update(id, () => ({ state: "running" }))
        const fiber = fork(Effect.zipRight(Effect.yieldNow(), work(task)).pipe(Effect.interruptible))
        fibers.set(id, fiber)
        fiber.addObserver((exit) => {
          fibers.delete(id)
          // One that could not even record its failure is still running on paper, and must not spin.
          fork(Exit.isSuccess(exit) || Exit.isInterrupted(exit) ? wake : Effect.delay(wake, RETRY))
        })
      }),
    )

  const decide = Effect.fnUntraced(function* (id: number, key: string, outcome: Verdict | Closure) {
    const task = yield* ledger.find(id)
    if (task?.question?.key !== key) return false
    const offered = task.state === "offered"
    const isBudget = task.question.about === "budget"
    if (typeof outcome !== "string" && outcome.choice === "allow") {
      yield* ledger.update(id, () => ({
        state: "queued",
        question: undefined,
        ...(isBudget ? { mayPassBudget: true } : offered ? {} : { inPlace: "here" }),
      }))
      if (offered) yield* ledger.post(task, say(`🚀 ${titleOf(task)} is accepted.`), { priority: "notice" })
    } else if (offered) {
      yield* ledger.remove(id)
      const text = `Nothing was started for "${preview(task.goal)}", and no session got that message. To send it to one, word it differently.`
      yield* ledger.post(task, say(text), { priority: "notice" })
    } else {
      const reason = `It was not allowed to run ${isBudget ? "past the monthly budget" : "in place"}.`
      const endedAt = yield* Clock.currentTimeMillis
      yield* bench.announce(id, () => ({ state: "cancelled", reason, endedAt, question: undefined }))
    }
    return true
  }, store.transaction)

  const ask = ({ id, route, state, question }: Task): Effect.Effect<void> => {
    if (!question || asked.has(question.key)) return Effect.void
    const { key, title, detail } = question
    asked.add(key)
    return prompts.open(
      {
        owner: PROMPT_OWNER,
        key,
        route,
        request: { kind: "confirmation", title, detail },
        expiresAfter: state === "offered" ? OFFER_LIFE : undefined,
      },
      (outcome) => Effect.tap(decide(id, key, outcome), () => asked.delete(key)),
    )
  }

  const schedule = Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
    if (lifecycle.phase() !== "running") return "idle"
    if (store.trouble()) return RETRY
    const now = yield* Clock.currentTimeMillis
    const open = yield* ledger.open
    for (const task of open) {
      yield* ask(task)
      if (task.state === "running" && !fibers.has(task.id)) yield* launch(task.id, "running", recover)
      const unblocked = ({ state, team, question }: Task): boolean =>
        state === "waiting" && !!team && !question && !open.some(({ parent }) => parent === task.id)
      if (unblocked(task)) yield* ledger.update(task.id, (it) => (unblocked(it) ? { state: "queued" } : {}))
    }
    const running = open.filter(({ state }) => state === "running")
    const held = open.filter(({ state, heldUntil = 0 }) => state === "queued" && heldUntil > now)
    const busy = new Set([...running, ...held].map(({ agent }) => agent))
    let room = config.read(tasksSection).max_concurrent - running.length
    for (const { id, agent, state } of open) {
      if (state !== "queued" || busy.has(agent) || room-- <= 0) continue
      busy.add(agent)
      yield* launch(id, "queued", run)
    }
    // Timers stand still while the machine sleeps, so a long wait is taken in parts.
    const waits = held.map(({ heldUntil = 0 }) => heldUntil - now)
    return waits.length > 0 ? Duration.millis(Math.min(60_000, ...waits)) : "idle"
  })

  const wake: Effect.Effect<void> = (yield* makeWorkers("Tasks", schedule)).wake("scheduler")
  // A restored backup can hold the card of a question that has been answered since.
  yield* hooks.on("started", () =>
    Effect.flatMap(ledger.open, (open) =>
      prompts.settle(PROMPT_OWNER, ({ key }) => !open.some((it) => it.question?.key === key), "cancelled"),
    ),
  )
  for (const event of ["started", "tasksChanged", "configChanged"] as const)
    yield* hooks.on(event, () => wake)

  return {
    exclusively,
    /** Ends the task's processes, and returns once they are gone. Call it `exclusively`. */
    halt: (id: number) =>
      Effect.suspend(() => {
        const fiber = fibers.get(id)
        return fiber ? Effect.asVoid(Fiber.interrupt(fiber)) : Effect.void
      }),
  }
})
