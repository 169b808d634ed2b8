// Turns a paragraph's tokens into runs of styled text.
import { known } from "@c3/util/markdown/Read"
import { decodeHTMLStrict } from "entities/decode"
import type { Token } from "marked"
import { linked } from "./Links.ts"
import type { Run } from "./Styled.ts"

const STYLES = { strong: { bold: true }, em: { italic: true }, del: { strike: true } } as const

export const inlineRuns = (tokens: ReadonlyArray<Token>): Array<Run> =>
  known(tokens).flatMap((token): ReadonlyArray<Run> => {
    if (token.type === "text") return [{ text: decodeHTMLStrict(token.text) }]
    if (token.type === "escape") return [{ text: token.text }]
    if (token.type === "codespan") return [{ text: token.text, code: true }]
    if (token.type === "br") return [{ text: "\n" }]
    if (token.type === "checkbox") return []
    if (token.type === "strong" || token.type === "em" || token.type === "del")
      return inlineRuns(token.tokens).map((run) => ({ ...run, ...STYLES[token.type] }))
    if (token.type === "link" && token.autolink) return [{ text: token.text }]
    if (token.type === "link" || token.type === "image") {
      const link = linked(inlineRuns(token.tokens), decodeHTMLStrict(token.href))
      return token.title ? [...link, { text: ` (${decodeHTMLStrict(token.title)})` }] : link
    }
    return [{ text: token.raw }]
  })
