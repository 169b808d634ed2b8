// After a restore no task runs, and no prompt that may have run or been cancelled, without a tap.
import { carryRows, type Restore, type RestoreStep } from "@c3/core/store/Restore"
import { Effect } from "effect"
import type { JobRow } from "./jobs/Tables.ts"
import { awaitsVerdict, isActive, type Task } from "./tasks/Task.ts"
import { parseTasks } from "./tasks/TaskRepo.ts"

const tasksIn = (run: Restore["run"]): Effect.Effect<ReadonlyArray<Task>> =>
  parseTasks(run("select id, data from tasks"))

/** The backup is not always the older of the two, as when a restore is undone. */
const progressOf = (task: Task): number =>
  (task.round ?? 0) * 3 + (task.endedAt === undefined ? 0 : task.work === "kept" ? 1 : 2)

const carryTasks = Effect.fnUntraced(function* ({ run, current, routeOf }: Restore) {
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
})

const carryJobs = Effect.fnUntraced(function* (restore: Restore) {
  const { run } = restore
  const current = yield* restore.current<JobRow>("select * from jobs")
  const saved = yield* run<JobRow>("select * from jobs")
  for (const job of saved) {
    const same = current.find(({ id, text, rule }) => id === job.id && text === job.text && rule === job.rule)
    if (same)
      yield* run("update jobs set next_at = max(next_at, cast(? as integer)) where id = ?", [
        same.next_at,
        job.id,
      ])
    else yield* run("update jobs set hindrance = 'restored' where id = ?", [job.id])
  }
  // A secretary's digest belongs to its agent, which the backup decides on.
  yield* carryRows(restore, "jobs", "digest_of is null")
})

export const restoreWork: RestoreStep = Effect.fnUntraced(function* (restore) {
  yield* carryTasks(restore)
  yield* carryJobs(restore)
  const posts = yield* restore.current<{ post: number; task: number; stored_at: number }>(
    "select post, task, stored_at from task_posts join outbox on id = post",
  )
  for (const { post, task, stored_at } of posts)
    yield* restore.run(
      "insert or ignore into task_posts select id, ? from outbox where id = ? and stored_at = ?",
      [task, post, stored_at],
    )
  return []
})
