// What `c3 uninstall --purge` and `c3 restore` need of tasks and jobs. No broker runs meanwhile.
import type { Database } from "@c3/core/Database"
import { onDisk } from "@c3/core/files/Trash"
import { type Folders, worktreeFolder } from "@c3/core/Paths"
import { count, preview } from "@c3/core/Text"
import { Effect, Either } from "effect"
import { existsSync } from "node:fs"
import { readdir } from "node:fs/promises"
import { basename, join } from "node:path"
import type { JobRow } from "./jobs/Tables.ts"
import { askGit, commitOf, git } from "./tasks/Git.ts"
import { parseTasks } from "./tasks/Ledger.ts"
import { awaitsVerdict, isActive, type Task, titleOf } from "./tasks/Task.ts"
import { removeFolder } from "./tasks/Worktree.ts"
import { snapshotOf, uncommittableIn } from "./tasks/WorktreeTrash.ts"

type Run = Database["run"]

const WORKTREE_NAME = /^c3-task-(\d+)-[\w-]{4}$/

/** A damaged database, or one from before the table, has no rows. */
const rowsOf = <Row>(run: Run | undefined, query: string): Effect.Effect<ReadonlyArray<Row>> =>
  run ? Effect.catchAllDefect(run<Row>(query), () => Effect.succeed([])) : Effect.succeed([])

const tasksIn = (run: Run | undefined): Effect.Effect<ReadonlyArray<Task>> =>
  parseTasks(rowsOf(run, "select id, data from tasks"))

/** Every worktree of c3's: those on disk, whether or not the database knows them, and those that only it knows. */
const findWorktrees = Effect.fnUntraced(function* (folders: Folders, run: Run | undefined) {
  const folder = worktreeFolder(folders)
  const names = yield* Effect.orElseSucceed(
    onDisk(`read ${folder}`, () => readdir(folder)),
    () => [],
  )
  const tasks = new Map(
    (yield* tasksIn(run)).flatMap((task) => (task.worktree ? [[task.worktree.branch, task] as const] : [])),
  )
  const kept = [...tasks].flatMap(([branch, { work }]) => (work === "kept" ? [branch] : []))
  const branches = new Set([...names.map((name) => name.replace(/-merge$/, "")), ...kept])
  return yield* Effect.forEach(
    [...branches].filter((name) => WORKTREE_NAME.test(name)),
    Effect.fnUntraced(function* (branch) {
      const task = tasks.get(branch)
      const path = join(folder, branch)
      const listing =
        existsSync(join(path, ".git")) && (yield* askGit(path, "worktree", "list", "--porcelain"))
      const checkout = task?.worktree?.checkout ?? (listing ? /^worktree (.*)/.exec(listing)?.[1] : undefined)
      const title = task ? `${titleOf(task)} "${preview(task.goal)}"` : basename(path)
      return { id: Number(WORKTREE_NAME.exec(branch)?.[1]), title, path, branch, checkout }
    }),
  )
})

/** How many commits no other branch has. */
const ownCommits = (checkout: string, branch: string, commit: string) =>
  Effect.map(
    git(checkout, "rev-list", "--count", commit, "--not", `--exclude=${branch}`, "--branches"),
    Number,
  )

/** One line for each task that has commits, changes or ignored files that exist nowhere else. It changes nothing. */
export const unmergedWork = Effect.fnUntraced(function* (folders: Folders, run: Run | undefined) {
  const found: Array<{ readonly id: number; readonly line: string }> = []
  for (const { id, title, path, branch, checkout } of yield* findWorktrees(folders, run)) {
    const isThere = existsSync(path)
    const parts = yield* Effect.gen(function* () {
      const repository = yield* Effect.fromNullable(checkout)
      const head = yield* isThere ? commitOf(path, "HEAD") : commitOf(repository, `refs/heads/${branch}`)
      const commits = head ? yield* ownCommits(repository, branch, head) : 0
      const edits = isThere && (yield* git(path, "--no-optional-locks", "status", "--porcelain", "-unormal"))
      const ignored = yield* uncommittableIn(path)
      return [
        commits > 0 && `${count(commits, "unmerged commit")} on ${branch} in ${repository}`,
        edits && "uncommitted changes",
        ignored.length > 0 && `ignored files in ${path} (${preview(ignored.slice(0, 50).join(", "), 120)})`,
      ].filter(Boolean)
    }).pipe(Effect.orElseSucceed(() => (isThere ? [`files in ${path}, which git cannot read`] : [])))
    if (parts.length > 0) found.push({ id, line: `${title}: ${parts.join("; ")}` })
  }
  return found
})

