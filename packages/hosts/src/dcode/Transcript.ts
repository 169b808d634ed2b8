// Reads the running turn from the transcript that dcode writes for its hooks.
import { readLines } from "@c3/util/LogReader"
import { Effect, Schema } from "effect"
import { decoder } from "../shared/Decoder.ts"

/** Longer lines are tools' results, or pictures. They are not worth parsing on the event loop. */
const MAX_LINE = 1024 * 1024

const decodeRecord = decoder(
  Schema.parseJson(Schema.Struct({ record_id: Schema.String, role: Schema.String, content: Schema.Unknown })),
)
const isText = Schema.is(Schema.Struct({ type: Schema.Literal("text"), text: Schema.String }))

const textOf = (content: unknown): string =>
  [content]
    .flat()
    .map((block) => (typeof block === "string" ? block : isText(block) ? block.text : ""))
    .join("")

interface Passage {
  readonly key: string
  readonly text: string
  /** A tool's result follows it, so it is not the turn's last word. */
  isBeforeTool: boolean
}

/** Returns the last prompt, and what the agent has said since. `start` is where the turn began, if that is known. */
export const readTurn = Effect.fnUntraced(function* (path: string, start: number | undefined) {
  let prompt = ""
  let passages: Array<Passage> | undefined = start === undefined ? undefined : []
  yield* readLines(path, start ?? 0, (line) =>
    Effect.sync(() => {
      const record = line.length > MAX_LINE ? undefined : decodeRecord(line)
      if (record?.role === "user") [prompt, passages] = [textOf(record.content), []]
      else if (record?.role === "assistant")
        passages?.push({ key: record.record_id, text: textOf(record.content), isBeforeTool: false })
      else if (record?.role !== "system") for (const passage of passages ?? []) passage.isBeforeTool = true
    }),
  )
  return { prompt, passages: passages ?? [] }
})
