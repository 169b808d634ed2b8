// Shows a message's spans.
import type { Span } from "@c3/core/ports/Content"
import { withoutColours, withoutMarkers } from "@c3/util/markdown/Markers"
import type { ComponentChild, VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { Source } from "../Address.ts"
import { SAFE_LINK, showMarkdown } from "../Markdown.ts"
import { lazy } from "./Lazy.tsx"

/** Formatting costs the page time at every load, so longer text shows only its start until it is asked for. */
const FOLD_OVER = 24_000
const FOLDED_LENGTH = 12_000

export const Markdown = ({ text, source }: { readonly text: string; readonly source: Source }): VNode => {
  const element = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => showMarkdown(element.current as HTMLElement, text, source), [text])
  return <div class="markdown" ref={element} />
}

const Hunks = lazy(
  async () => (await import("../review/Hunks.tsx")).Hunks,
  ({ hunks }) => <pre>{hunks}</pre>,
)

export const Link = ({ url, children }: { url?: string | undefined; children: ComponentChild }): VNode =>
  url !== undefined && SAFE_LINK.test(url) ? (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ) : (
    <>{children}</>
  )

const isBlock = (span: Span | undefined): boolean =>
  ["block", "quote", "markdown"].includes(span?.style ?? "")

const show = (
  { style, text, url, diffOf }: Span,
  index: number,
  all: ReadonlyArray<Span>,
  source: Source,
): VNode => {
  switch (style) {
    case "markdown":
      return <Markdown text={text} source={source} />
    case "block":
      return diffOf === undefined ? (
        <pre>{withoutColours(text)}</pre>
      ) : (
        <div class="edit">
          <Hunks path={diffOf} hunks={text} />
        </div>
      )
    case "quote":
      return (
        <blockquote>
          <details>
            <summary>{withoutMarkers(text).trim()}</summary>
          </details>
        </blockquote>
      )
    case "code":
      return <code>{text}</code>
    case "bold":
      return (
        <strong>
          <Link url={url}>{text}</Link>
        </strong>
      )
    case "plain": {
      // A block brings its own margins.
      const start = isBlock(all[index - 1]) ? text.trimStart() : text
      return <Link url={url}>{isBlock(all[index + 1]) ? start.trimEnd() : start}</Link>
    }
  }
}

/** The spans up to a line's end near the fold. */
const startOf = (spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  let room = FOLDED_LENGTH
  return spans.map((span) => {
    const start = span.text.slice(0, Math.max(room, 0))
    room -= span.text.length
    return room >= 0 ? span : { ...span, text: start.replace(/\n.{0,500}$|[\uD800-\uDBFF]$/, "") }
  })
}

interface Props {
  readonly spans: ReadonlyArray<Span>
  /** Whose files its paths name. */
  readonly source: Source
  /** A card is never folded, since it must be read before it is answered. */
  readonly isWhole?: boolean
}

export const Text = ({ spans, source, isWhole = false }: Props): VNode => {
  const [isUnfolded, setUnfolded] = useState(false)
  const length = spans.reduce((sum, { text }) => sum + text.length, 0)
  const isFolded = length > FOLD_OVER && !isWhole && !isUnfolded
  const shown = (isFolded ? startOf(spans) : spans).filter(({ text }) => text !== "")
  return (
    <div class="text">
      {shown.map((span, index) => show(span, index, shown, source))}
      {isFolded && (
        <button type="button" class="button unfold" onClick={() => setUnfolded(true)}>
          Show all {length.toLocaleString()} characters
        </button>
      )}
    </div>
  )
}
