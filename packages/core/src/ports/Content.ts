// What c3 says to people, in no channel's terms. Parts of it are stored as JSON, so new fields must be optional.
import { Schema } from "effect"

const optional = <A>(schema: Schema.Schema<A>) => Schema.optionalWith(schema, { exact: true })

/** A run of text. Only the `markdown` style is ever parsed; all others are shown as they are. */
export const Span = Schema.Struct({
  style: Schema.Literal("plain", "bold", "code", "block", "quote", "markdown"),
  text: Schema.String,
  /** Makes a plain or bold span a link. */
  url: optional(Schema.String),
  /** Marks a block as unified hunks of the file with this path. */
  diffOf: optional(Schema.String),
  /** Replaces the text on a channel whose service can read it, as for the content of a secret file. */
  redacted: optional(Schema.String),
})
export type Span = typeof Span.Type

/** The state of a thing, as a message showed it. */
const Shown = Schema.Struct({
  /** Such as `task:6`. */
  subject: Schema.String,
  /** Differs whenever the button would do something else. Up to 12 letters and digits. */
  version: Schema.String,
})
export type Shown = typeof Shown.Type

export const Button = Schema.Struct({
  text: Schema.String,
  /** Comes back in the tap. At most 64 bytes. */
  data: Schema.String,
  /** Opens this address instead of sending `data`. */
  url: optional(Schema.String),
  tone: optional(Schema.Literal("success", "danger")),
  /** What it acts on. `Outbox.retireButtons` removes the button when that changes. */
  shows: optional(Shown),
})
export type Button = typeof Button.Type

export const Media = Schema.Struct({
  kind: Schema.Literal("photo", "file", "video", "audio", "voice", "animation"),
  /**
   * A path from `Uploads.keep`, which is removed once the channel's `send` has returned, or an address that the
   * channel's service fetches. c3 never fetches it.
   */
  source: Schema.Union(Schema.Struct({ path: Schema.String }), Schema.Struct({ url: Schema.String })),
  /** Markdown. */
  caption: optional(Schema.String),
  spoiler: optional(Schema.Boolean),
})
export type Media = typeof Media.Type

const Poll = Schema.Struct({
  question: Schema.String,
  options: Schema.Array(Schema.String),
  anonymous: Schema.Boolean,
  multiple: Schema.Boolean,
  quiz: optional(Schema.Struct({ correct: Schema.Number, explanation: optional(Schema.String) })),
  openSeconds: optional(Schema.Number),
  /** Revising a sent poll to this stops it. */
  closed: optional(Schema.Boolean),
})
export type Poll = typeof Poll.Type

export const Content = Schema.Struct({
  /** They join with nothing between them. With media or a poll there may be none. */
  spans: Schema.Array(Span),
  /** Sent after the text. */
  media: optional(Schema.Array(Media)),
  poll: optional(Poll),
  buttons: optional(Schema.Array(Schema.Array(Button))),
  /**
   * Keep it to one message, so that it can be revised later. If it does not fit, the whole text goes first as
   * a file and the longest span is shortened, with a note that says so.
   */
  single: optional(Schema.Boolean),
  /** Someone approves what it says, so the filter for secrets never takes its text for a diff. */
  isCard: optional(Schema.Boolean),
  /** An operator asked to see it whole, in their private chat. Only c3's own secrets are masked. */
  unmasked: optional(Schema.Boolean),
})
export type Content = typeof Content.Type

export const bold = (text: string): Span => ({ style: "bold", text })
export const code = (text: string): Span => ({ style: "code", text })
export const block = (text: string): Span => ({ style: "block", text })
export const markdown = (text: string): Span => ({ style: "markdown", text })
export const link = (text: string, url: string | undefined): Span =>
  url === undefined ? { style: "plain", text } : { style: "plain", text, url }

export type Piece = Span | string

/** Builds content from spans and plain strings. */
export const say = (...pieces: ReadonlyArray<Piece>): Content => ({
  spans: pieces.map((piece) => (typeof piece === "string" ? { style: "plain", text: piece } : piece)),
})

/** The same content, with these words first. */
export const prefaced = (content: Content, ...pieces: ReadonlyArray<Piece>): Content => ({
  ...content,
  spans: [...say(...pieces).spans, ...content.spans],
})

/** The same content, with these words last. */
export const followedBy = (content: Content, ...pieces: ReadonlyArray<Piece>): Content => ({
  ...content,
  spans: [...content.spans, ...say(...pieces).spans],
})

/** Leaves out the empty rows. */
export const buttonRows = (
  ...rows: ReadonlyArray<ReadonlyArray<Button>>
): ReadonlyArray<ReadonlyArray<Button>> => rows.filter((row) => row.length > 0)

export const plainText = (content: Content): string => content.spans.map((span) => span.text).join("")

export const markdownOf = ({ spans }: Content): string =>
  spans.flatMap(({ style, text }) => (style === "markdown" ? text : [])).join("\n")

/** A post's row in the outbox, which is not its id in the chat. */
export const OutboxId = Schema.Number.pipe(Schema.brand("OutboxId"))
export type OutboxId = typeof OutboxId.Type
