// Works out what a call of Edit, MultiEdit or Write would do to its file.
import type { FileChange } from "@c3/core/ports/Prompt"
import { isInside } from "@c3/util/Containment"
import { hunksBetween } from "@c3/util/Diffs"
import { Schema } from "effect"
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs"
import { isAbsolute, resolve } from "node:path"
import { decoder } from "../../shared/Decoder.ts"
import { changeAt } from "../../shared/EditedFile.ts"

/** The file is read and compared on the event loop. */
const MAX_BYTES = 256 * 1024
const MAX_EDITS = 50

const Replacement = Schema.Struct({
  old_string: Schema.String,
  new_string: Schema.String,
  replace_all: Schema.optional(Schema.Boolean),
})
type Replacement = typeof Replacement.Type

/** A field that c3 does not know could change what the call does. */
const exactly = <A, I>(schema: Schema.Schema<A, I>) => decoder(schema, { onExcessProperty: "error" })
const file = { file_path: Schema.String }
const decodeEdit = exactly(Schema.Struct({ ...file, ...Replacement.fields }))
const decodeMultiEdit = exactly(
  Schema.Struct({ ...file, edits: Schema.Array(Replacement).pipe(Schema.maxItems(MAX_EDITS)) }),
)
const decodeWrite = exactly(Schema.Struct({ ...file, content: Schema.String }))

/** A file outside the folder is not read, so that a card cannot quote what the model has not seen there. */
const readInside = (folder: string, path: string): string | undefined => {
  try {
    const stats = statSync(path)
    if (!stats.isFile() || stats.size > MAX_BYTES) return undefined
    if (!isAbsolute(folder) || !isInside(realpathSync(folder), realpathSync(path))) return undefined
    const text = readFileSync(path, "utf8")
    return text.includes("\0") ? undefined : text
  } catch {
    return undefined
  }
}

/** Undefined where the text does not say what the host will do, or would grow too long to compare. */
const replaced = (text: string | undefined, edit: Replacement): string | undefined => {
  if (text === undefined) return undefined
  if (edit.old_string === "") return text === "" ? edit.new_string : undefined
  const parts = text.split(edit.old_string)
  const isPlain = parts.length === 2 || (parts.length > 2 && edit.replace_all === true)
  return isPlain && (parts.length - 1) * edit.new_string.length <= MAX_BYTES
    ? parts.join(edit.new_string)
    : undefined
}

/** Without the file, the numbers of the lines are not known. */
const unplaced = ({ old_string: before, new_string: after }: Replacement): string =>
  hunksBetween(before && `${before}\n`, after && `${after}\n`).replace(/^@@ .*/gm, "@@")

/** Undefined for any other call, and where the change is not all that the call does. */
export const changesOf = (
  tool: string,
  input: unknown,
  folder: string,
): ReadonlyArray<FileChange> | undefined => {
  const call =
    tool === "Write"
      ? decodeWrite(input)
      : tool === "Edit"
        ? decodeEdit(input)
        : tool === "MultiEdit"
          ? decodeMultiEdit(input)
          : undefined
  // The host expands `~`, and starts a relative path where its shell last was.
  if (!call || !isAbsolute(call.file_path)) return undefined
  const whole = resolve(call.file_path)
  const isNew = !existsSync(whole)
  const before = isNew ? "" : readInside(folder, whole)
  const change = (diff: string, note: string | undefined): ReadonlyArray<FileChange> | undefined =>
    diff || note ? [changeAt(folder, whole, diff, note)] : undefined

  if ("content" in call) {
    const note = isNew ? "new file" : before === undefined ? "replaces the whole file" : undefined
    return change(hunksBetween(before ?? "", call.content), note)
  }
  const edits = "edits" in call ? call.edits : [call]
  const after = edits.reduce(replaced, before)
  const scope = edits.some((it) => it.replace_all) ? "every occurrence" : undefined
  return before === undefined || after === undefined
    ? change(edits.map(unplaced).join("\n"), scope)
    : change(hunksBetween(before, after), isNew ? "new file" : scope)
}
