// Reads git's lists of changed files. They can be huge, so each stops at a limit and lets others run on the way.
import { afterPendingWork } from "@c3/util/EventLoop"
import { Effect } from "effect"
import type { ChangedFile } from "../Api.ts"
import { fieldsIn, nameFrom } from "./Names.ts"

export const MAX_LISTED = 10_000
const PER_TURN = 2000
const SUBMODULE = "160000"
const EXECUTABLE = "100755"
const LINK = "120000"

type Fields = ReturnType<typeof fieldsIn>
const nextName = (fields: Fields): string => nameFrom(fields.next().value ?? Buffer.alloc(0))

/** Calls `visit` for each record, which may take further fields itself. */
const eachRecord = Effect.fnUntraced(function* (
  output: Buffer,
  visit: (first: Buffer, rest: Fields) => void,
) {
  const fields = fieldsIn(output)
  let seen = 0
  for (const field of fields) {
    visit(field, fields)
    if (++seen % PER_TURN === 0) yield* afterPendingWork
  }
})

/** The first `count` words of a record, and the path that follows them. */
const wordsAndPath = (record: Buffer, count: number): readonly [ReadonlyArray<string>, string] => {
  let at = 0
  for (let word = 0; word < count; word++) at = record.indexOf(" ", at) + 1
  return [record.toString("latin1", 0, at - 1).split(" "), nameFrom(record.subarray(at))]
}

const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", C: "added", D: "deleted", R: "renamed" }

const modeNote = (from: string, to: string): string | undefined => {
  if (from === to || /^0+$/.test(to)) return undefined
  if (to === LINK) return "symbolic link"
  if (to === EXECUTABLE) return "now executable"
  return from === EXECUTABLE ? "no longer executable" : from === LINK ? "no longer a link" : undefined
}

const idOf = (id: string | undefined): string | undefined => (id && /[^0]/.test(id) ? id : undefined)

/** `sides` are the old and new mode, and then the old and new id. */
const changed = (
  area: ChangedFile["area"],
  letter: string,
  [from = "", to = "", before, after]: ReadonlyArray<string | undefined>,
  path: string,
  oldPath: string | undefined,
): ChangedFile => ({
  path,
  oldPath: letter === "R" ? oldPath : undefined,
  area,
  status: STATUSES[letter] ?? "modified",
  kind: from === SUBMODULE || to === SUBMODULE ? "submodule" : undefined,
  note: modeNote(from, to),
  before: letter === "A" || letter === "C" ? undefined : idOf(before),
  after: idOf(after),
})

/** Reads `git status --porcelain=v2 -z --branch`. */
export const parseStatus = Effect.fnUntraced(function* (output: Buffer) {
  const headers = new Map<string, string>()
  const files: Array<ChangedFile> = []
  let unlisted = 0
  yield* eachRecord(output, (record, rest) => {
    const type = String.fromCharCode(record[0] ?? 0)
    const oldPath = type === "2" ? nextName(rest) : undefined
    if (type === "#") {
      const [[, name = ""], value] = wordsAndPath(record, 2)
      headers.set(name, value)
    } else if (files.length >= MAX_LISTED) unlisted++
    else if (type === "?") {
      const [, path] = wordsAndPath(record, 1)
      files.push({
        path,
        area: "untracked",
        status: "added",
        kind: path.endsWith("/") ? "repository" : undefined,
      })
    } else if (type === "u")
      files.push({ path: wordsAndPath(record, 10)[1], area: "conflict", status: "modified" })
    else {
      const [words, path] = wordsAndPath(record, type === "2" ? 9 : 8)
      const [, [staged = ".", unstaged = "."] = "", , inHead, inIndex, onDisk, headId, indexId] = words
      if (staged !== ".")
        files.push(changed("staged", staged, [inHead, inIndex, headId, indexId], path, oldPath))
      if (unstaged !== ".")
        files.push(changed("unstaged", unstaged, [inIndex, onDisk, indexId], path, oldPath))
    }
  })
  return { headers, files, unlisted }
})

/** Reads `git diff-tree -r -z --raw`. */
export const parseRaw = Effect.fnUntraced(function* (output: Buffer) {
  const files: Array<ChangedFile> = []
  let unlisted = 0
  yield* eachRecord(output, (record, rest) => {
    const sides = record.toString("latin1", 1).split(" ")
    const letter = sides[4]?.[0] ?? "M"
    const oldPath = letter === "R" || letter === "C" ? nextName(rest) : undefined
    const path = nextName(rest)
    if (files.length >= MAX_LISTED) unlisted++
    else files.push(changed("committed", letter, sides, path, oldPath))
  })
  return { files, unlisted }
})

export type Counts = Pick<ChangedFile, "added" | "removed"> | { readonly kind: "binary" }

/** Reads `--numstat -z`, by each file's new path. */
export const parseCounts = Effect.fnUntraced(function* (output: Buffer) {
  const counts = new Map<string, Counts>()
  yield* eachRecord(output, (record, rest) => {
    const [added = "", removed = ""] = record.toString("latin1", 0, 30).split("\t")
    const named = nameFrom(record.subarray(added.length + removed.length + 2))
    // A rename has no path of its own, and is followed by the old one and the new one.
    const path = named === "" ? (nextName(rest), nextName(rest)) : named
    if (counts.size < 2 * MAX_LISTED)
      counts.set(
        path,
        added === "-" ? { kind: "binary" } : { added: Number(added), removed: Number(removed) },
      )
  })
  return counts
})
