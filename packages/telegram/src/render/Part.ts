// A part is one call to Telegram. The outbox stores it as JSON, so a new field must be optional.
import type { Content, Media, Poll } from "@c3/core/ports/Content"
import { shorten } from "@c3/util/Text"
import { Array as Arrays } from "effect"

/** The kinds of the Bot API's MessageEntity that c3 writes. */
export type Mark =
  | { readonly type: "bold" | "italic" | "strikethrough" | "code" | "blockquote" | "expandable_blockquote" }
  | { readonly type: "pre"; readonly language?: string }
  | { readonly type: "text_link"; readonly url: string }

/** Ranges count UTF-16 units. */
export type Entity = Mark & { readonly offset: number; readonly length: number }

export interface TextPart {
  readonly kind: "text"
  readonly text: string
  readonly entities: ReadonlyArray<Entity>
}

export interface Captioned {
  readonly caption: string
  readonly captionEntities?: ReadonlyArray<Entity>
}

export interface DocumentPart extends Captioned {
  readonly kind: "document"
  readonly name: string
  /** Uploaded as UTF-8. */
  readonly content: string
}

export interface MediaItem extends Captioned {
  readonly type: "photo" | "document" | "video" | "audio" | "voice" | "animation"
  readonly source: Media["source"]
  readonly spoiler: boolean
}

/** Two or more items are an album, which can have no buttons. */
type MediaPart = { readonly kind: "media"; readonly items: Arrays.NonEmptyReadonlyArray<MediaItem> }
type PollPart = Poll & { readonly kind: "poll" }

export type Part = (TextPart | DocumentPart | MediaPart | PollPart) & Pick<Content, "buttons">

const REPEAT_LINE = "(possible repeat)\n"

/** Telegram's limits, less the room that `markAsRepeat` needs. */
export const TEXT_ROOM = 4096 - REPEAT_LINE.length
export const CAPTION_ROOM = 1024 - REPEAT_LINE.length

export const shift = (entities: ReadonlyArray<Entity>, by: number): Array<Entity> =>
  entities.map((entity) => ({ ...entity, offset: entity.offset + by }))

const withRepeatLine = <A extends Captioned>(it: A): A => ({
  ...it,
  caption: REPEAT_LINE + it.caption,
  captionEntities: shift(it.captionEntities ?? [], REPEAT_LINE.length),
})

/** Puts a warning line on top. Every rendered part has room for one, apart from a poll with a long question. */
export const markAsRepeat = (part: Part): Part => {
  if (part.kind === "document") return withRepeatLine(part)
  if (part.kind === "media") return { ...part, items: Arrays.modifyNonEmptyHead(part.items, withRepeatLine) }
  return part.kind === "poll"
    ? { ...part, question: shorten(`${REPEAT_LINE.trim()} ${part.question}`, 300) }
    : { ...part, text: REPEAT_LINE + part.text, entities: shift(part.entities, REPEAT_LINE.length) }
}

/** Link targets exist only in entities, so they are listed under the text while there is room. */
const withTargets = ({ text, entities }: TextPart): string => {
  for (const it of entities)
    if (it.type === "text_link" && !text.includes(it.url) && text.length + it.url.length < TEXT_ROOM)
      text += `\n${it.url}`
  return text
}

/** The same words and buttons, for a resend after Telegram has refused the entities. */
export const withoutFormatting = (part: Part): Part => {
  if (part.kind === "text") return { ...part, text: withTargets(part), entities: [] }
  if (part.kind === "document") return { ...part, captionEntities: [] }
  if (part.kind === "poll") return part
  return { ...part, items: Arrays.map(part.items, (item) => ({ ...item, captionEntities: [] })) }
}
