// The table of tasks and of the chat messages that belong to each, and what a restore does with them.
import { Outbox, type PostOptions } from "@c3/core/outbound/Outbox"
import { type Content, OutboxId, say } from "@c3/core/ports/Content"
import type { Restore, Run, Tables } from "@c3/core/ports/Tables"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Hooks } from "@c3/core/runtime/Hooks"
import { BooleanColumn, idReader, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Clock, Context, Duration, Effect, Layer, Queue, Schema } from "effect"
import { setImmediate } from "node:timers/promises"
import { startSubjectOf, subjectOf, versionOf } from "./Buttons.ts"
import { awaitsVerdict, isActive, type Task, TaskData, TaskId } from "./Task.ts"
import { reportOf } from "./TaskText.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** A task was added or removed, or something that listings show of it changed, apart from time and cost. */
    readonly taskChanged: { readonly id: TaskId }
  }
}

export const Filter = Schema.partial(
  Schema.Struct({
    agent: Schema.String,
    team: Schema.String,
    loops: Schema.Boolean,
    active: Schema.Boolean,
    queued: Schema.Boolean,
    limit: Schema.NonNegativeInt,
  }),
)
export type Filter = typeof Filter.Type

type Change = Partial<Task> | ((task: Task) => Partial<Task>)
type Query = Effect.Effect<ReadonlyArray<unknown>>

const KEEP = Duration.days(90)
const KEEP_ROWS = 2000
const ANNOUNCED = ["state", "work", "changes", "result", "awaitsTrust", "loop", "remoteParts"] as const

// JSON stores NaN as null, and one such figure from a host must not make its task unreadable.
const data = Schema.parseJson(TaskData, { reviver: (_, value: unknown) => value ?? undefined })
const taskRows = rowsOf("tasks", Schema.Struct({ id: TaskId, data }))
const worktreeRows = rowsOf(
  "tasks",
  Schema.Struct({
    id: TaskId,
    checkout: Schema.String,
    path: Schema.String,
    branch: Schema.String,
    unsettled: BooleanColumn,
  }),
)

const decodeTasks = (query: Query): Effect.Effect<ReadonlyArray<Task>> =>
  Effect.map(taskRows.all(query), (rows) => rows.map((row) => ({ ...row.data, id: row.id })))

/** For a database that no broker has open. */
export const tasksIn = (run: Run): Effect.Effect<ReadonlyArray<Task>> =>
  decodeTasks(run("select id, data from tasks"))

const postRows = rowsOf("task_posts", Schema.Struct({ post: OutboxId, task: TaskId }))

/** The backup is not always the older of the two, as when a restore is undone. */
const progressOf = (task: Task): number =>
  (task.round ?? 0) * 3 + (task.endedAt === undefined ? 0 : task.work === "kept" ? 1 : 2)

/** After a restore no task runs without a tap. */
const restoreTasks = Effect.fnUntraced(function* ({ run, current, routeOf, isSamePost }: Restore) {
  const tasks = new Map((yield* tasksIn(run)).map((task) => [task.id, task]))
  for (const task of yield* tasksIn(current)) {
    const saved = tasks.get(task.id)
    if (saved && (saved.createdAt !== task.createdAt || progressOf(saved) > progressOf(task))) continue
    const route = routeOf(task.route)
    if (route !== null)
      tasks.set(task.id, { ...task, route, result: saved?.result === task.result ? task.result : undefined })
  }
  for (const task of tasks.values()) {
    // The next broker reports each of these as stopped, with a Continue button.
    const stopped = isActive(task) &&
      !awaitsVerdict(task) && { state: "running", restored: true, question: undefined }
    // Its worktree may have been finished and used since.
    const row = { ...task, ...stopped, work: task.work ?? (task.worktree && "kept") }
    const values = [row.id, row.agent, row.state, JSON.stringify(row)]
    yield* run("insert or replace into tasks (id, agent, state, data) values (?, ?, ?, ?)", values)
  }
  yield* run("delete from tasks where state = 'offered'")
  for (const { post, task } of yield* postRows.all(current("select post, task from task_posts")))
    if (yield* isSamePost(post))
      yield* run("insert or ignore into task_posts (post, task) values (?, ?)", [post, task])
})

