// The hunks of one changed file, or the words that stand for them.
import { isOwnFile } from "@c3/core/outbound/OutgoingFiles"
import { Paths } from "@c3/core/runtime/Paths"
import { isBehindLink } from "@c3/util/Folders"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { join } from "node:path"
import type { ChangedFile, FileDiff } from "../Api.ts"
import { looksMinified } from "./Generated.ts"
import { isBinary, stampOf, startOf, statsOf } from "./OnDisk.ts"
import { NO_PROGRAMS, type Repository } from "./Repository.ts"

const MAX_DIFF = 2 ** 20
/** Git's output arrives in pieces of up to this size, and the piece that passes the limit is dropped. */
const PIECE = 2 ** 16

const PATCH = ["-p", "-U3", "--no-color", ...NO_PROGRAMS]
const TOO_LONG = "Only the first 1 MB of this diff is shown."
const BINARY: FileDiff = { hunks: "", note: "A binary file." }
const FOLDED: FileDiff = { hunks: "", note: "A generated file.", isFolded: true }

/** Its text up to the limit, in whole lines where it has any. */
const bounded = (bytes: Buffer): { readonly text: string; readonly note?: string } => {
  if (bytes.length <= MAX_DIFF) return { text: bytes.toString().replace(/\n$/, "") }
  const lineEnd = bytes.lastIndexOf(10, MAX_DIFF)
  return { text: bytes.toString("utf8", 0, lineEnd > MAX_DIFF / 2 ? lineEnd : MAX_DIFF), note: TOO_LONG }
}

const wholeFile = (bytes: Buffer, sign: "+" | "-"): FileDiff => {
  if (isBinary(bytes)) return BINARY
  if (bytes.length === 0) return { hunks: "", note: "An empty file." }
  const { text, note } = bounded(bytes)
  const lines = text.split("\n")
  const header = sign === "+" ? `@@ -0,0 +1,${lines.length} @@` : `@@ -1,${lines.length} +0,0 @@`
  return { hunks: `${header}\n${sign}${lines.join(`\n${sign}`)}`, note }
}

/** No line of a hunk can start like this, since each begins with a sign or a space. */
const HEADER = /(?<=^|\n)(?:diff --git |\* Unmerged path )[^]*?(?:\n(?=@@ )|$)/g

const withoutHeaders = (patch: Buffer): FileDiff => {
  const { text, note } = bounded(patch)
  const hunks = text.replace(HEADER, "")
  if (hunks !== "") return { hunks, note }
  return /^Binary files /m.test(text) ? BINARY : { hunks, note: "No line has changed." }
}

const submoduleNote = ({ before, after, status }: ChangedFile): string => {
  if (status === "deleted") return "A submodule, which is removed."
  const ends = [
    before && ` from ${before.slice(0, 7)}`,
    after ? ` to ${after.slice(0, 7)}` : " to another commit",
  ]
  return before ? `A submodule, moved${ends.join("")}.` : "A new submodule."
}

const read = Effect.fnUntraced(function* (
  { root, read: git }: Repository,
  { path, oldPath, area, before, after }: ChangedFile,
): Effect.fn.Return<FileDiff, Refusal> {
  const upTo = MAX_DIFF + 2 * PIECE
  if (area === "untracked") {
    const bytes = isBehindLink(root, path)
      ? undefined
      : yield* Effect.promise(async () => startOf(root, path, await statsOf(root, path), upTo))
    return bytes ? wholeFile(bytes, "+") : { hunks: "", note: "It is gone, or cannot be read." }
  }
  if (area === "unstaged" || area === "conflict") {
    const paths = oldPath === undefined ? [path] : [oldPath, path]
    return withoutHeaders(yield* git(["diff-files", "--ours", "-M", ...PATCH], { paths, upTo }))
  }
  // By ids, so that it is the very change that was listed.
  if (before && after) return withoutHeaders(yield* git(["diff", ...PATCH, before, after], { upTo }))
  return wholeFile(yield* git(["cat-file", "blob", after ?? before ?? ""], { upTo }), after ? "+" : "-")
})

/** A generated file stays folded unless `unfold` is set. */
export const diffOfFile = Effect.fnUntraced(function* (
  repository: Repository,
  file: ChangedFile,
  unfold = false,
): Effect.fn.Return<FileDiff, Refusal, Paths> {
  const { root } = repository
  const { path, oldPath = path, kind, stamp } = file
  if (kind === "binary") return BINARY
  if (kind === "submodule") return { hunks: "", note: submoduleNote(file) }
  if (kind === "repository") return { hunks: "", note: "A folder with a git repository of its own." }
  if (kind === "generated" && !unfold) return FOLDED
  for (const name of new Set([path, oldPath]))
    if (yield* isOwnFile(join(root, name), yield* Paths))
      return { hunks: "", note: "One of c3's own files, which are never shown." }
  const diff = yield* read(repository, file)
  if (!unfold && looksMinified(path, diff.hunks)) return { ...FOLDED, note: "A minified file." }
  const isNewer = stamp !== undefined && stamp !== stampOf(yield* Effect.promise(() => statsOf(root, path)))
  return isNewer ? { ...diff, isNewer } : diff
})
