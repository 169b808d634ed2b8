import { Outbox, type PostOptions } from "@c3/core/outbound/Outbox"
// The tables of tasks, and which messages belong to them.
import type { Content } from "@c3/core/ports/Content"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { Clock, Duration, Effect } from "effect"
import { setImmediate } from "node:timers/promises"
import { subjectOf, versionOf } from "./Buttons.ts"
import type { Task } from "./Task.ts"
import { reportOf } from "./Wording.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** A task was added or changed state, and that is committed. */
    readonly tasksChanged: void
  }
}

export interface Filter {
  readonly agent?: string | undefined
  readonly team?: string | undefined
  readonly loops?: boolean | undefined
  readonly active?: boolean | undefined
  readonly queued?: boolean | undefined
  readonly limit?: number | undefined
}

const KEEP = Duration.days(90)
const KEEP_ROWS = 2000

type Rows = Effect.Effect<ReadonlyArray<{ readonly id: number; readonly data: string }>>

export const parseTasks = (query: Rows): Effect.Effect<ReadonlyArray<Task>> =>
  Effect.map(query, (rows) => rows.map(({ id, data }) => ({ ...(JSON.parse(data) as Task), id })))

/** The rows of tasks. It keeps nothing in memory, and every method joins the caller's transaction. */
export const makeLedger = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const outbox = yield* Outbox
  const changed = afterCommit((yield* Hooks).emit("tasksChanged", undefined))

  const prompts = yield* Prompts

  const toTasks = Effect.fnUntraced(function* (query: Rows) {
    const tasks = yield* parseTasks(query)
    if (!tasks.some(({ state }) => state === "running")) return tasks
    const asking = new Set<string | undefined>((yield* prompts.waiting).map(({ owner }) => owner))
    return tasks.map((it): Task =>
      it.state === "running" && (it.awaitsTrust || asking.has(it.session)) ? { ...it, onCard: true } : it,
    )
  })
  const find = (id: number): Effect.Effect<Task | undefined> =>
    Effect.map(toTasks(sql`select id, data from tasks where id = ${id}`), ([task]) => task)
  const read = (id: number): Effect.Effect<Task> =>
    Effect.flatMap(find(id), (task) =>
      task ? Effect.succeed(task) : Effect.dieMessage(`Task ${id} has no row`),
    )

  const update = Effect.fnUntraced(function* (id: number, change: (task: Task) => Partial<Task>) {
    const before = yield* read(id)
    const task: Task = { ...before, ...change(before), onCard: undefined }
    yield* sql`update tasks set state = ${task.state}, data = ${JSON.stringify(task)} where id = ${id}`
    if (versionOf(task) !== versionOf(before)) yield* outbox.retireButtons(subjectOf(id), versionOf(task))
    if (task.state !== before.state) yield* changed
    return task
  }, transaction)

  /** A reply to one of these outbox rows goes to the task. */
  const link = Effect.fnUntraced(function* (id: number, rows: ReadonlyArray<number>) {
    const posts = JSON.stringify(yield* outbox.stillStored(rows))
    yield* sql`insert or replace into task_posts (post, task) select value, ${id} from json_each(${posts})`
  }, transaction)

  return {
    link,
    transaction,
    find,
    read,
    add: Effect.fnUntraced(function* (task: Omit<Task, "id">) {
      const [added] = yield* toTasks(sql`
        insert into tasks (agent, state, data) values (${task.agent}, ${task.state}, ${JSON.stringify(task)})
        returning id, data`)
      yield* changed
      return added as Task
    }),
    update,
    /** Also changes the task's last report, so that it shows what its buttons act on. */
    revise: Effect.fnUntraced(function* (id: number, change: (task: Task) => Partial<Task>) {
      const task = yield* update(id, change)
      if (task.result !== undefined) yield* outbox.revise(task.result, reportOf(task))
      return task
    }, transaction),
    remove: (id: number) => sql`delete from tasks where id = ${id}`,
    /** All that have not ended, offers included, oldest first. */
    open: toTasks(sql`
      select id, data from tasks where state in ('offered', 'queued', 'running', 'waiting') order by id`),
    /** Newest first. */
    list: ({ agent, team, loops, active, queued, limit = -1 }: Filter) =>
      toTasks(sql`
        select id, data from tasks
        where state <> 'offered' and agent = coalesce(${agent ?? null}, agent)
          and (${active ? 0 : 1} or state in ('queued', 'running', 'waiting'))
          and (${queued ? 0 : 1} or state = 'queued')
          and (${loops ? 0 : 1} or data -> 'loop' is not null)
          and (${team === undefined ? 1 : 0} or data ->> '$.team.name' = ${team ?? null})
        order by id desc limit cast(${limit} as integer)`),
    partsOf: (id: number) =>
      toTasks(sql`select id, data from tasks where id > ${id} and data ->> 'parent' = ${id} order by id`),
    /** The task whose latest session this is. */
    ofSession: (session: string) =>
      Effect.map(
        toTasks(sql`select id, data from tasks where state = 'running' and data ->> 'session' = ${session}`),
        ([task]) => task,
      ),
    /** Where the worktree of each ended task is or was, with only what it takes to look for it. */
    worktrees: sql<{ id: number; checkout: string; path: string; branch: string; unsettled: number }>`
      select id, data ->> '$.worktree.checkout' as checkout, data ->> '$.worktree.path' as path,
        data ->> '$.worktree.branch' as branch, data ->> 'work' is 'kept' or data ->> 'pending' is not null as unsettled
      from tasks where data ->> 'endedAt' is not null and data ->> 'worktree' is not null`,
    withPendingStep: toTasks(sql`select id, data from tasks where data ->> 'pending' is not null`),
    /** The downloads that tasks name which are open or can still be merged. */
    files: Effect.map(
      sql<{ paths: string }>`
        select json_array(data -> '$.context.files', data -> 'noteFiles') as paths from tasks
        where data ->> 'endedAt' is null or data ->> 'work' = 'kept'`,
      (rows) =>
        rows.flatMap(({ paths }) =>
          (JSON.parse(paths) as Array<Array<string> | null>).flatMap((it) => it ?? []),
        ),
    ),
    /** Ended before this time with a worktree that held no change. */
    unchanged: (before: number) =>
      toTasks(sql`
        select id, data from tasks
        where data ->> 'work' = 'kept' and data ->> '$.changes.files' = 0 and data ->> 'endedAt' < ${before}`),

    /** Posts in the task's route, so that a reply to the message goes to the task. */
    post: Effect.fnUntraced(function* (task: Task, content: Content, options: PostOptions) {
      const { ids, last } = yield* outbox.post(task.route, content, options)
      yield* link(task.id, ids)
      return last
    }, transaction),
    postedAs: (post: number) =>
      Effect.map(
        toTasks(
          sql`select id, data from tasks where id = (select task from task_posts where post = ${post})`,
        ),
        ([task]) => task,
      ),

    /** A task whose worktree is still there is never forgotten, nor a part of a team's open task. */
    forgetOld: Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const forgotten = yield* sql<{ id: number }>`
        delete from tasks
        where data ->> 'endedAt' is not null and data ->> 'work' is not 'kept' and data ->> 'pending' is null
          and (data ->> 'endedAt' < ${now - Duration.toMillis(KEEP)}
            or id < (select max(id) from tasks) - ${KEEP_ROWS})
          and coalesce(data ->> 'parent', 0) not in (select id from tasks where data ->> 'endedAt' is null)
        returning id`
      for (const { id } of forgotten)
        yield* Effect.zipRight(
          outbox.retireButtons(subjectOf(id)),
          Effect.promise(() => setImmediate()),
        )
    }),
  }
})
