// What has changed in a checkout, or between two commits.
import { afterPendingWork } from "@c3/util/EventLoop"
import type { Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Array as Arrays, Effect } from "effect"
import { existsSync } from "node:fs"
import { basename, join } from "node:path"
import type { ChangedFile, Summary } from "../Api.ts"
import { markGenerated } from "./Generated.ts"
import { type Counts, parseCounts, parseRaw, parseStatus } from "./Listings.ts"
import { countLines, isBinary, stampOf, startOf, statsOf } from "./OnDisk.ts"
import { baseOf, isWorthPushing } from "./Remotes.ts"
import { emptyTree, NO_PROGRAMS, type Repository } from "./Repository.ts"

export interface Changes {
  readonly summary: Summary
  readonly files: ReadonlyArray<ChangedFile>
}

const AREAS: ReadonlyArray<ChangedFile["area"]> = ["conflict", "staged", "unstaged", "untracked"]
const SUBJECTS_KEPT = 20
/** The lines of untracked files are counted up to this size each, and this much in all. */
const MAX_COUNTED = 2 ** 20
const MAX_COUNTED_IN_ALL = 128 * 2 ** 20
const AT_ONCE = 16
const MAX_LISTING = 16 * 2 ** 20
/** Looking inside a submodule would run git there, with settings that have not been made safe. */
const SUBMODULES = "--ignore-submodules=dirty"