export const taskTables: Tables = {
  owner: "tasks",
  steps: [
    [
      `create table tasks (
        id integer primary key autoincrement, agent text not null, state text not null, data text not null,
        route integer as (data ->> 'route') references routes) strict`,
      "create index tasks_state on tasks (state)",
      // Which task a reply to a message is about.
      `create table task_posts (
        post integer primary key references outbox on delete cascade, task integer not null) strict`,
      "create table teams (name text primary key, lead text not null, members text not null) strict",
    ],
  ],
  restore: restoreTasks,
}

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const outbox = yield* Outbox
  const prompts = yield* Prompts
  const hooks = yield* Hooks
  const announce = (id: TaskId): Effect.Effect<void> => afterCommit(hooks.emit("taskChanged", { id }))
  const changes = yield* Queue.sliding<void>(1)
  const changed = afterCommit(Effect.asVoid(changes.offer()))

  const all = Effect.fnUntraced(function* (query: Query) {
    const tasks = yield* decodeTasks(query)
    if (!tasks.some(({ state }) => state === "running")) return tasks
    const asking = new Set<string | undefined>((yield* prompts.waiting).map(({ owner }) => owner))
    return tasks.map((it): Task =>
      it.state === "running" && (it.awaitsTrust || asking.has(it.session)) ? { ...it, onCard: true } : it,
    )
  })
  const first = (query: Query): Effect.Effect<Task | undefined> => Effect.map(all(query), ([task]) => task)
  const find = (id: TaskId) => first(sql`select id, data from tasks where id = ${id}`)
  const read = (id: TaskId): Effect.Effect<Task> =>
    Effect.flatMap(find(id), (task) => (task ? Effect.succeed(task) : Effect.dieMessage(`No task ${id}`)))

  const update = Effect.fnUntraced(function* (id: TaskId, change: Change) {
    const before = yield* read(id)
    const fields = typeof change === "function" ? change(before) : change
    const task: Task = { ...before, ...fields, onCard: undefined }
    yield* sql`update tasks set state = ${task.state}, data = ${JSON.stringify(task)} where id = ${id}`
    if (versionOf(task) !== versionOf(before)) yield* outbox.retireButtons(subjectOf(id), versionOf(task))
    if (before.work === "kept" && task.work !== "kept") yield* outbox.retireButtons(startSubjectOf(id))
    if (task.state !== before.state || task.remoteParts !== before.remoteParts) yield* changed
    if (ANNOUNCED.some((field) => task[field] !== before[field])) yield* announce(id)
    return task
  }, transaction)

  /** A reply to one of these outbox rows goes to the task. */
  const link = Effect.fnUntraced(function* (id: TaskId, rows: ReadonlyArray<OutboxId>) {
    const posts = JSON.stringify(yield* outbox.stillStored(rows))
    yield* sql`insert or replace into task_posts (post, task) select value, ${id} from json_each(${posts})`
  }, transaction)

  /** Posts in the task's route, and links the message to the task. */
  const post = Effect.fnUntraced(function* (task: Task, content: Content, options: PostOptions) {
    const { ids, last } = yield* outbox.post(task.route, content, options)
    yield* link(task.id, ids)
    return last
  }, transaction)

  return {
    transaction,
    find,
    read,
    update,
    link,
    post,
    notify: (task: Task, text: string) => post(task, say(text), { priority: "notice" }),
    /** Waits until a task has been added, or it or one of its parts has changed state. It is for the scheduler alone. */
    nextChange: Queue.take(changes),
    add: Effect.fnUntraced(function* (task: TaskData): Effect.fn.Return<Task> {
      const { id } = yield* taskRows.one(sql`
        insert into tasks (agent, state, data) values (${task.agent}, ${task.state}, ${JSON.stringify(task)})
        returning id, data`)
      yield* announce(id)
      return yield* Effect.as(changed, { ...task, id })
    }),
    /** Also edits the task's last report, so that it shows what its buttons act on. */
    revise: Effect.fnUntraced(function* (id: TaskId, change: Change) {
      const task = yield* update(id, change)
      if (task.result !== undefined) yield* outbox.revise(task.result, reportOf(task))
      return task
    }, transaction),
    remove: (id: TaskId) => Effect.zipRight(sql`delete from tasks where id = ${id}`, announce(id)),
    /** All that have not ended, offers included, oldest first. */
    open: all(sql`
      select id, data from tasks where state in ('offered', 'queued', 'running', 'waiting') order by id`),
    /** Newest first. */
    list: ({ agent, team, loops, active, queued, limit = -1 }: Filter) =>
      all(sql`
        select id, data from tasks
        where state <> 'offered' and agent = coalesce(${agent ?? null}, agent)
          and (${active ? 0 : 1} or state in ('queued', 'running', 'waiting'))
          and (${queued ? 0 : 1} or state = 'queued')
          and (${loops ? 0 : 1} or data -> 'loop' is not null)
          and (${team === undefined ? 1 : 0} or data ->> '$.team.name' = ${team ?? null})
        order by id desc limit cast(${limit} as integer)`),
    partsOf: (id: TaskId) =>
      all(sql`select id, data from tasks where id > ${id} and data ->> 'parent' = ${id} order by id`),
    /** Teams' tasks that have not ended, or that have a part on another machine which has not. */
    withRemoteParts: all(sql`
      select id, data from tasks where exists (
        select 1 from json_each(data, '$.remoteParts')
        where data ->> 'endedAt' is null
          or coalesce(value ->> '$.report.state', 'queued') in ('queued', 'running', 'waiting'))
      order by id`),
    ofPartKey: (key: string) => first(sql`select id, data from tasks where data ->> '$.partOf.key' = ${key}`),
    ofSession: (session: string) =>
      first(sql`select id, data from tasks where state = 'running' and data ->> 'session' = ${session}`),
    ofPost: (row: OutboxId) =>
      first(sql`select id, data from tasks where id = (select task from task_posts where post = ${row})`),
    /** Where each ended task's worktree is or was. There may be thousands, so it does not decode whole tasks. */
    worktrees: worktreeRows.all(sql`
      select id, data ->> '$.worktree.checkout' as checkout, data ->> '$.worktree.path' as path,
        data ->> '$.worktree.branch' as branch, data ->> 'work' is 'kept' or data ->> 'pending' is not null as unsettled
      from tasks where data ->> 'endedAt' is not null and data ->> 'worktree' is not null`),
    withPendingStep: all(sql`select id, data from tasks where data ->> 'pending' is not null`),
    openOrUnmerged: all(
      sql`select id, data from tasks where data ->> 'endedAt' is null or data ->> 'work' = 'kept'`,
    ),
    /** Ended before this time with a worktree that held no change. */
    unchanged: (before: number) =>
      all(sql`
        select id, data from tasks
        where data ->> 'work' = 'kept' and data ->> '$.changes.files' = 0 and data ->> 'endedAt' < ${before}`),
    /** Keeps every task that still has a worktree, and the parts of a team's open task. */
    deleteOld: Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const deleted = yield* idReader(TaskId)(sql`
        delete from tasks
        where data ->> 'endedAt' is not null and data ->> 'work' is not 'kept' and data ->> 'pending' is null
          and (data ->> 'endedAt' < ${now - Duration.toMillis(KEEP)}
            or id < (select id from tasks order by id desc limit 1 offset cast(${KEEP_ROWS} as integer)))
          and coalesce(data ->> 'parent', 0) not in (select id from tasks where data ->> 'endedAt' is null)
        returning id`)
      for (const id of deleted) {
        yield* outbox.retireButtons(subjectOf(id))
        yield* Effect.promise(() => setImmediate())
      }
    }),
  }
})

/** It caches nothing, and every method joins the caller's transaction. */
export class TaskRepo extends Context.Tag("c3/work/TaskRepo")<
  TaskRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TaskRepo, make)
}
