import type { MessageEntity } from "grammy/types"
import { badRequest } from "./ApiError.ts"
import type { Captioned, Params } from "./Call.ts"
import { type Formatted, parseHtml } from "./Html.ts"
import { linkProblem } from "./Links.ts"

const KINDS = new Set(
  `bold italic underline strikethrough spoiler code pre text_link text_mention blockquote expandable_blockquote
  custom_emoji date_time mention hashtag cashtag bot_command url email phone_number`.split(/\s+/),
)
const REMOVED = /[\r\u2028-\u202e]/g
const CONTROL = /(?![\n\r\x7f-\x9f])\p{Cc}/gu
const BLANK = /^[\s\u180e\u200b-\u200f\u2800\u3164]*$/
const LONE_SURROGATE = /\p{Cs}/u

const endOf = (entity: MessageEntity): number => entity.offset + entity.length
const isCode = ({ type }: MessageEntity): boolean => type === "code" || type === "pre"
const isQuote = ({ type }: MessageEntity): boolean => type.endsWith("blockquote")

const checkEntity = (text: string, entity: MessageEntity): void => {
  if (!KINDS.has(entity.type)) throw badRequest("can't parse MessageEntity: Unsupported type specified")
  for (const field of ["offset", "length"] as const)
    if (!Number.isInteger(entity[field]) || entity[field] < 0)
      throw badRequest(`receive an entity with incorrect ${field} ${entity[field]}`)
  if (endOf(entity) > text.length)
    throw badRequest(
      `entity beginning at UTF-16 offset ${entity.offset} ends after the end of the text at UTF-16 offset ${endOf(entity)}`,
    )
  const splitsPair = (index: number): boolean => (text.codePointAt(index - 1) ?? 0) > 0xffff
  const middle = (index: number): string =>
    `in a middle of a UTF-16 symbol at byte offset ${Buffer.byteLength(text.slice(0, index + 1))}`
  if (splitsPair(entity.offset)) throw badRequest(`entity begins ${middle(entity.offset)}`)
  if (splitsPair(endOf(entity)))
    throw badRequest(`entity beginning at UTF-16 offset ${entity.offset} ends ${middle(endOf(entity))}`)
  if (entity.type !== "text_link") return
  const problem = linkProblem(entity.url)
  if (problem) throw badRequest(`entity URL '${entity.url}' is invalid: ${problem}`)
}

/** Drops and replaces characters as Telegram does, and moves the entities to match. */
const alter = ({ text: raw, entities }: Formatted): Formatted => {
  const removed = Array.from(raw.matchAll(REMOVED), ({ index }) => index)
  const moved = (index: number): number => index - removed.filter((gone) => gone < index).length
  const cleaned = raw.replace(REMOVED, "").replace(CONTROL, " ").trimEnd()
  // Blanks that an entity covers survive at the start, so a code block keeps its first indent.
  const start = entities.reduce(
    (least, { offset }) => Math.min(least, moved(offset)),
    cleaned.length - cleaned.trimStart().length,
  )
  return {
    text: cleaned.slice(start),
    entities: entities
      .map((entity) => ({
        ...entity,
        offset: moved(entity.offset) - start,
        length: Math.min(moved(endOf(entity)), cleaned.length) - moved(entity.offset),
      }))
      .filter(({ length }) => length > 0),
  }
}

/** Code takes no inner styling, quotes do not nest, and only the first hundred entities count. */
const surviving = (entities: ReadonlyArray<MessageEntity>): Array<MessageEntity> => {
  const depth = (entity: MessageEntity): number => (isQuote(entity) ? 0 : isCode(entity) ? 2 : 1)
  let codeEnd = 0
  let quoteEnd = 0
  return entities
    .toSorted((a, b) => a.offset - b.offset || b.length - a.length || depth(a) - depth(b))
    .filter((entity) => {
      if (entity.offset < codeEnd || (isQuote(entity) && entity.offset < quoteEnd)) return false
      if (isCode(entity)) codeEnd = endOf(entity)
      if (isQuote(entity)) quoteEnd = endOf(entity)
      return true
    })
    .slice(0, 100)
}

const format = (raw: string, entities: ReadonlyArray<MessageEntity> = [], mode = ""): Formatted => {
  if (Buffer.byteLength(raw) > 32_768) throw badRequest("text is too long")
  if (LONE_SURROGATE.test(raw)) throw badRequest("text must be encoded in UTF-8")
  if (mode && mode.toLowerCase() !== "html")
    throw badRequest(
      /^markdown(v2)?$/i.test(mode) ? "the stand-in reads only HTML and entities" : "unsupported parse_mode",
    )
  const parsed = mode ? parseHtml(raw) : { text: raw, entities }
  for (const entity of parsed.entities) checkEntity(parsed.text, entity)
  const altered = alter(parsed)
  const kept = surviving(altered.entities)
  const weight = kept.reduce(
    (sum, entity) => sum + 12 + ("url" in entity ? Buffer.byteLength(entity.url) : 0),
    0,
  )
  if (weight > 9500) throw badRequest("ENTITIES_TOO_LONG")
  return { text: altered.text, entities: kept }
}

export const longerThan = (limit: number, text: string): boolean =>
  text.length > limit && Array.from(text).length > limit

export type TextFields = Pick<Params, "text" | "entities" | "caption" | "caption_entities">

/** The `text` and `entities` of the message these parameters make. */
export const textFields = (params: Params): TextFields => {
  if (!params.text) throw badRequest("message text is empty")
  const { text, entities } = format(params.text, params.entities, params.parse_mode)
  if (BLANK.test(text)) throw badRequest("text must be non-empty")
  if (longerThan(4096, text)) throw badRequest("message is too long")
  return entities.length > 0 ? { text, entities } : { text }
}

export const captionFields = (params: Captioned): TextFields => {
  const { text, entities } = format(params.caption ?? "", params.caption_entities, params.parse_mode)
  if (longerThan(1024, text)) throw badRequest("message caption is too long")
  return { ...(text && { caption: text }), ...(entities.length > 0 && { caption_entities: entities }) }
}
