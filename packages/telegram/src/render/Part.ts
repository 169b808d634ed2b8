import { shorten } from "@c3/util/Text"
import { Array as Arrays, Schema } from "effect"

const range = { offset: Schema.Int, length: Schema.Int }

/** The Bot API's MessageEntity, in the kinds that c3 writes. Ranges count UTF-16 units. */
export const Entity = Schema.Union(
  Schema.Struct({
    type: Schema.Literal("bold", "italic", "strikethrough", "code", "blockquote", "expandable_blockquote"),
    ...range,
  }),
  Schema.Struct({
    type: Schema.Literal("pre"),
    ...range,
    language: Schema.optionalWith(Schema.String, { exact: true }),
  }),
  Schema.Struct({ type: Schema.Literal("text_link"), ...range, url: Schema.String }),
)
export type Entity = typeof Entity.Type

const Button = Schema.Struct({
  text: Schema.String,
  data: Schema.String,
  url: Schema.optionalWith(Schema.String, { exact: true }),
  tone: Schema.optionalWith(Schema.Literal("success", "danger"), { exact: true }),
})
const buttons = Schema.optionalWith(Schema.Array(Schema.Array(Button)), { exact: true })

export const TextPart = Schema.Struct({
  kind: Schema.Literal("text"),
  text: Schema.String,
  entities: Schema.Array(Entity),
  buttons,
})
export type TextPart = typeof TextPart.Type

export const DocumentPart = Schema.Struct({
  kind: Schema.Literal("document"),
  name: Schema.String,
  /** Uploaded as UTF-8. */
  content: Schema.String,
  caption: Schema.String,
  captionEntities: Schema.optionalWith(Schema.Array(Entity), { exact: true }),
  buttons,
})
export type DocumentPart = typeof DocumentPart.Type

const MediaItem = Schema.Struct({
  type: Schema.Literal("photo", "document", "video", "audio", "voice", "animation"),
  source: Schema.Union(Schema.Struct({ path: Schema.String }), Schema.Struct({ url: Schema.String })),
  caption: Schema.String,
  captionEntities: Schema.Array(Entity),
  spoiler: Schema.Boolean,
})
export type MediaItem = typeof MediaItem.Type

/** Two or more items are an album, which can have no buttons. */
const MediaPart = Schema.Struct({
  kind: Schema.Literal("media"),
  items: Schema.NonEmptyArray(MediaItem),
  buttons,
})

const PollPart = Schema.Struct({
  kind: Schema.Literal("poll"),
  question: Schema.String,
  options: Schema.Array(Schema.String),
  anonymous: Schema.Boolean,
  multiple: Schema.Boolean,
  quiz: Schema.optionalWith(
    Schema.Struct({
      correct: Schema.Number,
      explanation: Schema.optionalWith(Schema.String, { exact: true }),
    }),
    { exact: true },
  ),
  openSeconds: Schema.optionalWith(Schema.Number, { exact: true }),
  closed: Schema.optionalWith(Schema.Boolean, { exact: true }),
  buttons,
})
export type PollPart = typeof PollPart.Type

/** One call to Telegram, as the outbox stores it. */
export const Part = Schema.Union(TextPart, DocumentPart, MediaPart, PollPart)
export type Part = typeof Part.Type

const REPEAT_LINE = "(possible repeat)\n"

/** Telegram's limits, less the room that `markAsRepeat` needs. */
export const TEXT_ROOM = 4096 - REPEAT_LINE.length
export const CAPTION_ROOM = 1024 - REPEAT_LINE.length

export const shift = (entities: ReadonlyArray<Entity>, by: number): Array<Entity> =>
  entities.map((entity) => ({ ...entity, offset: entity.offset + by }))

const withRepeatLine = <Captioned extends DocumentPart | MediaItem>(it: Captioned): Captioned => ({
  ...it,
  caption: REPEAT_LINE + it.caption,
  captionEntities: shift(it.captionEntities ?? [], REPEAT_LINE.length),
})

/** Puts a warning line on top. Every rendered part has room for one, apart from a poll with a long question. */
export const markAsRepeat = (part: Part): Part => {
  switch (part.kind) {
    case "text":
      return { ...part, text: REPEAT_LINE + part.text, entities: shift(part.entities, REPEAT_LINE.length) }
    case "document":
      return withRepeatLine(part)
    case "media":
      return { ...part, items: Arrays.modifyNonEmptyHead(part.items, withRepeatLine) }
    case "poll":
      return { ...part, question: shorten(`${REPEAT_LINE.trim()} ${part.question}`, 300) }
  }
}

/** Link targets exist only in entities, so they are listed under the text while there is room. */
const withTargets = (text: string, entities: ReadonlyArray<Entity>, room: number): string =>
  entities.reduce(
    (sofar, entity) =>
      entity.type === "text_link" && !sofar.includes(entity.url) && sofar.length + entity.url.length < room
        ? `${sofar}\n${entity.url}`
        : sofar,
    text,
  )

/** The same words and buttons, for a resend after Telegram has refused the entities. */
export const withoutFormatting = (part: Part): Part => {
  switch (part.kind) {
    case "text":
      return { ...part, text: withTargets(part.text, part.entities, TEXT_ROOM), entities: [] }
    case "document":
      return { ...part, captionEntities: [] }
    case "media":
      return { ...part, items: Arrays.map(part.items, (item) => ({ ...item, captionEntities: [] })) }
    case "poll":
      return part
  }
}
