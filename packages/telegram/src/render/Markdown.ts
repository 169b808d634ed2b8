// Turns an agent's Markdown into Telegram's text and entities.
import { withoutMarkers } from "@c3/util/markdown/Markers"
import { itemNumber, known, readMarkdown } from "@c3/util/markdown/Read"
import type { MarkedToken, Token, Tokens } from "marked"
import { inlineRuns } from "./Inline.ts"
import { preventAutoLinks } from "./Links.ts"
import { fromRuns, isVisible, type Run, type Styled, textOf } from "./Styled.ts"
import { tableRuns } from "./Table.ts"

/** A whole code block counts as one line. */
interface Line {
  readonly runs: ReadonlyArray<Run>
  readonly quoted?: boolean
}

const BLANK: Line = { runs: [] }
const RULE = "──────────"
const BULLETS = ["•", "◦", "▪"]
const LIST_INDENT = "    "
const INNER_QUOTE = "│ "
const LANGUAGE = /^[\w#+.-]{1,32}$/

const linesOf = (runs: ReadonlyArray<Run>): Array<Line> => {
  let current: Array<Run> = []
  const lines = [{ runs: current }]
  for (const run of runs) {
    if (run.pre !== undefined || !run.text.includes("\n")) {
      if (run.text !== "") current.push(run)
      continue
    }
    for (const [index, text] of run.text.split("\n").entries()) {
      if (index > 0) lines.push({ runs: (current = []) })
      if (text !== "") current.push({ ...run, text })
    }
  }
  return lines
}

const isCode = (line: Line): boolean => line.runs[0]?.pre !== undefined

/** Telegram draws code blocks and quotes as boxes from the margin, so nothing can stand before them. */
const takesPrefix = (line: Line): boolean => line.runs.length > 0 && !line.quoted && !isCode(line)

const prefixed = (prefix: string, line: Line): Line => ({ ...line, runs: [{ text: prefix }, ...line.runs] })

const codeLines = ({ lang = "", text }: Tokens.Code): Array<Line> => {
  const [first = ""] = lang.split(/\s/, 1)
  const language = LANGUAGE.test(first) && text.trim() !== "" ? first : ""
  const label = lang === language ? "" : lang
  // Telegram shows a tab as one space.
  const code = { runs: [{ text: text.replaceAll("\t", "    "), pre: language }] }
  return [
    ...(label === "" ? [] : [{ runs: [{ text: label, code: true }] }]),
    ...(text.trim() === "" ? [] : [code]),
  ]
}

const listLines = (list: Tokens.List, depth: number): Array<Line> =>
  list.items.flatMap((item, index) => {
    const number = list.ordered ? `${itemNumber(list, index)}. ` : ""
    const box = item.task ? (item.checked ? "☑ " : "☐ ") : ""
    const marker = number + box || `${BULLETS[depth % BULLETS.length]} `
    const body = blockLines(item.tokens, depth + 1, item.loose)
    const [first = BLANK, ...rest] = body[0] !== undefined && takesPrefix(body[0]) ? body : [BLANK, ...body]
    return [
      ...(list.loose && index > 0 ? [BLANK] : []),
      prefixed(marker, first),
      ...rest.map((line) => (takesPrefix(line) ? prefixed(LIST_INDENT, line) : line)),
    ]
  })

const tokenLines = (token: MarkedToken, depth: number): Array<Line> => {
  if (token.type === "space" || token.type === "checkbox") return []
  if (token.type === "hr") return linesOf([{ text: RULE }])
  if (token.type === "code") return codeLines(token)
  if (token.type === "list") return listLines(token, depth)
  if (token.type === "table") return linesOf(tableRuns(token))
  if (token.type === "heading") {
    const style = { bold: true, ...(token.depth > 2 && { italic: true }) }
    return linesOf(inlineRuns(token.tokens).map((run) => ({ ...run, ...style })))
  }
  if (token.type === "blockquote") {
    return blockLines(token.tokens, depth, true).map((line) =>
      line.quoted && !isCode(line) ? prefixed(INNER_QUOTE, line) : { ...line, quoted: true },
    )
  }
  if ((token.type === "paragraph" || token.type === "text") && token.tokens !== undefined) {
    return linesOf(inlineRuns(token.tokens))
  }
  return linesOf([{ text: token.raw.trimEnd() }])
}

const blockLines = (tokens: ReadonlyArray<Token>, depth: number, spaced: boolean): Array<Line> =>
  known(tokens)
    .map((token) => tokenLines(token, depth))
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (spaced && index > 0 ? [BLANK, ...lines] : lines))

const QUOTED = { quote: "blockquote" } as const

const formatted = (tokens: ReadonlyArray<Token>): ReadonlyArray<Run> => {
  const lines = blockLines(tokens, 0, true)
  return lines.flatMap((line, index) => [
    { text: index === 0 ? "" : "\n", ...(line.quoted && lines[index - 1]?.quoted && QUOTED) },
    ...(line.quoted ? line.runs.map((run) => ({ ...run, ...QUOTED })) : line.runs),
  ])
}

/** Line breaks around the Markdown are kept, since other spans may adjoin it. */
export const fromMarkdown = (source: string): Styled => {
  const body = source.replace(/^\uFEFF/, "").trimEnd()
  const before = /^\n*/.exec(body)?.[0] ?? ""
  const after = source.slice(source.trimEnd().length)
  const text = body.slice(before.length)
  const runs = formatted(readMarkdown(text) ?? [])
  const shown = isVisible(textOf(runs)) ? runs : [{ text: withoutMarkers(text) }]
  return fromRuns([{ text: before }, ...preventAutoLinks(shown), { text: after }])
}
