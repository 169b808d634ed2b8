// The steps that tasks, loops and teams share.
import { Agents } from "@c3/agents/Agents"
import { Managed, type TurnResult } from "@c3/agents/Managed"
import type { SessionEvent } from "@c3/core/ports/Session"
import { Paths, worktreeFolder } from "@c3/core/runtime/Paths"
import { untilStored } from "@c3/core/store/StoreFaults"
import { isDirectory } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { Clock, Context, Data, Deferred, Effect, Either, Layer } from "effect"
import { realpathSync } from "node:fs"
import { join } from "node:path"
import { Spending } from "./Spending.ts"
import {
  commitMessageOf,
  cwdOf,
  type Ending,
  isActive,
  reopened,
  type Task,
  type TaskId,
  titleOf,
} from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { detailOf, lines, paragraphs, reportOf } from "./TaskText.ts"
import {
  changesOf,
  commitAll,
  createWorktree,
  planWorktree,
  removeWorktree,
  restoreWorktree,
} from "./Worktree.ts"
import { WorktreeCleanup } from "./WorktreeCleanup.ts"

export class OutOfTime extends Data.TaggedError("OutOfTime") {}

const TICK_MS = 5000
const CUT_SHORT =
  "A restart may have cut your last turn short. See what is already done before you repeat anything."

const firstPromptOf = ({ id, goal, worktree, context }: Task): string =>
  lines(
    `This is unattended task #${id}. Your last message is posted as its result, so end with a short summary.`,
    worktree &&
      `You are in a git worktree made for it, ${worktree.path}. Change files only there, never in ${worktree.checkout}. ` +
        "Stay on its branch. You need not commit: c3 does that, and the user decides whether to merge.",
    `\nThe task:\n${paragraphs(goal, context?.text)}`,
  )

