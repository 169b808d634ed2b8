// What `c3 uninstall --purge` does with tasks' worktrees. No broker runs meanwhile.
import type { Run } from "@c3/core/ports/Tables"
import { type Folders, worktreeFolder } from "@c3/core/runtime/Paths"
import { putInTrash } from "@c3/core/store/Trash"
import { tryFilesAsync } from "@c3/util/Files"
import { count, preview } from "@c3/util/Text"
import { Effect, Either } from "effect"
import { existsSync } from "node:fs"
import { readdir } from "node:fs/promises"
import { basename, join } from "node:path"
import { askGit, branchAt, git } from "./tasks/Git.ts"
import { titleOf } from "./tasks/Task.ts"
import { tasksIn } from "./tasks/TaskRepo.ts"
import { headOf, removeFolder } from "./tasks/Worktree.ts"
import { snapshotOf, uncommittableIn } from "./tasks/WorktreeTrash.ts"
import { editsIn } from "./worktrees/Staging.ts"
import { embedSubmodules } from "./worktrees/Submodules.ts"

const WORKTREE_NAME = /^c3-task-(\d+)-[\w-]{4}$/

/** Every worktree of c3's: those on disk, whether or not the database knows them, and those that only it knows. */
const findWorktrees = Effect.fnUntraced(function* (folders: Folders, run: Run | undefined) {
  const folder = worktreeFolder(folders)
  const names = yield* Effect.orElseSucceed(
    tryFilesAsync(`read ${folder}`, () => readdir(folder)),
    () => [],
  )
  // A damaged database, or one from before the table, has no rows.
  const stored = run ? yield* Effect.catchAllDefect(tasksIn(run), () => Effect.succeed([])) : []
  const tasks = new Map(
    stored.flatMap((task) => (task.worktree ? [[basename(task.worktree.path), task] as const] : [])),
  )
  const kept = [...tasks].flatMap(([name, { work }]) => (work === "kept" ? [name] : []))
  const all = new Set([...names.map((name) => name.replace(/-merge$/, "")), ...kept])
  return yield* Effect.forEach(
    [...all].filter((name) => WORKTREE_NAME.test(name)),
    Effect.fnUntraced(function* (name) {
      const task = tasks.get(name)
      const path = join(folder, name)
      const id = Number(WORKTREE_NAME.exec(name)?.[1])
      const listing =
        existsSync(join(path, ".git")) && (yield* askGit(path, "worktree", "list", "--porcelain"))
      const checkout = task?.worktree?.checkout ?? (listing ? /^worktree (.*)/.exec(listing)?.[1] : undefined)
      const title = task ? `${titleOf(task)} "${preview(task.goal)}"` : basename(path)
      const current = listing ? yield* branchAt(path) : undefined
      const branch = task?.worktree?.branch ?? (current?.startsWith(`c3-task-${id}-`) ? current : name)
      return { id, title, path, branch, checkout }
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
      const head = yield* headOf({ checkout: repository, path, branch })
      const commits = head ? yield* ownCommits(repository, branch, head) : 0
      const edits = isThere && (yield* editsIn(path)).length > 0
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
 * Removes the worktrees, from git too, and returns a line for each thing that it kept. Unmerged and uncommitted work stays
 * on its branch, and ignored files go to the trash. A folder that git cannot read stays as it is.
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
      yield* embedSubmodules(path)
      const move = (yield* uncommittableIn(path)).map((name) => join(path, name))
      if (move.length > 0)
        yield* putInTrash(folders, { what: `Ignored files of ${title}`, move, removedRoot: path })
      yield* removeFolder(repository, path)
      if (isUnmerged) lines.push(`Kept ${title} as the branch ${branch} in ${repository}`)
      else yield* askGit(repository, "branch", "-D", branch)
    }).pipe(Effect.either)
    if (Either.isLeft(removed) && existsSync(path))
      lines.push(`Kept ${path}, as git could not save its work.`)
  }
  return lines
})
