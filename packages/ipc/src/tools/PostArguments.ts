// The buttons, media and polls that an agent may post: their arguments and checks.
import type { Button, Media, Poll } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { FileApproval } from "@c3/core/prompts/FileApproval"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import type { ToolContext } from "@c3/core/runtime/Tools"
import { type Refusal, refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect, Schema } from "effect"

const MAX_PER_ROW = 8
const MAX_ROWS = 100
const MAX_DATA_BYTES = 64

const GivenButton = Schema.Struct({
  text: required(Schema.String, "The label"),
  data: optional(Schema.String, `Comes back to you as a message when tapped. Up to ${MAX_DATA_BYTES} bytes`),
  url: optional(Schema.String, "An http(s) address to open instead"),
})

export const ButtonsArgument = optional(
  Schema.Array(Schema.Array(GivenButton)),
  `Rows of up to ${MAX_PER_ROW} buttons. To wait for a choice, use ask`,
)

export const isReserved = (data: string): boolean => /^\s*(perm|ask|c3):/i.test(data)
const isWebAddress = (url: string): boolean => /^https?:\/\/\S+$/i.test(url) && URL.canParse(url)

/** Every label starts with a mark that no button of c3's has, so no message can pass for a card. */
const agentButton = (
  { text, data, url }: typeof GivenButton.Type,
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
  rows: ReadonlyArray<ReadonlyArray<typeof GivenButton.Type>>,
  getsTaps: boolean,
): Effect.Effect<ReadonlyArray<ReadonlyArray<Button>>, Refusal> =>
  rows.length > MAX_ROWS || rows.some((row) => row.length > MAX_PER_ROW)
    ? refuse(`Give at most ${MAX_ROWS} rows of buttons, with at most ${MAX_PER_ROW} in a row.`)
    : Effect.forEach(rows, (row) => Effect.forEach(row, (given) => agentButton(given, getsTaps)))

const MAX_ITEMS = 20
const MAX_CAPTION = 1024

const MediaItem = Schema.Struct({
  kind: required(
    Schema.Literal("photo", "file", "video", "audio", "voice", "animation"),
    "A photo is compressed; a file is sent as it is",
  ),
  path: optional(Schema.String, "A local file of up to 50 MB"),
  url: optional(Schema.String, "A public address for the chat service to fetch, instead of path"),
  caption: optional(Schema.String, `Markdown, up to ${MAX_CAPTION} characters`),
  spoiler: optional(Schema.Boolean, "Blur a photo, video or animation until it is tapped"),
})
type MediaItem = typeof MediaItem.Type

export const MediaArgument = optional(
  Schema.Array(MediaItem),
  "Sent after the text; neighbours form albums. A dotfile, a file with a key in it, or one outside your directory and the temp directory, waits for the user's tap",
)

const problemWith = ({ kind, path, url, caption = "", spoiler }: MediaItem): string | undefined => {
  if (!path === !url) return "Each media item needs either path or url, and not both."
  if (caption.length > 2 * MAX_CAPTION || Array.from(caption).length > MAX_CAPTION)
    return `A caption has ${MAX_CAPTION} characters at most. Put the rest in text.`
  if (spoiler && !["photo", "video", "animation"].includes(kind))
    return "Only a photo, a video or an animation can be a spoiler."
  if (url && !isWebAddress(url))
    return "A media url must start with http:// or https://. For a local file, give path."
  return undefined
}

/** Checks every item, asks an operator where the rules say so, and only then copies the files for the outbox. */
export const keepMedia = Effect.fnUntraced(function* (
  items: ReadonlyArray<MediaItem>,
  route: RouteId,
  { session, key }: ToolContext,
) {
  if (items.length > MAX_ITEMS)
    return yield* refuse(`Send ${MAX_ITEMS} media items at most, or make an archive.`)
  const problem = items.map(problemWith).find(Boolean)
  if (problem) return yield* refuse(problem)
  const { check, confirm, keep } = yield* FileApproval
  const files = yield* Effect.forEach(items, ({ path }) =>
    path ? check(path, route, session.info) : Effect.succeed(undefined),
  )
  const local = files.filter((file) => file !== undefined)
  yield* confirm(local, route, session.info, key)
  const media: Array<Media> = []
  for (const [index, { kind, url = "", caption = "", spoiler = false }] of items.entries()) {
    const file = files[index]
    media.push({ kind, caption, spoiler, source: file ? yield* keep(file, route) : { url } })
  }
  return media
})

const MAX_OPEN_SECONDS = 2_628_000

export const PollArguments = Schema.Struct({
  question: required(Schema.String, "Plain text, up to 300 characters"),
  options: required(Schema.Array(Schema.String), "2 to 10, of up to 100 characters each"),
  anonymous: optional(Schema.Boolean, "Hide who voted. Default true"),
  multiple: optional(Schema.Boolean, "Allow several answers"),
  type: optional(Schema.Literal("regular", "quiz"), "Default regular"),
  correct_option: optional(Integer, "For a quiz: the right option, counted from 0"),
  explanation: optional(Schema.String, "For a quiz: up to 200 characters, shown after a wrong answer"),
  open_period: optional(Integer, "Seconds until it closes by itself"),
  close_date: optional(Integer, "When it closes, in Unix seconds, instead of open_period"),
})

const fits = (text: string, most: number): boolean => text.trim() !== "" && Array.from(text).length <= most

/** The poll, or what is wrong with the arguments. */
export const toPoll = (input: typeof PollArguments.Type, now: number): Poll | string => {
  const { question, options, anonymous = true, multiple = false, explanation } = input
  const correct = input.correct_option
  if (!fits(question, 300)) return "question needs 1 to 300 characters."
  if (options.length < 2 || options.length > 10) return "Give 2 to 10 options."
  if (!options.every((option) => fits(option, 100))) return "Each option needs 1 to 100 characters."
  if (input.open_period !== undefined && input.close_date !== undefined)
    return "Give open_period or close_date, not both."
  // A date could have passed by the time the outbox sends the poll.
  const openSeconds =
    input.close_date === undefined ? input.open_period : input.close_date - Math.floor(now / 1000)
  if (openSeconds !== undefined && (openSeconds < 5 || openSeconds > MAX_OPEN_SECONDS))
    return "A poll stays open for 5 seconds to 30 days. Fix open_period or close_date."
  const poll = { question, options, anonymous, multiple, ...(openSeconds && { openSeconds }) }
  if (input.type !== "quiz")
    return correct === undefined && !explanation ? poll : 'correct_option and explanation need type "quiz".'
  if (correct === undefined || options[correct] === undefined)
    return `A quiz needs correct_option, from 0 to ${options.length - 1}.`
  if (explanation && (!fits(explanation, 200) || explanation.split("\n").length > 3))
    return "explanation has at most 200 characters, on at most 3 lines."
  return { ...poll, quiz: { correct, ...(explanation && { explanation }) } }
}
