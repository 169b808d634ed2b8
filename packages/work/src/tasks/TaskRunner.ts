// The steps that tasks, loops and teams share.
import { Agents } from "@c3/agents/Agents"
import { Managed, type TurnResult } from "@c3/agents/Managed"
import type { SessionEvent } from "@c3/core/ports/Session"
import { untilStored } from "@c3/core/store/StoreFaults"
import { Clock, Context, Data, Deferred, Effect, Layer } from "effect"
import { changedCheckFiles } from "../loops/CheckFiles.ts"
import { Confinement } from "../sandbox/Confinement.ts"
import { readRecord } from "../worktrees/WorktreeRecord.ts"
import { splitSubject } from "./CommitMessages.ts"
import { CUT_SHORT, firstPromptOf, standingInstructionsOf } from "./Prompting.ts"
import { Spending } from "./Spending.ts"
import { cwdOf, type Ending, isActive, reopened, type Task, type TaskId, titleOf } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { lines, paragraphs, reportOf, someOf } from "./TaskText.ts"
import { changesOf, commitAll, headOf } from "./Worktree.ts"

export class OutOfTime extends Data.TaggedError("OutOfTime") {}

const TICK_MS = 5000

const make = Effect.gen(function* () {
  const repo = yield* TaskRepo
  const agents = yield* Agents
  const managed = yield* Managed
  const spending = yield* Spending
  const confinement = yield* Confinement

  /** Commits the work, unless it has conflicts. Undefined for a task with no worktree. */
  const commit = Effect.fnUntraced(function* (id: TaskId) {
    const task = yield* repo.read(id)
    const { worktree, nextSubject } = task
    if (!worktree || task.work !== "kept") return undefined
    // Its agent may have been deleted since, and then the rules of its last turn stay.
    yield* Effect.ignore(confinement.guardGit(task))
    const before = yield* headOf(worktree)
    const committed = yield* Effect.tapError(commitAll(worktree, nextSubject), ({ message }) =>
      /filter/.test(message) && readRecord(worktree.path)?.gitSettings.length
        ? repo.update(id, { offersLetOut: true })
        : Effect.void,
    )
    if (nextSubject === undefined) return committed
    const describesTask = committed.head !== before && !/^(merge|resolve)\b/i.test(nextSubject)
    yield* repo.update(id, {
      nextSubject: undefined,
      subject: task.subject ?? (describesTask ? nextSubject : undefined),
    })
    return committed
  }, Effect.uninterruptible)

  /** Commits the work and records its size. An ended task's result then shows that. */
  const save = Effect.fnUntraced(function* (task: Task) {
    const committed = yield* commit(task.id)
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
      return yield* repo.update(task.id, ({ spentMs }) => ({ spentMs: spentMs + passed }))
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
    yield* confinement.guardGit(task)
    /** It called a tool that may have changed something. */
    let acted = false

    const attempt = Effect.fnUntraced(function* (resume: string | undefined) {
      const { usd, tokens, isShared } = yield* spending.authorize(id)
      const { notes, briefing } = yield* repo.update(id, { awaitsTrust: undefined })
      const meter = spending.meter(id)
      const usedUp = yield* Deferred.make<void>()
      let conversation = resume
      let received = false
      const onEvent = Effect.fnUntraced(function* (event: SessionEvent) {
        if (event._tag === "ToolStarted") acted ||= event.use?.action.kind !== "read"
        if (event._tag === "Identified") conversation = event.conversation
        if (event._tag === "Received") {
          received = true
          yield* repo.update(id, (it) => ({
            conversation,
            briefing: undefined,
            notes: it.notes.slice(notes.length),
          }))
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
        // In place nothing can be discarded, so changes need the same taps as in a conversation.
        sandbox: task.worktree !== undefined,
        instructions: yield* standingInstructionsOf(task),
        onEvent,
        onWaiting: (awaitsTrust) => Effect.asVoid(repo.update(id, { awaitsTrust })),
      })
      yield* repo.update(id, { session: opened.connection.session.info.id })
      yield* Effect.forkScoped(Effect.zipRight(usedUp, Effect.ignore(opened.controls.interrupt)))
      const prompt = paragraphs(
        !resume && firstPromptOf(task, opened.isSandboxed),
        task.restarts > 0 && CUT_SHORT,
        briefing,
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
    const describes = task.worktree !== undefined && result.outcome === "answered"
    const { summary = result.text, subject } = describes ? splitSubject(result.text) : {}
    yield* repo.update(id, { summary, nextSubject: subject })
    if (result.capped) return yield* (yield* spending.allowanceOf(id)).reached
    return { ...result, text: summary, acted }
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
    const task = yield* repo.read(id)
    const condition = task.loop?.condition
    const hasRun = task.conversation && (task.work ?? "kept") === "kept"
    const edited =
      hasRun && condition?.kind === "command"
        ? changedCheckFiles(task, condition.command)
        : Effect.succeed([])
    const checkFiles = someOf(yield* Effect.orElseSucceed(edited, () => [])) || undefined
    yield* untilStored(
      announce(id, { ...change, reason, checkFiles, ...(unsaved ? { changes: undefined } : {}) }),
    )
  }, Effect.uninterruptible)

  const conclude = (id: TaskId, state: Ending, reason?: string): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (endedAt) =>
      report(id, { state, reason, endedAt, question: undefined, heldUntil: undefined, restored: undefined }),
    )

  /** Ends a task with its turn's outcome. */
  const concludeAs = (id: TaskId, { outcome }: TurnResult, reason?: string): Effect.Effect<void> =>
    outcome === "answered"
      ? conclude(id, "done", reason)
      : conclude(id, "failed", lines(reason, "The agent stopped before it had finished."))

  return { commit, save, turn, announce, report, conclude, concludeAs }
})

/** What every kind of task does: take a turn, save the work and end. */
export class TaskRunner extends Context.Tag("c3/work/TaskRunner")<
  TaskRunner,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TaskRunner, make)
}
