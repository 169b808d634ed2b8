// Reads the paths, diffs and text in an ACP tool call.
import { Predicate, Schema } from "effect"
import { decoder, maybe } from "../../shared/Decoder.ts"
import type { ToolCall } from "./Updates.ts"

const Diff = Schema.Struct({
  type: Schema.Literal("diff"),
  path: Schema.String,
  oldText: maybe(Schema.String),
  newText: Schema.String,
})
const decodeDiff = decoder(Diff)

export const diffsIn = ({ content = [] }: ToolCall): ReadonlyArray<typeof Diff.Type> =>
  content.flatMap((it) => decodeDiff(it) ?? [])

const PATH_FIELDS = ["file_path", "filePath", "filepath", "target_file", "target_directory", "path"]

/** The files and folders that a call names. */
export const pathsIn = (call: ToolCall): ReadonlyArray<string> => {
  const input = Predicate.isRecord(call.rawInput) ? call.rawInput : {}
  const named = [
    ...[...(call.locations ?? []), ...diffsIn(call)].map(({ path }) => path),
    ...PATH_FIELDS.map((it) => input[it]),
  ]
  return [...new Set(named.filter(Predicate.isString))]
}

/** One hunk, from the first line that changed to the last. */
export const hunkOf = ({ oldText = "", newText }: typeof Diff.Type): string => {
  const [before = [], after = []] = [oldText, newText].map((it) =>
    it ? it.replace(/\n$/, "").split("\n") : [],
  )
  const shortest = Math.min(before.length, after.length)
  let [head, tail] = [0, 0]
  while (head < shortest && before[head] === after[head]) head++
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++
  const marked = (lines: ReadonlyArray<string>, mark: string): ReadonlyArray<string> =>
    lines.slice(head, lines.length - tail).map((line) => mark + line)
  return [...marked(before, "-"), ...marked(after, "+")].join("\n")
}

const isText = Schema.is(Schema.Struct({ content: Schema.Struct({ text: Schema.String }) }))

/** A piece of a call's content as a person reads it. A kind that c3 does not know is left as it is. */
export const readable = (piece: unknown): unknown => {
  const diff = decodeDiff(piece)
  return isText(piece) ? piece.content.text : diff ? `*** ${diff.path}\n${hunkOf(diff)}` : piece
}
