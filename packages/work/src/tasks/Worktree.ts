// A task's git worktree: making it, committing in it and measuring it.
import { removePath, tryFilesAsync } from "@c3/util/Files"
import { isBehindLink, isDirectory } from "@c3/util/Folders"
import { execute } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { removeTree, statOf } from "@c3/util/Trees"
import { Effect, Schema } from "effect"
import { existsSync } from "node:fs"
import { mkdir, readdir, readFile } from "node:fs/promises"
import { basename, join, resolve } from "node:path"
import { withoutCopies } from "../worktrees/Copies.ts"
import { dependencyOf } from "../worktrees/LocalFiles.ts"
import { hideNested, withNestedShown } from "../worktrees/NestedRepositories.ts"
import { changesIn, gitOnFiles, sortedChangesIn, stage } from "../worktrees/Staging.ts"
import { editedSubmodules, followSubmodules } from "../worktrees/Submodules.ts"
import {
  copiesIn,
  outermost,
  readRecord,
  recordFileOf,
  submodulesIn,
  writeRecord,
} from "../worktrees/WorktreeRecord.ts"
import { describeCommits, subjectOfDiff } from "./CommitMessages.ts"
import { unresolvedIn } from "./Conflicts.ts"
import {
  askGit,
  branchAt,
  checkoutOf,
  commitOf,
  DEADLINE_MS,
  git,
  gitPath,
  identity,
  namesIn,
  onBehalfOf,
  REMOVE,
  runGit,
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
  /** The commit that holds those changes, once they have been brought. */
  brought: Schema.optional(Schema.String),
})
export type Worktree = typeof Worktree.Type

export const Changes = Schema.Struct({
  files: Schema.Number,
  added: Schema.Number,
  removed: Schema.Number,
  /** The first few of the `ignoredCount` names in the worktree that no commit holds. A merge leaves them behind. */
  ignored: Schema.Array(Schema.String),
  ignoredCount: Schema.optional(Schema.Number),
  /** The commit that was measured. */
  head: Schema.optional(Schema.String),
  /** Files with unresolved conflicts in the worktree. Nothing is committed until they are resolved. */
  conflicts: Schema.optional(Schema.Array(Schema.String)),
  /** Submodules with changed files, which no commit holds. */
  submodules: Schema.optional(Schema.Array(Schema.String)),
  /** There is somewhere to push it. */
  hasRemote: Schema.optional(Schema.Boolean),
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
  return {
    checkout,
    path,
    cwd: resolve(path, prefix),
    branch,
    base,
    target,
    leftOut: false,
  } satisfies Worktree
})

/** Git cannot remove an entry that it died in the middle of writing, and some such entries stop its other commands. */
const removeHalfMadeEntry = Effect.fnUntraced(function* (checkout: string, path: string) {
  const entry = yield* gitPath(checkout, `worktrees/${basename(path)}`)
  yield* tryFilesAsync(`remove ${entry}`, async () => {
    const owner = (await readFile(join(entry, "gitdir"), "utf8").catch(() => "")).trim()
    if (owner === "" || resolve(entry, owner) === join(path, ".git")) await removeTree(entry)
  })
})

/** Also clears what a crash left half made. */
export const removeFolder = Effect.fnUntraced(function* (checkout: string, path: string) {
  // Far quicker than Node on installed packages. What it cannot remove, or a system without it, is left to Node.
  if (existsSync(path))
    yield* Effect.ignore(execute([...REMOVE, path], { ownGroup: true, timeout: DEADLINE_MS }))
  yield* tryFilesAsync(`remove ${path}`, () => removeTree(path))
  if ((yield* askGit(checkout, "worktree", "remove", "--force", "--force", path)) === undefined)
    yield* Effect.ignore(removeHalfMadeEntry(checkout, path))
  yield* removePath(recordFileOf(path))
})

export const removeWorktree = ({ checkout, path, branch }: Worktree): Effect.Effect<void, Refusal> =>
  Effect.zipLeft(removeFolder(checkout, path), askGit(checkout, ...onBehalfOf(path), "branch", "-D", branch))

/** Notes where git keeps a worktree that has no record. */
export const ensureRecord = Effect.fnUntraced(function* (
  { checkout, path }: Worktree,
  gitSettings: ReadonlyArray<string> = [],
) {
  if (readRecord(path)) return
  const gitDir = yield* git(path, "rev-parse", "--absolute-git-dir")
  yield* writeRecord(path, { checkout, gitDir, submodules: [], copies: [], gitSettings })
})

