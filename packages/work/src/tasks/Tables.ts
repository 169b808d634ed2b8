// The tables of tasks and teams, and what a restore does with them.
import type { Restore, Tables } from "@c3/core/ports/Tables"
import { Effect } from "effect"
import { awaitsVerdict, isActive, type Task } from "./Task.ts"
import { parseTasks } from "./TaskRepo.ts"

const tasksIn = (run: Restore["run"]): Effect.Effect<ReadonlyArray<Task>> =>
  parseTasks(run("select id, data from tasks"))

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
  yield* run("delete from tasks")
  for (const task of tasks.values()) {
    if (task.state === "offered") continue
    // The next broker reports each of these as stopped, with a Continue button.
    const stopped = isActive(task) &&
      !awaitsVerdict(task) && { state: "running", restored: true, question: undefined }
    // Its worktree may have been finished and used since.
    const row = { ...task, ...stopped, work: task.work ?? (task.worktree && "kept") }
    yield* run("insert into tasks (id, agent, state, data) values (?, ?, ?, ?)", [
      row.id,
      row.agent,
      row.state,
      JSON.stringify(row),
    ])
  }
  for (const { post, task } of yield* current<{ post: number; task: number }>(
    "select post, task from task_posts",
  ))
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
