// Turns core's spans into styled text, or into a file.
import type { Span } from "@c3/core/ports/Content"
import { withoutColours, withoutMarkers } from "@c3/util/markdown/Markers"
import { MAX_MARKDOWN } from "@c3/util/markdown/Read"
import { preventAutoLinks, linked } from "./Links.ts"
import { fromMarkdown } from "./Markdown.ts"
import type { DocumentPart } from "./Part.ts"
import { fromRuns, type Run, type Styled } from "./Styled.ts"

/** How much of a longer text is parsed to show its beginning. */
export const PREVIEW_SOURCE = 6000

/** Each span costs about as much to render as this many characters. */
const SPAN_COST = 20

/** Whether rendering all of these would take too long. They could hardly fit four messages anyway. */
export const isTooLong = (spans: ReadonlyArray<Span>, limit = MAX_MARKDOWN): boolean =>
  spans.reduce((sum, { text }) => sum + text.length + SPAN_COST, -SPAN_COST) > limit

/** The first spans, cut so that they are not too long for `limit`. */
export const beginningOf = (spans: ReadonlyArray<Span>, limit: number): Array<Span> => {
  const kept: Array<Span> = []
  for (const span of spans) {
    if (limit <= 0) break
    kept.push({ ...span, text: span.text.slice(0, limit) })
    limit -= span.text.length + SPAN_COST
  }
  return kept
}

/** Telegram refuses half a surrogate pair. */
const wellFormed = (text: string): string =>
  /[\uD800-\uDFFF]/.test(text) ? Buffer.from(text).toString() : text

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
      return [{ text: withoutColours(text), pre: "" }]
    case "quote":
      return preventAutoLinks([{ text: withoutMarkers(text), quote: "expandable_blockquote" }])
  }
}

export const fromSpan = ({ style, text, url, diffOf }: Span): Styled => {
  const clean = wellFormed(text).replaceAll("\r\n", "\n")
  if (diffOf !== undefined) return fromRuns([{ text: withoutColours(clean), pre: "diff" }])
  return style === "markdown" ? fromMarkdown(clean) : fromRuns(literalRuns(style, clean, url))
}

const asText = ({ style, text, url }: Span): string =>
  url !== undefined ? `${text} (${url})` : style === "markdown" ? withoutMarkers(text) : text

/** Everything the spans say, as it was written. */
export const asFile = (spans: ReadonlyArray<Span>): Omit<DocumentPart, "caption"> => ({
  kind: "document",
  name: spans.some((span) => span.style === "markdown") ? "message.md" : "message.txt",
  content: wellFormed(spans.map(asText).join("")),
})
