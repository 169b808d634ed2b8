import type { Refusal } from "@c3/util/Refusal"
// Finds conflicts that nobody has resolved, in a worktree or in commits.
import { statOf } from "@c3/util/Trees"
import { Effect } from "effect"
import { join } from "node:path"
import { askGit, git, gitPath, namesIn } from "./Git.ts"

/** A line of `=` alone is no evidence, since it also underlines headings. */
const MARKER = "^(<{7}|>{7}) "
/** A repository's attributes can lengthen the markers. */
const LONG_MARKER = "^(<{7,}|>{7,}) "
/** Keeps a command line short. */
const AT_ONCE = 100

const inBatches = <A>(
  names: ReadonlyArray<string>,
  ask: (batch: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<A>>,
): Effect.Effect<ReadonlyArray<A>> =>
  Effect.map(
    Effect.forEach(
      Array.from({ length: Math.ceil(names.length / AT_ONCE) }, (_, at) => at * AT_ONCE),
      (from) => ask(names.slice(from, from + AT_ONCE)),
    ),
    (answers) => answers.flat(),
  )

/** How many marker lines each file has, in a commit or else in the folder. */
const countMarkers = (cwd: string, names: ReadonlyArray<string>, pattern: string, commit?: string) =>
  inBatches(names, (batch) =>
    Effect.map(
      askGit(
        cwd,
        "--literal-pathspecs",
        "grep",
        "-zcaE",
        pattern,
        ...(commit ? [commit] : []),
        "--",
        ...batch,
      ),
      (output = "") =>
        // oxlint-disable-next-line no-control-regex
        Array.from(output.matchAll(/([^\0]+)\0(\d+)\n?/g), ([, name = "", lines]) => {
          return [name.slice(commit ? commit.length + 1 : 0), Number(lines)] as const
        }),
    ),
  ).pipe(Effect.map((counts) => new Map(counts)))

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
  const touched = namesIn(
    yield* git(
      cwd,
      "diff-tree",
      "-r",
      "-z",
      "--text",
      "--find-renames",
      "--name-only",
      `-G${MARKER}`,
      from,
      to,
    ),
  )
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
