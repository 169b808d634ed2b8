// The tables of tasks and teams, and what a restore does with them.
import type { Restore, Tables } from "@c3/core/ports/Tables"
import { rowsOf } from "@c3/core/store/Rows"
import { Effect, Schema } from "effect"
import { awaitsVerdict, isActive, type Task } from "./Task.ts"
import { tasksIn } from "./TaskRepo.ts"

const postRows = rowsOf("task_posts", Schema.Struct({ post: Schema.Number, task: Schema.Number }))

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