/** After an interruption or a crash, `removeWorktree` clears what it made. */
export const createWorktree = Effect.fnUntraced(function* (worktree: Worktree) {
  const { checkout, path, cwd, branch, base } = worktree
  yield* runGit(checkout, ["worktree", "add", "--quiet", "-b", branch, path, base])
  yield* ensureRecord(worktree)
  yield* tryFilesAsync(`make ${cwd}`, () => mkdir(cwd, { recursive: true }))
})

/** Brings a deleted folder back from its branch, without its copies and submodules. */
export const restoreWorktree = Effect.fnUntraced(function* (worktree: Worktree) {
  const { checkout, path, branch } = worktree
  if (!existsSync(path)) {
    const gitSettings = readRecord(path)?.gitSettings
    // The files come second, so that the repository's filters run under the record's settings.
    yield* git(checkout, "worktree", "add", "--quiet", "--force", "--no-checkout", path, branch)
    yield* removePath(recordFileOf(path))
    yield* ensureRecord(worktree, gitSettings)
    yield* Effect.tapError(git(path, "reset", "--quiet", "--hard"), () =>
      tryFilesAsync(`remove ${path}`, () => removeTree(path)),
    )
  }
  // Without this file git would act on whatever repository lies above the folder.
  if (!existsSync(join(path, ".git")))
    return yield* refuse(`${path} has lost its .git file. Run: git -C ${checkout} worktree repair`)
})