const make = Effect.gen(function* () {
  const repo = yield* TaskRepo
  const agents = yield* Agents
  const managed = yield* Managed
  const spending = yield* Spending
  const cleanup = yield* WorktreeCleanup
  const paths = yield* Paths

  /** Gives the task a worktree, or has it wait for permission to run in place. */
  const prepare = Effect.fnUntraced(function* (task: Task) {
    const { id, directory, worktree: old } = task
    if (old && task.work === "kept") return yield* restoreWorktree(old)
    if (!isDirectory(directory)) return yield* refuse(`${directory} no longer exists.`)
    if (!old && (task.conversation || task.inPlace === "anywhere")) return
    // Hosts keep conversations by directory, so a task that continues after a merge gets its old path again.
    const branch = old?.branch ?? `c3-task-${id}-${randomId().slice(0, 4)}`
    const path =
      old?.path ?? join(worktreeFolder({ ...paths, state: realpathSync.native(paths.state) }), branch)
    const planned = yield* Effect.either(planWorktree(directory, path, branch))
    if (Either.isLeft(planned)) {
      if (old) return yield* planned.left
      if (task.inPlace) return
      const why = `${planned.left.message} Edits would go straight into the directory, with no Diff and no Discard.`
      const title = `Run #${id} in place?`
      const question = { key: randomId(), title, detail: paragraphs(why, detailOf(task)) }
      return yield* repo.update(id, { state: "waiting", question })
    }
    if (old) yield* Effect.uninterruptible(cleanup.removeLeftovers(task, old))
    // A worktree with no `work` is one that was never finished, and the next broker removes it.
    yield* repo.update(id, { worktree: planned.right, work: undefined, changes: undefined, trash: undefined })
    yield* Effect.onError(createWorktree(planned.right), () => Effect.ignore(removeWorktree(planned.right)))
    yield* untilStored(repo.update(id, { work: "kept" }))
  })

  /** Commits the work, unless it has conflicts. Undefined for a task with no worktree. */
  const commit = (task: Task) =>
    task.worktree && task.work === "kept"
      ? Effect.uninterruptible(commitAll(task.worktree, commitMessageOf(task)))
      : Effect.succeed(undefined)

  /** Commits the work and records its size. An ended task's result then shows that. */
  const save = Effect.fnUntraced(function* (task: Task) {
    const committed = yield* commit(task)
    if (!committed || !task.worktree) return undefined
    const changes = { ...(yield* changesOf(task.worktree)), ...committed }
    yield* (isActive(task) ? repo.update : repo.revise)(task.id, { changes })
    return committed.head
  })

  /** Counts in ticks, which leaves out the machine's sleep as well as the time that a card is open. */
  const withTimeLimit = Effect.fnUntraced(function* <A, E>(task: Task, work: Effect.Effect<A, E>) {
    const left = ({ maxMinutes, spentMs, since }: Task): number => maxMinutes * 60_000 - (spentMs - since.ms)
    let tickedAt = yield* Clock.currentTimeMillis
    const tick = Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const passed = Math.max(0, Math.min(TICK_MS, now - tickedAt))
      tickedAt = now
      const current = yield* repo.read(task.id)
      if (current.onCard) return current
      return yield* untilStored(repo.update(task.id, ({ spentMs }) => ({ spentMs: spentMs + passed })))
    })
    const watch = Effect.gen(function* () {
      for (let rest = left(task); rest > 0; rest = left(yield* tick))
        yield* Effect.sleep(Math.min(TICK_MS, rest))
      return yield* new OutOfTime()
    })
    return yield* Effect.ensuring(Effect.raceFirst(work, watch), tick)
  })

  /** One turn in a process of its own, so that nothing the agent started is still running afterwards. */
  const turn = Effect.fnUntraced(function* (id: TaskId, instruction = "") {
    const task = yield* repo.read(id)
    const agent = yield* agents.get(task.agent)
    /** It called a tool that may have changed something. */
    let acted = false

    const attempt = Effect.fnUntraced(function* (resume: string | undefined) {
      const { usd, tokens, isShared } = yield* spending.authorize(id)
      const { notes } = yield* repo.update(id, { awaitsTrust: undefined })
      const meter = spending.meter(id)
      const usedUp = yield* Deferred.make<void>()
      let conversation = resume
      let received = false
      const onEvent = Effect.fnUntraced(function* (event: SessionEvent) {
        if (event._tag === "ToolStarted") acted ||= event.use?.action.kind !== "read"
        if (event._tag === "Identified") conversation = event.conversation
        if (event._tag === "Received") {
          received = true
          yield* repo.update(id, (it) => ({ conversation, notes: it.notes.slice(notes.length) }))
        } else if (received && event._tag === "Identified") yield* repo.update(id, { conversation })
        yield* meter(event)
        if (isShared && event._tag === "Used" && (yield* spending.allowanceOf(id)).usd <= 0)
          yield* Deferred.succeed(usedUp, undefined)
      })
      const opened = yield* managed.open({
        agent,
        subject: titleOf(task),
        budget: { usd, tokens },
        cwd: cwdOf(task),
        resume: resume === undefined ? undefined : { conversation: resume },
        reportsTo: task.route,
        access: task.worktree && { owns: task.worktree.path },
        onEvent,
        onWaiting: (awaitsTrust) => Effect.asVoid(repo.update(id, { awaitsTrust })),
      })
      yield* repo.update(id, { session: opened.connection.session.info.id })
      yield* Effect.forkScoped(Effect.zipRight(usedUp, Effect.ignore(opened.controls.interrupt)))
      const prompt = paragraphs(
        !resume && firstPromptOf(task),
        task.restarts > 0 && CUT_SHORT,
        instruction,
        ...notes.map((it) => `The user adds:\n${it}`),
      )
      const result = yield* opened.prompt(prompt || "Carry on with the task.")
      const capped = result.capped || (result.outcome === "interrupted" && (yield* Deferred.isDone(usedUp)))
      return { ...result, capped }
    }, Effect.scoped)

    const lost = `🆕 ${titleOf(task)} cannot find its conversation, so it starts a fresh one on the same files.`
    const resumedOrFresh = Effect.catchIf(
      attempt(task.conversation),
      (error) => error._tag === "RunnerError" && error.reason === "no-conversation",
      () => Effect.zipRight(repo.notify(task, lost), attempt(undefined)),
    )
    const result = yield* withTimeLimit(task, resumedOrFresh)
    if (result.problem) return yield* result.problem
    yield* untilStored(repo.update(id, { summary: result.text }))
    if (result.capped) return yield* (yield* spending.allowanceOf(id)).reached
    return { ...result, acted }
  })

  /** Changes the state and posts the report, together. It runs no git, so it can join a transaction. */
  const announce = Effect.fnUntraced(function* (id: TaskId, change: Partial<Task>) {
    const task = yield* repo.update(id, change)
    const alert = task.state !== "cancelled"
    const result = yield* repo.post(task, reportOf(task), { priority: "answer", alert })
    const hasFollowUps = task.state === "done" && task.notes.length > 0
    yield* repo.update(id, { result, ...(hasFollowUps ? reopened(task) : {}) })
  }, repo.transaction)

  /** Saves the work first. Work that cannot be committed stays where it is. */
  const report = Effect.fnUntraced(function* (id: TaskId, change: Partial<Task>) {
    const unsaved = yield* Effect.match(untilStored(save(yield* repo.read(id))), {
      onSuccess: () => undefined,
      onFailure: ({ message }) => `Its files are kept, but c3 could not commit them: ${message}`,
    })
    const reason = lines(change.reason, unsaved)
    yield* untilStored(announce(id, { ...change, reason, ...(unsaved ? { changes: undefined } : {}) }))
  }, Effect.uninterruptible)

  const conclude = (id: TaskId, state: Ending, reason?: string): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (endedAt) =>
      report(id, { state, reason, endedAt, question: undefined, heldUntil: undefined, restored: undefined }),
    )

  /** Ends a task with its turn's outcome. */
  const concludeAs = (id: TaskId, { outcome }: TurnResult, reason?: string): Effect.Effect<void> =>
    outcome === "answered"
      ? conclude(id, "done", reason)
      : conclude(id, "failed", lines(reason, "The agent's turn did not finish."))

  return { prepare, commit, save, turn, announce, report, conclude, concludeAs }
})

/** What every kind of task does: get a worktree, take a turn, save the work and end. */
export class TaskRunner extends Context.Tag("c3/work/TaskRunner")<
  TaskRunner,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TaskRunner, make)
}