const IN_PROGRESS = [
  ["rebase-merge", "rebase"],
  ["rebase-apply", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
] as const

export const totalsOf = (
  files: ReadonlyArray<ChangedFile>,
): Pick<Summary, "entries" | "files" | "added" | "removed"> => ({
  entries: files.length,
  files: new Set(files.map(({ path }) => path)).size,
  added: files.reduce((sum, { added = 0 }) => sum + added, 0),
  removed: files.reduce((sum, { removed = 0 }) => sum + removed, 0),
})

const countsOf = ({ read }: Repository, command: string, ...args: ReadonlyArray<string>) =>
  Effect.flatMap(
    read([command, "-z", "--numstat", "-M", SUBMODULES, ...NO_PROGRAMS, ...args], { upTo: MAX_LISTING }),
    parseCounts,
  )

const withCounts = (file: ChangedFile, counts: ReadonlyMap<string, Counts>): ChangedFile =>
  file.kind ? file : { ...file, ...counts.get(file.path) }

/** Adds each file's stamp, and for an untracked one its size and lines. */
const withDiskFacts = Effect.fnUntraced(function* (root: string, files: ReadonlyArray<ChangedFile>) {
  let budget = MAX_COUNTED_IN_ALL
  const look = async (file: ChangedFile): Promise<ChangedFile> => {
    if (file.area === "staged") return file
    const stats = await statsOf(root, file.path)
    const stamped = { ...file, stamp: stampOf(stats) }
    if (file.area !== "untracked" || file.kind || !stats) return stamped
    const bytes = Number(stats.size)
    const isCounted = bytes <= MAX_COUNTED && (budget -= bytes) > 0
    const start = await startOf(root, file.path, stats, isCounted ? bytes : 8000)
    if (start && isBinary(start)) return { ...stamped, bytes, kind: "binary" }
    const note = stats.isSymbolicLink() ? "symbolic link" : undefined
    return { ...stamped, bytes, note, ...(start && isCounted && { added: countLines(start), removed: 0 }) }
  }
  const batches = yield* Effect.forEach(Arrays.chunksOf(files, AT_ONCE), (batch) =>
    Effect.zipLeft(
      Effect.promise(() => Promise.all(batch.map(look))),
      afterPendingWork,
    ),
  )
  return batches.flat()
})

/** The commit that a submodule has checked out. Reading it runs no program of that repository's. */
export const submoduleHead = ({ ask }: Repository, path: string): Effect.Effect<string | undefined> =>
  ask(`--git-dir=${path}/.git`, "rev-parse", "-q", "--verify", "HEAD")

export const isMovedSubmodule = ({ kind, area, status }: ChangedFile): boolean =>
  kind === "submodule" && area === "unstaged" && status !== "deleted"

/** Git's list does not say where a submodule has moved to. */
const withSubmoduleHeads = Effect.fnUntraced(function* (
  repository: Repository,
  files: ReadonlyArray<ChangedFile>,
) {
  const heads = new Map<ChangedFile, string | undefined>()
  for (const file of files.filter(isMovedSubmodule))
    heads.set(file, yield* submoduleHead(repository, file.path))
  return files.map((file) => (heads.has(file) ? { ...file, after: heads.get(file) } : file))
})

/** The commits of `head` since `from`, which `base` names for people. Undefined if there are none. */
export const commitsSince = Effect.fnUntraced(function* (
  { ask }: Repository,
  base: string,
  from: string,
  head: string,
) {
  const range = `${from}..${head}`
  const count = Number((yield* ask("rev-list", "--count", range, "--")) ?? 0)
  if (count === 0) return undefined
  const log = yield* ask("log", `-${SUBJECTS_KEPT}`, "--format=%s", range, "--")
  return { base, from, count, subjects: (log ?? "").split("\n").map((it) => preview(it, 100)) }
})

export const filesBetween = Effect.fnUntraced(function* (repository: Repository, from: string, to: string) {
  const raw = repository.read(["diff-tree", "-r", "-z", "--raw", "-M", SUBMODULES, from, to], {
    upTo: MAX_LISTING,
  })
  const [{ files, unlisted }, counts] = yield* Effect.all(
    [Effect.flatMap(raw, parseRaw), countsOf(repository, "diff-tree", "-r", from, to)],
    { concurrency: 2 },
  )
  const counted = files.map((file) => withCounts(file, counts))
  return { files: yield* markGenerated(repository, counted), unlisted }
})

/** All that is not committed, in the order of `AREAS`. */
export const uncommittedIn = Effect.fnUntraced(function* (repository: Repository) {
  const { root, read, ask } = repository
  const status = [
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "-uall",
    "--find-renames",
  ]
  const listing = yield* Effect.flatMap(read([...status, SUBMODULES], { upTo: MAX_LISTING }), parseStatus)
  const valueOf = (name: string, none: string): string | undefined =>
    listing.headers.get(name) === none ? undefined : listing.headers.get(name)
  const [head, branch] = [valueOf("branch.oid", "(initial)"), valueOf("branch.head", "(detached)")]
  const [staged, unstaged, gitFolder = ""] = yield* Effect.all(
    [
      countsOf(repository, "diff-index", "--cached", head ?? (yield* emptyTree(repository))),
      // A file with conflicts is compared with our side.
      countsOf(repository, "diff-files", "--ours"),
      ask("rev-parse", "--absolute-git-dir"),
    ],
    { concurrency: 3 },
  )
  const counted = AREAS.flatMap((area) => listing.files.filter((it) => it.area === area)).map((file) =>
    file.area === "untracked" ? file : withCounts(file, file.area === "staged" ? staged : unstaged),
  )
  const files = yield* markGenerated(
    repository,
    yield* withDiskFacts(root, yield* withSubmoduleHeads(repository, counted)),
  )
  const summary: Summary = {
    root,
    title: basename(root),
    branch,
    head,
    doing: IN_PROGRESS.find(([name]) => existsSync(join(gitFolder, name)))?.[1],
    isCommitted: false,
    unlisted: listing.unlisted,
    ...totalsOf(files),
  }
  return { summary, files } satisfies Changes
})

/** The uncommitted changes. A clean checkout gives those of its commits that are not pushed. */
export const changesIn = Effect.fnUntraced(function* (
  repository: Repository,
): Effect.fn.Return<Changes, Refusal> {
  const { summary, files } = yield* uncommittedIn(repository)
  const { head, branch, doing } = summary
  const base = head && (yield* baseOf(repository, branch))
  const from = head && base && (yield* repository.ask("merge-base", head, base.ref))
  const ahead = head && base && from ? yield* commitsSince(repository, base.name, from, head) : undefined
  const canPush =
    head !== undefined && !doing && (yield* isWorthPushing(repository, branch, ahead !== undefined))
  if (!head || !ahead || files.length > 0 || doing) return { summary: { ...summary, ahead, canPush }, files }
  const committed = yield* filesBetween(repository, ahead.from, head)
  const totals = { ...totalsOf(committed.files), unlisted: committed.unlisted }
  return { summary: { ...summary, ...totals, ahead, canPush, isCommitted: true }, files: committed.files }
})