/**
 * Removes the worktrees, from git too, and gives a line for all that it kept. Unmerged and uncommitted work stays
 * on its branch. A folder that git cannot read stays as it is.
 */
export const removeWorktrees = Effect.fnUntraced(function* (folders: Folders, run: Run | undefined) {
  const lines: Array<string> = []
  for (const { title, path, branch, checkout } of yield* findWorktrees(folders, run)) {
    const removed = yield* Effect.gen(function* () {
      const repository = yield* Effect.fromNullable(checkout)
      yield* removeFolder(repository, `${path}-merge`)
      const commit = yield* snapshotOf({ checkout: repository, path, branch })
      const isUnmerged = commit !== undefined && (yield* ownCommits(repository, branch, commit)) > 0
      if (isUnmerged) yield* git(repository, "update-ref", `refs/heads/${branch}`, commit)
      yield* removeFolder(repository, path)
      if (isUnmerged) lines.push(`Kept ${title} as the branch ${branch} in ${repository}`)
      else yield* askGit(repository, "branch", "-D", branch)
    }).pipe(Effect.either)
    if (Either.isLeft(removed) && existsSync(path))
      lines.push(`Kept ${path}, as git could not save its work.`)
  }
  return lines
})

/** Gives the id that a route of the replaced database has in the restored one, and adds it if need be. */
const routeMapper = Effect.fnUntraced(function* (run: Run, old: Run | undefined) {
  type Route = { id: number; channel: string; chat: number; thread: number; kind: string; name: string }
  const routes = yield* rowsOf<Route>(old, "select * from routes")
  return Effect.fnUntraced(function* (id: number) {
    const route = routes.find((it) => it.id === id)
    if (!route) return undefined
    const [row] = yield* run<{ id: number }>(
      `insert into routes (channel, chat, thread, kind, name) values (?, ?, ?, ?, ?)
       on conflict do update set name = name returning id`,
      [route.channel, route.chat, route.thread, route.kind, route.name],
    )
    return row?.id
  })
})

type RouteOf = Effect.Effect.Success<ReturnType<typeof routeMapper>>

/** The backup is not always the older of the two, as when a restore is undone. */
const progressOf = (task: Task): number =>
  (task.round ?? 0) * 3 + (task.endedAt === undefined ? 0 : task.work === "kept" ? 1 : 2)

const carryTasks = Effect.fnUntraced(function* (run: Run, old: Run | undefined, routeOf: RouteOf) {
  const tasks = new Map((yield* tasksIn(run)).map((task) => [task.id, task]))
  for (const task of yield* tasksIn(old)) {
    const saved = tasks.get(task.id)
    if (saved && (saved.createdAt !== task.createdAt || progressOf(saved) > progressOf(task))) continue
    const route = yield* routeOf(task.route)
    if (route !== undefined)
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

const carryJobs = Effect.fnUntraced(function* (run: Run, old: Run | undefined, routeOf: RouteOf) {
  const current = yield* rowsOf<JobRow>(old, "select * from jobs")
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
  for (const job of current.filter(({ digest_of }) => digest_of === null)) {
    const route = yield* routeOf(job.route)
    if (route === undefined) continue
    yield* run(
      `insert or ignore into jobs (id, route, kind, words, rule, text, set_by, next_at, zone, hindrance, origin)
       values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      [
        job.id,
        route,
        job.kind,
        job.words,
        job.rule,
        job.text,
        job.set_by,
        job.next_at,
        job.zone,
        job.hindrance,
        job.origin ?? null,
      ],
    )
  }
})

/**
 * Brings a migrated copy of a backup up to date with the database that it replaces, if that can be read. Afterwards
 * no task runs, and no prompt that may have run or been cancelled, without a tap.
 */
export const afterRestore = Effect.fnUntraced(function* (run: Run, old: Run | undefined) {
  const routeOf = yield* routeMapper(run, old)
  yield* carryTasks(run, old, routeOf)
  yield* carryJobs(run, old, routeOf)
})
