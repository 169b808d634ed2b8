import type { MessageEntity } from "grammy/types"
import { type ApiError, badRequest } from "./ApiError.ts"
import { linkProblem } from "./Links.ts"

export interface Formatted {
  readonly text: string
  readonly entities: ReadonlyArray<MessageEntity>
}

const TAGS = new Map(
  Object.entries({
    bold: "b strong",
    italic: "i em",
    underline: "u ins",
    strikethrough: "s strike del",
    text_link: "a",
    code: "code",
    pre: "pre",
    blockquote: "blockquote",
    spoiler: "tg-spoiler span",
    custom_emoji: "tg-emoji",
    date_time: "tg-time",
  }).flatMap(([type, tags]) => tags.split(" ").map((tag) => [tag, type] as const)),
)
const ESCAPES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"' }

const unescape = (text: string): string =>
  text.replace(/&(?:(lt|gt|amp|quot)|#(\d{1,6}|x[\da-f]{1,5}));/gi, (whole, name?: string, code?: string) =>
    name ? (ESCAPES[name] ?? whole) : String.fromCodePoint(Number(`0${code}`)),
  )

const attribute = (attributes: string, name: string): string | undefined => {
  const found = new RegExp(`\\s${name}(?:\\s*=\\s*(?:"([^"]*)"|'([^']*)'|(\\S+)))?`, "i").exec(attributes)
  return found ? unescape(found[1] ?? found[2] ?? found[3] ?? "") : undefined
}

interface Open {
  readonly tag: string
  readonly attributes: string
  readonly offset: number
  language?: string | undefined
}

const details = ({ tag, attributes, language }: Open, content: string): object | undefined => {
  const type = TAGS.get(tag)
  if (tag === "a") {
    const url = attribute(attributes, "href") ?? content
    return linkProblem(url) ? undefined : { type, url }
  }
  if (tag === "blockquote" && attribute(attributes, "expandable") !== undefined)
    return { type: "expandable_blockquote" }
  if (tag === "tg-emoji") return { type, custom_emoji_id: attribute(attributes, "emoji-id") }
  if (tag === "tg-time") return { type, unix_time: Number(attribute(attributes, "unix")) }
  return language ? { type, language } : { type }
}

/** Telegram's HTML dialect, with its error messages. */
export const parseHtml = (html: string): Formatted => {
  const entities: Array<MessageEntity> = []
  const stack: Array<Open> = []
  let text = ""
  const failure = (reason: string): ApiError => badRequest(`can't parse entities: ${reason}`)
  const pieces = /[^<]+|<(\/?)([^\s>]*)((?:"[^"]*"|'[^']*'|[^>])*)(>?)/g
  for (const piece of html.matchAll(pieces)) {
    const [whole, slash, name, attributes = "", closed] = piece
    if (name === undefined) {
      text += unescape(whole)
      continue
    }
    const tag = name.toLowerCase()
    const at = (): string => `at byte offset ${Buffer.byteLength(html.slice(0, piece.index))}`
    if (!slash) {
      if (!closed && !attributes) throw failure(`Unclosed start tag ${at()}`)
      if (!TAGS.has(tag)) throw failure(`Unsupported start tag "${tag}" ${at()}`)
      if (!closed) throw failure(`Unclosed start tag ${at()}`)
      if (tag === "span" && attribute(attributes, "class") !== "tg-spoiler")
        throw failure(`Tag "span" must have class "tg-spoiler" ${at()}`)
      stack.push({ tag, attributes, offset: text.length })
      continue
    }
    const open = stack.pop()
    if (!open) throw failure(`Unexpected end tag ${at()}`)
    if (!closed) throw failure(`Unclosed end tag ${at()}`)
    if (tag !== open.tag)
      throw failure(`Unmatched end tag ${at()}, expected "</${open.tag}>", found "</${tag}>"`)
    const outer = stack.at(-1)
    if (tag === "code" && outer?.tag === "pre") {
      outer.language = /^language-(.+)/.exec(attribute(open.attributes, "class") ?? "")?.[1]
      continue
    }
    const entity = details(open, text.slice(open.offset))
    if (entity)
      entities.push({ ...entity, offset: open.offset, length: text.length - open.offset } as MessageEntity)
  }
  const unclosed = stack.pop()
  if (unclosed) throw failure(`Can't find end tag corresponding to start tag "${unclosed.tag}"`)
  return { text, entities }
}
