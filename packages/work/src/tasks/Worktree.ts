// A task's git worktree: making it, committing in it and measuring it.
import { tryFilesAsync } from "@c3/util/Files"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { removeTree } from "@c3/util/Trees"
import { Effect, Schema } from "effect"
import { existsSync } from "node:fs"
import { mkdir } from "node:fs/promises"
import { join, resolve } from "node:path"
import { unresolvedIn } from "./Conflicts.ts"
import {
  askGit,
  branchAt,
  checkoutOf,
  commitOf,
  git,
  gitPath,
  identity,
  namesIn,
  runGit,
  statusOf,
  tipOf,
} from "./Git.ts"

export const Worktree = Schema.Struct({
  /** The top of the user's checkout. */
  checkout: Schema.String,
  path: Schema.String,
  /** The agent's directory within `path`. */
  cwd: Schema.String,
  branch: Schema.String,
  /** The commit that it started from. */
  base: Schema.String,
  /** The branch that it started from. Absent for a detached HEAD. */
  target: Schema.optional(Schema.String),
  /** The checkout had uncommitted changes then. */
  leftOut: Schema.Boolean,
})
export type Worktree = typeof Worktree.Type

export const Changes = Schema.Struct({
  files: Schema.Number,
  added: Schema.Number,
  removed: Schema.Number,
  /** The first few of the `ignoredCount` names that git ignores in the worktree. A merge leaves them behind. */
  ignored: Schema.Array(Schema.String),
  ignoredCount: Schema.optional(Schema.Number),
  /** The commit that was measured. */
  head: Schema.optional(Schema.String),
  /** Files with unresolved conflicts in the worktree. Nothing is committed until they are resolved. */
  conflicts: Schema.optional(Schema.Array(Schema.String)),
})

const IGNORED_SHOWN = 6
const CONFLICTS_KEPT = 50

/** Where a worktree of this directory would start. The refusal says why there can be none. */
export const planWorktree = Effect.fnUntraced(function* (directory: string, path: string, branch: string) {
  const checkout = yield* checkoutOf(directory)
  const base = yield* commitOf(directory, "HEAD")
  if (base === undefined) return yield* refuse("Its git repository has no commit yet.")
  const prefix = yield* git(directory, "rev-parse", "--show-prefix")
  if ((yield* askGit(checkout, "cat-file", "-e", `${base}:${prefix}`)) === undefined)
    return yield* refuse(`Nothing in it is committed to the repository at ${checkout}.`)
  const target = yield* branchAt(checkout)
  const leftOut = Boolean(yield* askGit(directory, "--no-optional-locks", "status", "--porcelain", "."))
  return { checkout, path, cwd: resolve(path, prefix), branch, base, target, leftOut } satisfies Worktree
})

/** Also clears what a crash left half made. */
export const removeFolder = (checkout: string, path: string): Effect.Effect<void, Refusal> =>
  Effect.zipLeft(
    tryFilesAsync(`remove ${path}`, () => removeTree(path)),
    askGit(checkout, "worktree", "remove", "--force", "--force", path),
  )

export const removeWorktree = ({ checkout, path, branch }: Worktree): Effect.Effect<void, Refusal> =>
  Effect.zipLeft(removeFolder(checkout, path), askGit(checkout, "branch", "-D", branch))

/** After an interruption or a crash, `removeWorktree` clears what it made. */
export const createWorktree = Effect.fnUntraced(function* (worktree: Worktree) {
  const { checkout, path, cwd, branch, base } = worktree
  yield* runGit(checkout, ["worktree", "add", "--quiet", "-b", branch, path, base])
  yield* tryFilesAsync(`make ${cwd}`, () => mkdir(cwd, { recursive: true }))
})

/** Brings a deleted folder back from its branch. */
export const restoreWorktree = Effect.fnUntraced(function* ({ checkout, path, branch }: Worktree) {
  if (!existsSync(path)) yield* git(checkout, "worktree", "add", "--quiet", "--force", path, branch)
  // Without this file git would act on whatever repository lies above the folder.
  if (!existsSync(join(path, ".git")))
    return yield* refuse(`${path} has lost its .git file. Run: git -C ${checkout} worktree repair`)
})

/** Commits the files as they are. It does not sign, since nobody is there to unlock a key. */
export const commitFiles = Effect.fnUntraced(function* (path: string, message: string) {
  const isMerging = (yield* commitOf(path, "MERGE_HEAD")) !== undefined
  if (isMerging || (yield* statusOf(path)) !== "") {
    yield* git(path, "add", "--all")
    const commit = ["commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "-m", message]
    if (isMerging || (yield* askGit(path, "diff", "--cached", "--quiet")) === undefined)
      yield* git(path, ...(yield* identity(path)), ...commit)
  }
  return yield* git(path, "rev-parse", "HEAD")
})

export type Location = Pick<Worktree, "checkout" | "path" | "branch">

/** The worktree's HEAD or, if its folder is gone, the tip of its branch. */
export const headOf = ({ checkout, path, branch }: Location): Effect.Effect<string | undefined> =>
  existsSync(path) ? commitOf(path, "HEAD") : tipOf(checkout, branch)

export const isRebasing = (cwd: string): Effect.Effect<boolean, Refusal> =>
  Effect.exists(["rebase-merge", "rebase-apply"], (name) => Effect.map(gitPath(cwd, name), existsSync))

/** Commits all that is in the worktree, unless that would commit a conflict. */
export const commitAll = Effect.fnUntraced(function* (worktree: Worktree, message: string) {
  const { path } = worktree
  yield* restoreWorktree(worktree)
  const conflicts = yield* unresolvedIn(path)
  const mustWait = conflicts.length > 0 || (yield* isRebasing(path))
  const head = yield* mustWait ? git(path, "rev-parse", "HEAD") : commitFiles(path, message)
  return { head, conflicts: conflicts.slice(0, CONFLICTS_KEPT) }
})

/** A wholly ignored folder counts as one name. */
export const ignoredIn = (path: string): Effect.Effect<ReadonlyArray<string>, Refusal> =>
  Effect.map(git(path, "ls-files", "-z", "-oi", "--exclude-standard", "--directory"), namesIn)

/** The commit that the work is measured from, which leaves out whatever the agent merged in from the target. */
export const forkPointOf = Effect.fnUntraced(function* ({ path, base, target }: Worktree) {
  const newest = target && (yield* tipOf(path, target))
  return (newest && (yield* askGit(path, "merge-base", "HEAD", base, newest))) || base
})

/** What a merge would bring. */
export const diffOf = Effect.fnUntraced(function* (worktree: Worktree, ...options: ReadonlyArray<string>) {
  const from = yield* forkPointOf(worktree)
  return yield* git(worktree.path, "diff-tree", "-r", "--find-renames", ...options, from, "HEAD")
})

export const changesOf = Effect.fnUntraced(function* (worktree: Worktree) {
  const totals = yield* diffOf(worktree, "--shortstat")
  const total = (noun: string): number => Number(new RegExp(`(\\d+) ${noun}`).exec(totals)?.[1] ?? 0)
  const ignored = yield* ignoredIn(worktree.path)
  return {
    files: total("file"),
    added: total("insertion"),
    removed: total("deletion"),
    ignored: ignored.slice(0, IGNORED_SHOWN),
    ignoredCount: ignored.length,
  }
})
