// Turns Markdown into the words that are read aloud.
import { withoutMarkers } from "@c3/util/markdown/Markers"
import { itemNumber, known, MAX_MARKDOWN, readMarkdown } from "@c3/util/markdown/Read"
import { decodeHTMLStrict } from "entities/decode"
import type { MarkedToken, Token, Tokens } from "marked"

/** About ten minutes of speech. */
const MAX_SPOKEN = 10_000
const THE_REST = "The rest is in the text."
/** Placeholders for code and links, which are mentioned only if there is something else to say. */
const CODE = "\uE000"
const LINK = "\uE001"

const EMOJI =
  /\p{Extended_Pictographic}|\p{Emoji_Modifier}|\p{Regional_Indicator}|\uFE0F|\u20E3|[\u2500-\u259F]/gu

const sentence = (text: string): string => {
  const words = text.replace(EMOJI, "").trim()
  return words === "" ? "" : /[\p{L}\p{M}\p{N}\uE000\uE001)%]$/u.test(words) ? `${words}.\n` : `${words}\n`
}

/** A comparison such as `a < b` keeps its sign. */
const withoutTags = (text: string): string =>
  text
    .replace(/<\/?(?:b|i|u|s|p|br|div|em|strong|code|kbd|details|summary)\s?\/?>/gi, " ")
    .replace(/<(\/?\p{L}[^<>\n]{0,80})>/gu, " $1 ")

const wordsOf = (tokens: ReadonlyArray<Token>): string => known(tokens).map(spoken).join("")

const spokenItem = (list: Tokens.List, index: number): string => {
  const parts = known(list.items[index]?.tokens ?? []).map((part) => sentence(spoken(part)))
  return (list.ordered ? `${itemNumber(list, index)}. ` : "") + parts.join("")
}

const spokenRow = (cells: ReadonlyArray<Tokens.TableCell>): string =>
  sentence(cells.flatMap(({ tokens }) => wordsOf(tokens) || []).join(", "))

const spoken = (token: MarkedToken): string => {
  if (token.type === "code") return sentence(CODE)
  if (token.type === "codespan" || token.type === "escape") return token.text
  if (token.type === "br") return "\n"
  if (token.type === "html") return sentence(withoutTags(token.text))
  if (token.type === "heading" || token.type === "paragraph") return sentence(wordsOf(token.tokens))
  if (token.type === "list") return token.items.map((_, index) => spokenItem(token, index)).join("")
  if (token.type === "table") return [token.header, ...token.rows].map(spokenRow).join("")
  if ("tokens" in token && token.tokens) return wordsOf(token.tokens)
  return token.type === "text" ? decodeHTMLStrict(withoutTags(token.text)) : ""
}

const flatten = (markdown: string): string => {
  const tokens = readMarkdown(markdown)
  return tokens ? wordsOf(tokens) : withoutMarkers(markdown).replace(/[*_~`#>|]+/g, " ")
}

const lastEnd = (text: string, boundary: RegExp): number | undefined => {
  const match = [...text.matchAll(boundary)].at(-1)
  return match && match.index + match[0].length
}

/** Pieces of at most `limit` UTF-16 units, cut after a sentence, or else at a space. */
export const splitSpeech = (text: string, limit: number): ReadonlyArray<string> => {
  const pieces: Array<string> = []
  for (let rest = text.trim(); rest !== "";) {
    const head = rest.slice(0, limit).replace(/[\uD800-\uDBFF]$/, "") || rest.slice(0, 2)
    const end =
      rest.length <= limit
        ? limit
        : (lastEnd(head, /[.!?…]\s|[。！？।؟\n]/g) ?? lastEnd(head, /\s/g) ?? head.length)
    pieces.push(rest.slice(0, end).trim())
    rest = rest.slice(end).trim()
  }
  return pieces
}

/** Markdown as it would be read aloud. Undefined when it holds only code, addresses and symbols. */
export const speakable = (markdown: string): string | undefined => {
  const words = flatten(markdown.slice(0, MAX_MARKDOWN))
    .replace(/\b(?:https?:\/\/|www\.)\S*[^\s.,;:!?)]/gi, LINK)
    .replace(EMOJI, "")
  if (!/[\p{L}\p{N}]/u.test(words)) return undefined
  const text = words
    .replaceAll(CODE, "Code block")
    .replaceAll(LINK, "a link")
    // Both system voices take what is in double brackets as a command.
    .replace(/\[{2,}|\]{2,}|(?!\n)[\p{Cc}\s]/gu, " ")
    .replace(/ +/g, " ")
    .replace(/ (?=[.,](?:\s|$))/g, "")
    .replace(/ ?\n[\n ]*/g, "\n")
    .trim()
  return text.length > MAX_SPOKEN || markdown.length > MAX_MARKDOWN
    ? `${splitSpeech(text, MAX_SPOKEN)[0]}\n${THE_REST}`
    : text
}
