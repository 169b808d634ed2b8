import type { Span } from "@c3/core/Content"
import { linked } from "./Links.ts"
import { fromMarkdown } from "./Markdown.ts"
import type { DocumentPart } from "./Part.ts"
import { fromRuns, type Run, type Styled } from "./Styled.ts"

/** Longer text is not parsed. It could hardly fit four messages, so it goes as a file. */
export const MAX_SOURCE = 40_000

/** How much of a longer text is parsed to show its beginning. */
export const PREVIEW_SOURCE = 6000

/** Telegram refuses half a surrogate pair. */
const wellFormed = (text: string): string => text.replace(/\p{Cs}/gu, "\uFFFD")

const literalRuns = (
  style: Exclude<Span["style"], "markdown">,
  text: string,
  url = "",
): ReadonlyArray<Run> => {
  switch (style) {
    case "plain":
    case "bold":
      return linked([{ text, bold: style === "bold" }], wellFormed(url))
    case "code":
      return [{ text, code: true }]
    case "block":
      return [{ text, pre: "" }]
    case "quote":
      return [{ text, quote: "expandable_blockquote" }]
  }
}

export const fromSpan = ({ style, text, url }: Span): Styled => {
  const clean = wellFormed(text).replaceAll("\r\n", "\n")
  return style === "markdown" ? fromMarkdown(clean) : fromRuns(literalRuns(style, clean, url))
}

/** Everything the spans say, as it was written. */
export const asFile = (spans: ReadonlyArray<Span>): Omit<DocumentPart, "caption"> => ({
  kind: "document",
  name: spans.some((span) => span.style === "markdown") ? "message.md" : "message.txt",
  content: wellFormed(spans.map(({ text, url }) => (url === undefined ? text : `${text} (${url})`)).join("")),
})
