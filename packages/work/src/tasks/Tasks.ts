// The operations on tasks.
import { Agents } from "@c3/agents/Agents"
import { Costs } from "@c3/agents/Costs"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Config } from "@c3/core/runtime/Config"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer } from "effect"
import { versionOf } from "./Buttons.ts"
import { makeCleanup } from "./Cleanup.ts"
import { flag } from "./Grammar.ts"
import { registerHousekeeping } from "./Housekeeping.ts"
import { makeMerging } from "./Merging.ts"
import { tasksSection } from "./Settings.ts"
import {
  awaitsVerdict,
  type Context as TaskContext,
  isActive,
  kindOf,
  reopened,
  type Task,
  titleOf,
  withLastIteration,
} from "./Task.ts"
import { type Filter, makeLedger } from "./TaskRepo.ts"
import { checkText, joinContext, type Order } from "./TaskRequest.ts"
import { makeBench } from "./TaskRunner.ts"
import { makeEngine, PROMPT_OWNER } from "./TaskScheduler.ts"
import { detailOf, IN_PLACE, termsOf } from "./Wording.ts"
import { diffOf } from "./Worktree.ts"

export const MAX_OPEN = 100
const MAX_NOTES = 20
const RESOLVE = new RegExp(`^${flag("resolve")}(?:\\s+|$)`, "i")

/** Gives what to tell the person. */
type Action = Effect.Effect<string, Refusal>

export interface Request {
  /** The version that the person was shown. The operation is refused if the task has changed since. */
  readonly shown?: string | undefined
  /** What to do next, the feedback, or the message of a merge's commit. */
  readonly text?: string | undefined
  readonly context?: TaskContext | undefined
}

/** Every operation on tasks, loops and teams' tasks. Chat, the CLI and the tools all come through here. */
export class Tasks extends Context.Tag("c3/work/Tasks")<
  Tasks,
  {
    readonly submit: (order: Order) => Effect.Effect<{ readonly task: Task; readonly text: string }, Refusal>
    /** Submits it once an operator taps Allow. The card outlives restarts. */
    readonly offer: (order: Order) => Effect.Effect<void, Refusal>
    /** Takes a number as people write it, such as `#42`. */
    readonly get: (id: string | number) => Effect.Effect<Task, Refusal>
    readonly list: (filter: Filter) => Effect.Effect<ReadonlyArray<Task>, Refusal>
    /** Also stops its merge, while that has changed nothing. */
    readonly cancel: (id: number, request?: Request) => Action
    /** Cancels what the agent is running, and gives those tasks. */
    readonly kill: (agent: string, route?: number) => Effect.Effect<ReadonlyArray<Task>, Refusal>
    readonly diff: (id: number) => Action
    readonly merge: (id: number, request?: Request) => Action
    /** The tasks of this route whose merge is under way. */
    readonly beingMerged: (route: number) => ReadonlyArray<number>
    readonly discard: (id: number, request?: Request) => Action
    /** A text that starts with `--resolve` has it put right what stopped its merge. */
    readonly continue: (id: number, request: Request) => Action
    readonly approve: (id: number, request?: Request) => Action
    readonly reject: (id: number, request: Request) => Action
  }
>() {
  static readonly layer = Layer.scoped(
    Tasks,
    Effect.suspend(() => makeTasks()),
  )
}