const commitEdits = Effect.fnUntraced(function* (path: string, subject: string | undefined) {
  const isMerging = (yield* commitOf(path, "MERGE_HEAD")) !== undefined
  const { edits, secrets } = yield* sortedChangesIn(path)
  if (isMerging || edits.length > 0) {
    yield* stage(path, edits)
    // The agent may have staged a copy.
    const copies = [...copiesIn(path), ...secrets].map((name) => Buffer.from(name).toString("latin1"))
    if (!isMerging) yield* gitOnFiles(path, copies, "reset", "--quiet")
    if (isMerging || (yield* askGit(path, "diff", "--cached", "--quiet")) === undefined) {
      const message =
        subject ?? `${isMerging ? "Merge: " : ""}${yield* subjectOfDiff(path, "diff", "--cached")}`
      const commit = ["commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "-m", message]
      yield* git(path, ...(yield* identity(path)), ...commit)
    }
  }
  return yield* git(path, "rev-parse", "HEAD")
})

/** Commits the files as they are, apart from copies. It does not sign, since nobody is there to unlock a key. */
export const commitFiles = (path: string, subject?: string): Effect.Effect<string, Refusal> =>
  withNestedShown(path, commitEdits(path, subject))

/** Begins a merge into a worktree, and leaves any conflicts for its agent to resolve by editing files. */
export const mergeInto = Effect.fnUntraced(function* (path: string, commit: string, how: "--ff" | "--no-ff") {
  const merge = [
    "merge",
    how,
    "--no-commit",
    "--no-squash",
    "--no-verify-signatures",
    "--no-overwrite-ignore",
  ]
  yield* Effect.catchAll(git(path, ...(yield* identity(path)), ...merge, commit), (failure) =>
    Effect.flatMap(commitOf(path, "MERGE_HEAD"), (begun) => (begun ? Effect.void : failure)),
  )
  yield* followSubmodules(path)
  yield* hideNested(path)
})

export type Location = Pick<Worktree, "checkout" | "path" | "branch">

/** The worktree's HEAD or, if its folder is gone, the tip of its branch. */
export const headOf = ({ checkout, path, branch }: Location): Effect.Effect<string | undefined> =>
  existsSync(path) ? commitOf(path, "HEAD") : tipOf(checkout, branch)

export const isRebasing = (cwd: string): Effect.Effect<boolean, Refusal> =>
  Effect.exists(["rebase-merge", "rebase-apply"], (name) => Effect.map(gitPath(cwd, name), existsSync))

/** Commits all that is in the worktree, unless that would commit a conflict. */
export const commitAll = Effect.fnUntraced(function* (worktree: Worktree, subject?: string) {
  const { path } = worktree
  yield* restoreWorktree(worktree)
  const conflicts = yield* unresolvedIn(path)
  const mustWait = conflicts.length > 0 || (yield* isRebasing(path))
  const head = yield* mustWait ? git(path, "rev-parse", "HEAD") : commitFiles(path, subject)
  return { head, conflicts: conflicts.slice(0, CONFLICTS_KEPT) }
})

/** A wholly ignored folder counts as one name. */
export const ignoredIn = (path: string): Effect.Effect<ReadonlyArray<string>, Refusal> =>
  Effect.map(git(path, "ls-files", "-z", "-oi", "--exclude-standard", "--directory"), namesIn)

/** Git does not look into the folder of a submodule that has no `.git`, nor at a link that c3 has redirected. */
const overlookedIn = Effect.fnUntraced(function* (path: string) {
  const listing = (yield* askGit(path, "ls-files", "-z", "--stage", "-v")) ?? ""
  // oxlint-disable-next-line no-control-regex
  const found = [...listing.matchAll(/(?:^|\0)(?:\w 160000|(h) 120000) \w+ 0\t([^\0]+)/g)]
  const overlooked = yield* Effect.filter(found, ([, isLink, name = ""]) =>
    tryFilesAsync(`read ${name}`, async () => {
      const stats = isBehindLink(path, name) ? undefined : await statOf(join(path, name))
      if (!stats || stats.isSymbolicLink()) return false
      const entries = stats.isDirectory() ? await readdir(join(path, name)) : []
      return isLink !== undefined || (entries.length > 0 && !entries.includes(".git"))
    }),
  )
  return overlooked.map(([, , name = ""]) => name)
})

/** The names in a worktree and its submodules that no commit holds, copies included. None lies behind a link. */
export const uncommittedNamesIn = Effect.fnUntraced(function* (path: string) {
  const copies = copiesIn(path).filter((name) => !isBehindLink(path, name))
  const { secrets } = yield* sortedChangesIn(path)
  const names = [[...(yield* ignoredIn(path)), ...copies, ...secrets, ...(yield* overlookedIn(path))]]
  for (const { name } of submodulesIn(path)) {
    const folder = join(path, name)
    const changed = (yield* changesIn(folder)).map((it) => it.name)
    names.push([...(yield* ignoredIn(folder)), ...changed].map((it) => `${name}/${it}`))
  }
  return outermost(names.flat())
})

/** The commit that the work is measured from, which leaves out whatever the agent merged in from the target. */
export const forkPointOf = Effect.fnUntraced(function* ({ path, base, target }: Worktree) {
  const newest = target && (yield* tipOf(path, target))
  return (newest && (yield* askGit(path, "merge-base", "HEAD", base, newest))) || base
})

/** What a merge would bring. */
export const diffOf = Effect.fnUntraced(function* (worktree: Worktree, ...options: ReadonlyArray<string>) {
  const from = yield* forkPointOf(worktree)
  // The second option overrules a `.gitmodules` that hides a submodule's moves.
  const diff = ["diff-tree", "-r", "--ignore-submodules=dirty", "--find-renames"]
  return yield* git(worktree.path, ...diff, ...options, from, "HEAD")
})

export const changesOf = Effect.fnUntraced(function* (worktree: Worktree) {
  const totals = yield* diffOf(worktree, "--shortstat")
  const total = (noun: string): number => Number(new RegExp(`(\\d+) ${noun}`).exec(totals)?.[1] ?? 0)
  const { checkout, path } = worktree
  const copies = new Set(copiesIn(path))
  // Installed packages take long to compare, so that waits until the worktree is removed.
  const isCopiedPackages = (name: string): boolean =>
    dependencyOf(path, name) !== undefined &&
    (copies.has(name) || copies.has(`${name}/pyvenv.cfg`) || readRecord(path)?.setup !== undefined)
  const names = (yield* uncommittedNamesIn(path)).filter((name) => !isCopiedPackages(name))
  const ignored = yield* withoutCopies(path, names)
  return {
    files: total("file"),
    added: total("insertion"),
    removed: total("deletion"),
    ignored: ignored.slice(0, IGNORED_SHOWN).map((it) => (isDirectory(join(path, it)) ? `${it}/` : it)),
    ignoredCount: ignored.length,
    submodules: yield* editedSubmodules(path),
    hasRemote: Boolean(yield* askGit(checkout, "remote")),
  }
})

/** A subject and a body for all of the task's work, as for one commit or a pull request. */
export const describeWork = (worktree: Worktree, subject: string | undefined) =>
  Effect.flatMap(forkPointOf(worktree), (from) => describeCommits(worktree.path, from, subject))
