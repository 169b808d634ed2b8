// Reads a model's Markdown as it was meant. Every channel, and speech, shows the tokens that this returns.
import type { MarkedToken, Token, Tokens } from "marked"
import { withCorrectFences } from "./Fences.ts"
import { BoundedLexer } from "./Lexer.ts"
import { withoutMarkers } from "./Markers.ts"

/** A longer text is not parsed. */
export const MAX_MARKDOWN = 40_000

const WORK_PER_LINE = 100

/** With no extensions installed, marked makes only its own kinds of token. */
export const known = (tokens: ReadonlyArray<Token>): ReadonlyArray<MarkedToken> =>
  tokens as ReadonlyArray<MarkedToken>

const writtenNumber = (item: Tokens.ListItem | undefined): number => Number.parseInt(item?.raw ?? "")

/** The number that an item was given, since `2.` and `5.` may answer those questions. Repeats count up. */
export const itemNumber = ({ items, start }: Tokens.List, index: number): number =>
  writtenNumber(items[0]) === writtenNumber(items[1]) ? Number(start) + index : writtenNumber(items[index])

/** In a cell, `<br>` is the only way to break a line. */
const withBreaks = (tokens: ReadonlyArray<Token>): Array<Token> =>
  known(tokens).flatMap((token): Array<Token> => {
    if (token.type !== "text") return [token]
    const lines = token.text.split(/<br ?\/?>/i).map((text) => ({ ...token, raw: text, text }))
    return lines.flatMap((line, index) => (index === 0 ? [line] : [{ type: "br", raw: "<br>" }, line]))
  })

const childrenOf = (token: MarkedToken): ReadonlyArray<Token> =>
  token.type === "list"
    ? token.items
    : token.type === "table"
      ? [token.header, ...token.rows].flat().flatMap((cell) => cell.tokens)
      : (("tokens" in token ? token.tokens : undefined) ?? [])

/** Every token, outer before inner. */
export function* allTokens(tokens: ReadonlyArray<Token>): Generator<MarkedToken> {
  for (const token of known(tokens)) {
    yield token
    yield* allTokens(childrenOf(token))
  }
}

const bulletOf = (token: Token | undefined): string =>
  token?.type === "list" ? token.raw.trim().charAt(0) : ""

/** Lines of `-` next to lines of `+` are a diff, or cons and pros. Bullets would make them all alike. */
const isSigned = (tokens: ReadonlyArray<Token>, index: number): boolean =>
  [index - 1, index + 1].some((near) =>
    ["+-", "-+"].includes(bulletOf(tokens[index]) + bulletOf(tokens[near])),
  )

const lex = (source: string): ReadonlyArray<Token> => {
  const lexer = new BoundedLexer()
  lexer.spend(source.split("\n").length * WORK_PER_LINE)
  const tokens = lexer.lex(withCorrectFences(source))
  const targets = new Set<string>()
  for (const token of allTokens(tokens))
    if (token.type === "link" || token.type === "image") {
      // One long definition can be referred to many times.
      lexer.spend(token.href.length + (token.title?.length ?? 0))
      targets.add(token.href)
    } else if (token.type === "table") {
      // A narrow screen repeats the header in each row.
      lexer.spend(token.rows.length * token.header.reduce((sum, cell) => sum + cell.text.length, 0))
      for (const cell of [token.header, ...token.rows].flat()) cell.tokens = withBreaks(cell.tokens)
    }

  const corrected = (blocks: ReadonlyArray<Token>): Array<Token> =>
    known(blocks).flatMap((token, index): Array<Token> => {
      const text = token.raw.trimEnd()
      if (token.type === "def")
        return targets.has(token.href) ? [] : [{ type: "html", block: true, pre: false, raw: text, text }]
      if (token.type === "table" && token.header.length === 0) return [{ type: "code", raw: text, text }]
      if (token.type === "blockquote") return [{ ...token, tokens: corrected(token.tokens) }]
      if (token.type !== "list") return [token]
      if (!isSigned(blocks, index))
        return [{ ...token, items: token.items.map((item) => ({ ...item, tokens: corrected(item.tokens) })) }]
      if (isSigned(blocks, index - 1)) return []
      let lines = ""
      for (let next = index; isSigned(blocks, next); next++) lines += `${blocks[next]?.raw.trimEnd()}\n`
      return [{ type: "paragraph", raw: lines, text: lines, tokens: lexer.inlineTokens(lines.trimEnd()) }]
    })
  return corrected(tokens)
}

/**
 * Undefined for a text that is too long or too intricate to read quickly; show `withoutMarkers` of it instead.
 * An `html` token is text, to be shown as written.
 */
export const readMarkdown = (source: string): ReadonlyArray<MarkedToken> | undefined => {
  if (source.length > MAX_MARKDOWN) return undefined
  try {
    return known(
      lex(
        withoutMarkers(source)
          .replace(/^\uFEFF/, "")
          .replace(/\r\n?/g, "\n"),
      ),
    )
  } catch {
    return undefined
  }
}
