// An agent's Markdown as safe HTML.
import { withoutMarkers } from "@c3/util/markdown/Markers"
import { itemNumber, readMarkdown } from "@c3/util/markdown/Read"
import DOMPurify from "dompurify"
import { Marked, type Tokens } from "marked"
import { sectionsOf } from "./Sections.ts"

export const SAFE_LINK = /^(?:https?:\/\/|mailto:|tel:)/i

const escape = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`)

/** A path or any other target that the page will not open is shown after its label. */
const withTarget = (label: string, { href, text }: Tokens.Link | Tokens.Image): string => {
  const target = `<code>${escape(href)}</code>`
  if (href === "") return label
  return ["", href, `\`${href}\``].includes(text) ? target : `${label} (${target})`
}

const marked = new Marked({
  renderer: {
    /** An image becomes a link to it, since loading one would tell its server. */
    image: (image) =>
      SAFE_LINK.test(image.href)
        ? `<a href="${escape(image.href)}">🖼 ${escape(image.text || image.href)}</a>`
        : withTarget(escape(image.text), image),
    link(link) {
      return SAFE_LINK.test(link.href) ? false : withTarget(this.parser.parseInline(link.tokens), link)
    },
    list(list) {
      if (!list.ordered) return false
      const items = list.items.map(
        ({ tokens }, index) => `<li value="${itemNumber(list, index)}">${this.parser.parse(tokens)}</li>`,
      )
      return `<ol>${items.join("")}</ol>`
    },
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    html: ({ text }) => `<p>${escape(text.trimEnd())}</p>`,
  },
})

const RULES = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(
      " ",
    ),
  ALLOWED_ATTR: ["href", "align", "value"],
  ADD_URI_SAFE_ATTR: ["align", "value"],
  ALLOWED_URI_REGEXP: SAFE_LINK,
  RETURN_DOM_FRAGMENT: true as const,
}

/** Not yet sanitised. Each piece is quick to make, and one that would cost too much to format stays text. */
export function* htmlSections(markdown: string): Generator<string, undefined> {
  const whole = readMarkdown(markdown)
  for (const section of whole ? [markdown] : sectionsOf(markdown)) {
    const tokens = whole ?? readMarkdown(section)
    yield tokens ? marked.parser([...tokens]) : `<pre>${escape(withoutMarkers(section))}</pre>`
  }
}

const sanitised = (html: string): DocumentFragment => {
  const fragment = DOMPurify.sanitize(html, RULES) ?? new DocumentFragment()
  for (const link of fragment.querySelectorAll("a"))
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href })
  return fragment
}

/** Shows the first section at once, and lets the page respond between the others. Returns a function that stops it. */
export const showMarkdown = (element: HTMLElement, markdown: string): (() => void) => {
  const sections = htmlSections(markdown)
  let timer: ReturnType<typeof setTimeout> | undefined
  const showNext = (): void => {
    const { value } = sections.next()
    if (value === undefined) return
    element.append(sanitised(value))
    timer = setTimeout(showNext)
  }
  element.replaceChildren()
  showNext()
  return () => clearTimeout(timer)
}
