// The `buttons` argument of `reply`.
import type { Button } from "@c3/core/ports/Content"
import { optional, required } from "@c3/core/runtime/Fields"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect, Schema } from "effect"

const MAX_PER_ROW = 8
const MAX_ROWS = 100
const MAX_DATA_BYTES = 64

const Given = Schema.Struct({
  text: required(Schema.String, "The label"),
  data: optional(Schema.String, `Comes back to you as a message when tapped. Up to ${MAX_DATA_BYTES} bytes`),
  url: optional(Schema.String, "An http(s) address to open instead"),
})

export const ButtonsArgument = optional(
  Schema.Array(Schema.Array(Given)),
  `Rows of up to ${MAX_PER_ROW} buttons. To wait for a choice, use ask`,
)

export const isReserved = (data: string): boolean => /^\s*(perm|ask|c3):/i.test(data)
export const isWebAddress = (url: string): boolean => /^https?:\/\/\S+$/i.test(url) && URL.canParse(url)

/** Every label starts with a mark that no button of c3's has, so no message can pass for a card. */
const agentButton = (
  { text, data, url }: typeof Given.Type,
  getsTaps: boolean,
): Effect.Effect<Button, Refusal> => {
  const label = preview(text.replace(/\p{Bidi_Control}/gu, ""), 100)
  const bad = (why: string): Refusal => refuse(`The button "${preview(label, 30)}" ${why}`)
  if (label === "") return refuse("A button's text is empty. Give it a label.")
  if (!data === !url) return bad("needs either data or url, and not both.")
  if (!data)
    return url && isWebAddress(url)
      ? Effect.succeed({ text: `🔗 ${label}`, data: "", url })
      : bad("needs a url that starts with http:// or https://.")
  if (isReserved(data))
    return bad("has data that starts with perm:, ask: or c3:, which are reserved. Choose other data.")
  if (Buffer.byteLength(data) > MAX_DATA_BYTES)
    return bad(`has over ${MAX_DATA_BYTES} bytes of data. Shorten it.`)
  if (!getsTaps) return bad("would send its tap to the topic's own session, not to this one. Use ask.")
  return Effect.succeed({ text: `💬 ${label}`, data })
}

export const agentButtons = (
  rows: ReadonlyArray<ReadonlyArray<typeof Given.Type>>,
  getsTaps: boolean,
): Effect.Effect<ReadonlyArray<ReadonlyArray<Button>>, Refusal> =>
  rows.length > MAX_ROWS || rows.some((row) => row.length > MAX_PER_ROW)
    ? refuse(`Give at most ${MAX_ROWS} rows of buttons, with at most ${MAX_PER_ROW} in a row.`)
    : Effect.forEach(rows, (row) => Effect.forEach(row, (given) => agentButton(given, getsTaps)))
