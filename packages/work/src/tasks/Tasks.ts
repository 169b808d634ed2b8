// Everything that can be done to a task, a loop or a team's task. Chat, the CLI and the tools all come through here.
import { Agents } from "@c3/agents/Agents"
import { Costs } from "@c3/agents/Costs"
import { plainText } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { Status } from "@c3/core/status/Status"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, FiberSet, Layer } from "effect"
import { versionOf } from "./Buttons.ts"
import { flag } from "./Grammar.ts"
import { tasksSection } from "./Settings.ts"
import { noticeOf } from "./StartNotice.ts"
import {
  awaitsVerdict,
  isActive,
  type MessageContext,
  reopened,
  type Task,
  type TaskData,
  TaskId,
  titleOf,
  withLastIteration,
} from "./Task.ts"
import { makeTaskMerges } from "./TaskMerges.ts"
import { makeTaskOffers } from "./TaskOffers.ts"
import { type Filter, TaskRepo } from "./TaskRepo.ts"
import { TaskRunner } from "./TaskRunner.ts"
import { makeTaskScheduler, PROMPT_OWNER } from "./TaskScheduler.ts"
import { makeTaskSweeper } from "./TaskSweeper.ts"
import { lineOf, lines, paragraphs, startQuestion, stateOf } from "./TaskText.ts"
import { diffOf } from "./Worktree.ts"
import { WorktreeCleanup } from "./WorktreeCleanup.ts"

const MAX_OPEN = 100
const MAX_NOTES = 20
const RESOLVE = new RegExp(`^${flag("resolve")}(?:\\s+|$)`, "i")

export interface Request {
  /** The version that the user was shown. The action is refused if the task has changed since. */
  readonly shown?: string | undefined
  /** What to do next, the feedback, the message of a merge's commit, or the reason for cancelling. */
  readonly text?: string
  readonly context?: MessageContext | undefined
}

/** Returns what to tell the user. */
type Action = (id: TaskId, request?: Request) => Effect.Effect<string, Refusal>

const requireShown = (task: Task, { shown }: Request): Effect.Effect<void, Refusal> =>
  shown === undefined || shown === versionOf(task)
    ? Effect.void
    : refuse(`That is out of date, so nothing was done: ${titleOf(task)} has changed since.`)

const requireWaiting = (task: Task): Effect.Effect<void, Refusal> =>
  awaitsVerdict(task) ? Effect.void : refuse(`${titleOf(task)} is not waiting for approval.`)

const worktreeOf = (task: Task) => {
  if (task.worktree && task.work === "kept") return Effect.succeed(task.worktree)
  const isClosed = task.work === "merged" || task.work === "discarded"
  return refuse(
    `${titleOf(task)} ${isClosed ? `is already ${task.work}` : "has no changes of its own to show, merge or discard"}.`,
  )
}

const worktreeOfEnded = (task: Task) =>
  isActive(task)
    ? refuse(`${titleOf(task)} has not ended. Wait for it, or send /cancel ${task.id}`)
    : worktreeOf(task)

const withFiles = ({ noteFiles = [] }: Task, { context }: Request): Partial<Task> =>
  context?.files.length ? { noteFiles: [...noteFiles, ...context.files] } : {}