const makeTasks = Effect.fnUntraced(function* () {
  const store = yield* Store
  const config = yield* Config
  const costs = yield* Costs
  const prompts = yield* Prompts
  const lifecycle = yield* Lifecycle
  const agents = yield* Agents
  const ledger = yield* makeLedger
  const bench = yield* makeBench
  const engine = yield* makeEngine
  const cleanup = yield* makeCleanup
  const merging = yield* makeMerging

  const get = Effect.fnUntraced(function* (given: string | number) {
    const [, digits] = /^#?(\d{1,12})$/.exec(String(given).trim()) ?? []
    if (digits === undefined) return yield* refuse("Give a task's number, such as 42. /history lists them.")
    const task = yield* ledger.find(Number(digits))
    return task && task.state !== "offered"
      ? task
      : yield* refuse(`There is no task #${digits}. See /history.`)
  })
  const requireShown = (task: Task, { shown }: Request): Effect.Effect<void, Refusal> =>
    shown === undefined || shown === versionOf(task)
      ? Effect.void
      : refuse(`That is out of date, so nothing was done: ${titleOf(task)} has changed since.`)

  const withTask = <A>(id: number, request: Request, action: (task: Task) => Effect.Effect<A, Refusal>) =>
    Effect.suspend(() =>
      merging.merges.has(id)
        ? refuse(`#${id} is being merged. Wait for that, or send /cancel ${id}`)
        : engine.exclusively(
            id,
            get(id).pipe(
              Effect.flatMap(cleanup.resume),
              Effect.tap((task) => requireShown(task, request)),
              Effect.flatMap(action),
            ),
          ),
    )

  const add = Effect.fnUntraced(function* (order: Order) {
    yield* store.requireDisk
    if ((yield* ledger.open).length >= MAX_OPEN)
      return yield* refuse(`${MAX_OPEN} tasks are open already. Wait for some, or /cancel them.`)
    return yield* ledger.add(order)
  })

  const outlookOf = Effect.fnUntraced(function* ({ id, agent }: Task) {
    const others = (yield* ledger.open).filter(
      (it) => it.id !== id && (it.state === "running" || it.state === "queued"),
    )
    const ahead = others.findLast((it) => it.agent === agent)
    if (lifecycle.phase() !== "running") return "is queued until c3 has restarted"
    if (yield* costs.overBudget) return "will wait for your tap, as the monthly budget is used up"
    if (ahead) return `is queued behind #${ahead.id}`
    const full = new Set(others.map((it) => it.agent)).size >= config.read(tasksSection).max_concurrent
    return full ? "is queued until another task ends" : "is starting"
  })

  const stopMerge = (id: number): Action => {
    const stop = merging.merges.get(id)?.stop
    return stop
      ? Effect.as(stop, `⏹ Stopping the merge of #${id}. Your branch stays as it was.`)
      : refuse(`The merge of #${id} is too far on to stop. It will say when it is done.`)
  }

  /** `request.text` is the reason. */
  const cancel = (id: number, request: Request = {}): Action =>
    Effect.suspend(() => (merging.merges.has(id) && !request.shown ? stopMerge(id) : cancelRun(id, request)))

  const cancelRun = (id: number, request: Request): Action =>
    withTask(
      id,
      request,
      Effect.fnUntraced(function* () {
        yield* engine.halt(id)
        const task = yield* ledger.read(id)
        if (!isActive(task)) return yield* refuse(`${titleOf(task)} has already ended: ${task.state}.`)
        yield* bench.conclude(id, "cancelled", request.text)
        yield* prompts.settle(PROMPT_OWNER, ({ key }) => key === task.question?.key, "cancelled")
        const parts = (yield* ledger.partsOf(id)).filter(isActive)
        // Newest first, so that stopping one does not start the next.
        for (const part of parts.toReversed())
          yield* Effect.ignore(cancelRun(part.id, { text: "Its team's task was cancelled." }))
        return `⏹ Cancelled ${titleOf(task)}.`
      }),
    )

  const worktreeOf = (task: Task) =>
    task.worktree && task.work === "kept"
      ? Effect.succeed(task.worktree)
      : refuse(
          task.work === "merged" || task.work === "discarded"
            ? `${titleOf(task)} is already ${task.work}.`
            : `${titleOf(task)} has no worktree.`,
        )
  const ended = (task: Task): Effect.Effect<void, Refusal> =>
    isActive(task)
      ? refuse(`${titleOf(task)} has not ended. Wait for it, or send /cancel ${task.id}`)
      : Effect.void

  const mergeable = (task: Task) => Effect.zipRight(ended(task), worktreeOf(task))

  /** Takes in edits made by hand. A button that did not show them is then out of date. */
  const saved = Effect.fnUntraced(function* (task: Task, request: Request) {
    yield* bench.save(task)
    const now = yield* ledger.read(task.id)
    // A task from before commits were recorded can only be compared by its size.
    const size = ({ changes }: Task): string => [changes?.files, changes?.added, changes?.removed].join()
    const isAsShown = task.changes?.head === undefined && (!task.changes || size(task) === size(now))
    return yield* Effect.as(isAsShown ? Effect.void : requireShown(now, request), now)
  })

  const atCheckpoint = (id: number, request: Request, action: (task: Task) => Action): Action =>
    withTask(id, request, (task) =>
      awaitsVerdict(task) ? action(task) : refuse(`${titleOf(task)} is not waiting for approval.`),
    )

  const withFiles = ({ noteFiles = [] }: Task, { context }: Request): Partial<Task> =>
    context?.files.length ? { noteFiles: [...noteFiles, ...context.files] } : {}

  const reject = (id: number, request: Request): Action =>
    atCheckpoint(
      id,
      request,
      Effect.fnUntraced(function* (task) {
        const said = `The user rejected it. ${yield* checkText(request.text ?? "")}`.trim()
        yield* ledger.update(id, (it) => ({
          ...withLastIteration(it, { stage: "failed", feedback: joinContext(said, request.context) }),
          ...withFiles(it, request),
          state: "queued",
          reason: undefined,
        }))
        return `↩️ Rejected iteration ${task.loop?.iterations.length} of ${titleOf(task)}.`
      }),
    )

  const addNote = Effect.fnUntraced(function* (id: number, text: string, request: Request) {
    const before = yield* ledger.read(id)
    if (isActive(before) && text === "")
      return yield* refuse(`${titleOf(before)} is already ${before.state}.`)
    if (before.notes.length >= MAX_NOTES && text !== "")
      return yield* refuse(`${MAX_NOTES} follow-ups already wait for ${titleOf(before)}.`)
    const task = yield* ledger.update(id, () => ({
      notes: text === "" ? before.notes : [...before.notes, text],
      ...withFiles(before, request),
      ...(isActive(before) ? {} : reopened(before)),
    }))
    return isActive(before)
      ? `📝 ${titleOf(task)} gets that in its next turn.`
      : `▶️ ${titleOf(task)} goes on, and ${yield* outlookOf(task)}.`
  }, store.transaction)

  yield* registerHousekeeping(engine.exclusively)
  yield* agents.beforeRemove(
    Effect.fnUntraced(function* ({ name }) {
      const [task] = yield* ledger.list({ agent: name, active: true, limit: 1 })
      if (task) return yield* refuse(`${titleOf(task)} has not ended. Send /cancel ${task.id} first.`)
    }),
  )

  return Tasks.of({
    get,
    cancel,
    reject,
    submit: Effect.fnUntraced(function* (order) {
      const task = yield* add(order)
      const terms = [...(task.inPlace ? [IN_PLACE] : []), ...termsOf(task)]
      return { task, text: [`🚀 ${titleOf(task)} ${yield* outlookOf(task)}.`, ...terms].join("\n") }
    }, store.transaction),
    offer: (order) => {
      const question = { key: randomId(), title: `Start this ${kindOf(order)}?`, detail: detailOf(order) }
      return Effect.asVoid(add({ ...order, state: "offered", question }))
    },
    list: Effect.fnUntraced(function* (filter) {
      if (filter.agent === undefined) return yield* ledger.list(filter)
      // A deleted agent's tasks may still hold work.
      const past = yield* ledger.list(filter)
      return past.length > 0
        ? past
        : yield* ledger.list({ ...filter, agent: (yield* agents.get(filter.agent)).name })
    }),
    kill: Effect.fnUntraced(function* (name, route) {
      const active = yield* ledger.list({ agent: (yield* agents.get(name)).name, active: true })
      const running = active.filter((it) => it.state === "running" && it.route === (route ?? it.route))
      return yield* Effect.filter(running, ({ id }) =>
        Effect.isSuccess(cancel(id, { text: "It was killed." })),
      )
    }),
    diff: (id) =>
      withTask(
        id,
        {},
        Effect.fnUntraced(function* (task) {
          const worktree = yield* worktreeOf(task)
          // A running agent may be using git itself, so its diff is as of its last finished turn.
          if (task.state !== "running") yield* bench.save(task)
          return yield* Effect.mapError(diffOf(worktree, "--patch"), () =>
            refuse(`c3 cannot show that diff, which may be over 20 MB. Look in ${worktree.path}`),
          )
        }),
      ),
    merge: (id, request = {}) =>
      withTask(
        id,
        request,
        Effect.fnUntraced(function* (task) {
          const worktree = yield* mergeable(task)
          return yield* merging.merge(
            yield* saved(task, request),
            worktree,
            yield* checkText(request.text ?? ""),
          )
        }),
      ),
    beingMerged: (route) =>
      [...merging.merges.values()].flatMap(({ task }) => (task.route === route ? [task.id] : [])),
    discard: (id, request = {}) =>
      withTask(
        id,
        request,
        Effect.fnUntraced(function* (task) {
          const worktree = yield* mergeable(task)
          // Files that git cannot commit go to the trash as they are.
          if (request.shown !== undefined && (yield* Effect.isSuccess(bench.save(task))))
            yield* saved(task, request)
          return yield* merging.discard(task, worktree, yield* cleanup.isMergedAlready(task, worktree))
        }),
      ),
    continue: Effect.fnUntraced(function* (id, request) {
      if (awaitsVerdict(yield* get(id))) return yield* reject(id, request)
      const given = yield* checkText(request.text ?? "")
      const text = joinContext(given.replace(RESOLVE, ""), request.context)
      return yield* withTask(
        id,
        request,
        Effect.fnUntraced(function* (task) {
          yield* agents.get(task.agent)
          if (!RESOLVE.test(given)) return yield* addNote(id, text, request)
          const instruction = yield* merging.prepareResolve(task, yield* mergeable(task))
          return yield* addNote(id, `${instruction}\n\n${text}`.trim(), request)
        }),
      )
    }),
    approve: (id, request = {}) =>
      atCheckpoint(id, request, (task) =>
        ledger
          .update(id, (it) => withLastIteration(it, { stage: "passed", feedback: "The user approved it." }))
          .pipe(
            Effect.zipRight(bench.conclude(id, "done", "You approved it.")),
            Effect.as(`✅ Approved ${titleOf(task)}.`),
          ),
      ),
  })
})
