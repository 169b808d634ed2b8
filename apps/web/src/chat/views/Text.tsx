// Shows a message's spans.
import type { Span } from "@c3/core/ports/Content"
import { withoutColours, withoutMarkers } from "@c3/util/markdown/Markers"
import type { ComponentChild, VNode } from "preact"
import { useLayoutEffect, useRef } from "preact/hooks"
import { SAFE_LINK, showMarkdown } from "../Markdown.ts"

const Markdown = ({ text }: { readonly text: string }): VNode => {
  const element = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => showMarkdown(element.current as HTMLElement, text), [text])
  return <div class="markdown" ref={element} />
}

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

const show = ({ style, text, url }: Span, index: number, all: ReadonlyArray<Span>): VNode => {
  switch (style) {
    case "markdown":
      return <Markdown text={text} />
    case "block":
      return <pre>{withoutColours(text)}</pre>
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

export const Text = ({ spans }: { readonly spans: ReadonlyArray<Span> }): VNode => (
  <div class="text">{spans.filter(({ text }) => text !== "").map(show)}</div>
)