const make = Effect.gen(function* () {
  const store = yield* Store
  const config = yield* Config
  const costs = yield* Costs
  const prompts = yield* Prompts
  const lifecycle = yield* Lifecycle
  const agents = yield* Agents
  const repo = yield* TaskRepo
  const runner = yield* TaskRunner
  const cleanup = yield* WorktreeCleanup
  const scheduler = yield* makeTaskScheduler
  const { merges, ...merging } = yield* makeTaskMerges
  const offers = yield* makeTaskOffers(scheduler.halt)
  const reconcile = yield* makeTaskSweeper(scheduler.exclusively)

  /** Takes a number as people write it, such as `#42`. */
  const get = Effect.fnUntraced(function* (given: string | number) {
    const [, digits] = /^#?(\d{1,12})$/.exec(String(given).trim()) ?? []
    if (digits === undefined) return yield* refuse("Give a task's number, such as 42. /history lists them.")
    const task = yield* repo.find(TaskId.make(Number(digits)))
    if (task && task.state !== "offered") return task
    return yield* refuse(`There is no task #${digits}. See /history.`)
  })

  /** Runs the body while nothing else acts on the task, after any git step that a crash left unfinished. */
  const action =
    <A>(body: (task: Task, request: Request) => Effect.fn.Return<A, Refusal>) =>
    (id: TaskId, request: Request = {}): Effect.Effect<A, Refusal> => {
      const run = Effect.gen(function* () {
        const task = yield* cleanup.resume(yield* get(id))
        yield* requireShown(task, request)
        return yield* body(task, request)
      })
      return Effect.suspend(() =>
        merges.has(id)
          ? refuse(`#${id} is being merged. Wait for that, or send /cancel ${id}`)
          : scheduler.exclusively(id, run),
      )
    }

  /** Undefined if a queued task starts at once. */
  const whyWaiting = Effect.fnUntraced(function* ({ id, agent }: Task) {
    const others = (yield* repo.open).filter(
      (it) => it.id !== id && (it.state === "running" || it.state === "queued"),
    )
    const ahead = others.findLast((it) => it.agent === agent)
    if (lifecycle.phase() !== "running") return "is queued until c3 has restarted"
    if (yield* costs.overBudget) return "will wait for your tap, as the monthly budget is used up"
    if (ahead) return `is queued behind #${ahead.id}`
    const full = new Set(others.map((it) => it.agent)).size >= config.read(tasksSection).max_concurrent
    return full ? "is queued until another task ends" : undefined
  })

  const cancelRun: Action = action(function* ({ id }, request) {
    yield* scheduler.halt(id)
    const task = yield* repo.read(id)
    if (!isActive(task)) return yield* refuse(`${titleOf(task)} has already ended: ${stateOf(task)}.`)
    yield* runner.conclude(id, "cancelled", request.text)
    yield* prompts.settle(PROMPT_OWNER, ({ key }) => key === task.question?.key, "cancelled")
    // Newest first, so that stopping one does not start the next.
    for (const part of (yield* repo.partsOf(id)).filter(isActive).toReversed())
      yield* Effect.ignore(cancelRun(part.id, { text: "Its team's task was cancelled." }))
    return `⏹ Cancelled ${titleOf(task)}.`
  })

  /** Also stops its merge, while that has changed nothing. */
  const cancel: Action = Effect.fnUntraced(function* (id, request) {
    const merge = merges.get(id)
    if (!merge || request?.shown) return yield* cancelRun(id, request)
    yield* merge.stop ?? refuse(`The merge of #${id} is nearly done, and cannot be stopped now.`)
    return `⏹ Stopping the merge of #${id}. Your branch stays as it was.`
  })

  /** Commits edits made by hand. A button that did not show them is then out of date. */
  const saveEdits = Effect.fnUntraced(function* (task: Task, request: Request) {
    yield* runner.save(task)
    const now = yield* repo.read(task.id)
    // Version 0.1.0 stored no commit with a task, so such a task can only be compared by its size.
    const size = ({ changes }: Task): string => [changes?.files, changes?.added, changes?.removed].join()
    const isAsShown = task.changes?.head === undefined && (!task.changes || size(task) === size(now))
    if (!isAsShown) yield* requireShown(now, request)
    return now
  })

  /** A running agent may be using git itself, so its work is as of its last finished turn. */
  const savedWork = Effect.fnUntraced(function* (task: Task) {
    const worktree = yield* worktreeOf(task)
    if (task.state !== "running") yield* runner.save(task)
    return { task: yield* repo.read(task.id), worktree }
  })

  /** Its button has the version of the list of files, and not the task's. A team's parts get the changes too. */
  const bring: Action = Effect.fnUntraced(function* (id, { shown } = {}) {
    const said = yield* action(function* (task) {
      return yield* offers.bring(task, yield* worktreeOf(task), shown)
    })(id)
    const { directory } = yield* repo.read(id)
    const parts = (yield* repo.partsOf(id)).filter((it) => it.directory === directory && isActive(it))
    const problems = yield* Effect.forEach(parts, (part) =>
      part.work === "kept"
        ? Effect.match(bring(part.id), { onSuccess: () => undefined, onFailure: ({ message }) => message })
        : Effect.as(repo.update(part.id, { bringsChanges: true }), undefined),
    )
    return lines(said, ...problems)
  })

  const reject = action(function* (task, request) {
    yield* requireWaiting(task)
    const feedback = paragraphs(`The user rejected it. ${request.text ?? ""}`.trim(), request.context?.text)
    yield* repo.update(task.id, {
      ...withLastIteration(task, { stage: "failed", feedback }),
      ...withFiles(task, request),
      state: "queued",
      reason: undefined,
    })
    return `↩️ Rejected try ${task.loop?.iterations.length} of ${titleOf(task)}.`
  })

  const addNote = Effect.fnUntraced(function* (id: TaskId, text: string, request: Request) {
    const before = yield* repo.read(id)
    const title = titleOf(before)
    if (isActive(before) && text === "") return yield* refuse(`${title} is already ${stateOf(before)}.`)
    if (before.notes.length >= MAX_NOTES && text !== "")
      return yield* refuse(`${MAX_NOTES} follow-ups already wait for ${title}.`)
    const task = yield* repo.update(id, {
      notes: text === "" ? before.notes : [...before.notes, text],
      ...withFiles(before, request),
      ...(isActive(before) ? {} : reopened(before)),
    })
    if (isActive(before)) return `📝 ${title} gets that in its next turn.`
    const wait = yield* whyWaiting(task)
    return `▶️ Continuing ${title}.${wait ? ` It ${wait}.` : ""}`
  }, store.transaction)

  const followUp = action(function* (task, request) {
    const { text = "", context } = request
    yield* agents.get(task.agent)
    const fix = RESOLVE.test(text) && (yield* merging.prepareResolve(task, yield* worktreeOfEnded(task)))
    return yield* addNote(task.id, paragraphs(fix, text.replace(RESOLVE, ""), context?.text), request)
  })

  yield* agents.beforeRemove(
    Effect.fnUntraced(function* ({ name }) {
      const [task] = yield* repo.list({ agent: name, active: true, limit: 1 })
      if (task) return yield* refuse(`${titleOf(task)} has not ended. Send /cancel ${task.id} first.`)
    }),
  )
  yield* (yield* Status).contribute(
    Effect.map(repo.list({ active: true }), (found) => ({ notes: found.toReversed().map(lineOf) })),
  )
  // A reply to a closed card of a task's session is about that task. An open card takes a reply as its answer.
  yield* (yield* Hooks).on(
    "promptClosed",
    Effect.fnUntraced(function* ({ prompt: { owner, card } }) {
      const task = card !== undefined && (yield* repo.ofSession(owner))
      if (task) yield* repo.link(task.id, [card])
    }),
  )

  return {
    get,
    cancel,
    reject,
    bring,
    letOut: action(function* (task) {
      return yield* offers.letOut(task)
    }),
    start: Effect.zipRight(scheduler.start, reconcile),
    /** For merges that outlast their chat command. A shutdown waits for them. */
    background: yield* FiberSet.make(),
    submit: Effect.fnUntraced(function* (data: TaskData) {
      yield* store.requireDisk
      if ((yield* repo.open).length >= MAX_OPEN)
        return yield* refuse(`${MAX_OPEN} tasks are open already. Wait for some, or /cancel them.`)
      const question = data.state === "offered" ? { key: randomId(), ...startQuestion(data) } : undefined
      const added = yield* repo.add({ ...data, question })
      const task = yield* repo.update(added.id, {
        notice: { ...data.notice, wait: yield* whyWaiting(added) },
      })
      return { task, text: plainText(noticeOf(task)) }
    }, store.transaction),
    list: Effect.fnUntraced(function* (filter: Filter) {
      // The name is tried as given first, since a deleted agent's tasks may still hold work.
      const found = yield* repo.list(filter)
      if (found.length > 0 || filter.agent === undefined) return found
      return yield* repo.list({ ...filter, agent: (yield* agents.get(filter.agent)).name })
    }),
    /** Cancels what the agent is running, and returns those tasks. */
    kill: Effect.fnUntraced(function* (agent: string, route?: RouteId) {
      const active = yield* repo.list({ agent, active: true })
      const running = active.filter((it) => it.state === "running" && it.route === (route ?? it.route))
      return yield* Effect.filter(running, ({ id }) =>
        Effect.isSuccess(cancel(id, { text: "You stopped it with /kill." })),
      )
    }),
    /** Commits what is in the task's worktree, and returns the task as it then is. */
    saved: action(function* (task) {
      return yield* savedWork(task)
    }),
    diff: action(function* (task) {
      const { worktree } = yield* savedWork(task)
      return yield* Effect.mapError(diffOf(worktree, "--patch"), () =>
        refuse(`c3 cannot show that diff, which may be over 20 MB. Look in ${worktree.path}`),
      )
    }),
    merge: action(function* (task, request) {
      const worktree = yield* worktreeOfEnded(task)
      return yield* merging.merge(yield* saveEdits(task, request), worktree, request.text ?? "")
    }),
    beingMerged: (route: RouteId) => [...merges.keys()].filter((id) => merges.get(id)?.route === route),
    discard: action(function* (task, request) {
      const worktree = yield* worktreeOfEnded(task)
      // Files that git cannot commit go to the trash as they are.
      if (request.shown !== undefined && (yield* Effect.isSuccess(runner.save(task))))
        yield* saveEdits(task, request)
      return yield* merging.discard(task, worktree, yield* cleanup.isMergedAlready(task, worktree))
    }),
    /** With a text that starts with `--resolve`, the agent fixes what blocked the merge. */
    continue: (id: TaskId, request: Request) =>
      Effect.flatMap(get(id), (task) => (awaitsVerdict(task) ? reject : followUp)(id, request)),
    approve: action(function* (task) {
      yield* requireWaiting(task)
      yield* repo.update(
        task.id,
        withLastIteration(task, { stage: "passed", feedback: "The user approved it." }),
      )
      yield* runner.conclude(task.id, "done", "You approved it.")
      return `✅ Approved ${titleOf(task)}.`
    }),
  }
})

export class Tasks extends Context.Tag("c3/work/Tasks")<Tasks, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Tasks, make)
}
