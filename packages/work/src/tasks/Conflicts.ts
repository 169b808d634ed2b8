// Finds unresolved conflicts, in a worktree or in commits.
import type { Refusal } from "@c3/util/Refusal"
import { statOf } from "@c3/util/Trees"
import { Array as Arrays, Effect } from "effect"
import { join } from "node:path"
import { askGit, git, gitPath, namesIn } from "./Git.ts"

/** A line of `=` alone does not count, since it also underlines headings. */
const MARKER = "^(<{7}|>{7}) "
/** A repository's attributes can lengthen the markers. */
const LONG_MARKER = "^(<{7,}|>{7,}) "
/** Keeps a command line short. */
const AT_ONCE = 100

/** How many marker lines each file has, in a commit or else in the folder. */
const countMarkers = Effect.fnUntraced(function* (
  cwd: string,
  names: ReadonlyArray<string>,
  pattern: string,
  commit?: string,
) {
  const counts = new Map<string, number>()
  const grep = ["--literal-pathspecs", "grep", "-zcaE", pattern, ...(commit ? [commit] : []), "--"]
  for (const batch of Arrays.chunksOf(names, AT_ONCE)) {
    const output = (yield* askGit(cwd, ...grep, ...batch)) ?? ""
    // oxlint-disable-next-line no-control-regex
    for (const [, name = "", lines] of output.matchAll(/([^\0]+)\0(\d+)\n?/g))
      counts.set(name.slice(commit ? commit.length + 1 : 0), Number(lines))
  }
  return counts
})

const modifiedAt = (path: string): Effect.Effect<number | undefined> =>
  Effect.promise(() => statOf(path).then((stats) => stats?.mtimeMs))

/**
 * A sandboxed agent cannot run `git add`, so a file also counts as resolved once it has been edited and has no
 * marker. A conflict in a binary or a deleted file never had one, which is why the edit matters.
 */
export const unresolvedIn = Effect.fnUntraced(function* (path: string) {
  const entries = namesIn(yield* git(path, "ls-files", "-z", "--unmerged"))
  const unmerged = [...new Set(entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)))]
  if (unmerged.length === 0) return []
  const marked = yield* countMarkers(path, unmerged, LONG_MARKER)
  const before = yield* countMarkers(path, unmerged, LONG_MARKER, "HEAD")
  const mergedAt = (yield* modifiedAt(yield* gitPath(path, "MERGE_MSG"))) ?? 0
  return yield* Effect.filter(unmerged, (name) =>
    (marked.get(name) ?? 0) > (before.get(name) ?? 0)
      ? Effect.succeed(true)
      : Effect.map(modifiedAt(join(path, name)), (at = Infinity) => at <= mergedAt),
  )
})

/** The files that have more marker lines in `to` than in `from`. */
export const markersAdded = Effect.fnUntraced(function* (cwd: string, from: string, to: string) {
  const diff = ["diff-tree", "-r", "-z", "--text", "--find-renames", "--name-only", `-G${MARKER}`]
  const touched = namesIn(yield* git(cwd, ...diff, from, to))
  const before = yield* countMarkers(cwd, touched, MARKER, from)
  const after = yield* countMarkers(cwd, touched, MARKER, to)
  return touched.filter((name) => (after.get(name) ?? 0) > (before.get(name) ?? 0))
})

/** Whether a commit on the way from `from` to `to` adds or removes a marker line. */
export const markersInHistory = (cwd: string, from: string, to: string): Effect.Effect<boolean, Refusal> =>
  Effect.map(
    git(cwd, "log", "-1", "-m", "--no-patch", "--text", "--format=%H", `-G${MARKER}`, `${from}..${to}`),
    Boolean,
  )
