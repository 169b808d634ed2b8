// An agent's Markdown as safe HTML.
import { withoutMarkers } from "@c3/util/markdown/Markers"
import { itemNumber, readMarkdown } from "@c3/util/markdown/Read"
import DOMPurify from "dompurify"
import { Marked, Renderer, type Tokens } from "marked"
import { hrefOf, type Source } from "./Address.ts"
import { decorateCode, wrap } from "./CodeBlock.ts"
import { sectionsOf } from "./Sections.ts"

export const SAFE_LINK = /^(?:https?:\/\/|mailto:|tel:)/i

const escape = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`)

const LINE_SUFFIX = /(?::\d+){1,2}(?:-\d+)?$|#L\d+(?:-L?\d+)?$/
/** Code is taken for a path only with an extension, and a folder or a line number. */
const PATH_IN_CODE = /^(?:(?:~|\.{0,2})\/)?(?:[\w@.-]+\/)*[\w.-]+\.[a-z]\w{0,7}$/

/** The file that a link points at, if it is no address. */
const pathIn = (href: string): string | undefined => {
  const path = href.replace(/^file:\/\/(?=\/)/i, "")
  if (/^(?:$|#|\/\/|[a-z][\w+.-]*:)/i.test(path.replace(LINE_SUFFIX, ""))) return undefined
  try {
    return decodeURIComponent(path)
  } catch {
    return path
  }
}

const isPathInCode = (text: string): boolean => {
  const path = text.replace(LINE_SUFFIX, "")
  return text.length < 300 && PATH_IN_CODE.test(path) && (path.includes("/") || path !== text)
}

const fileLink = (label: string, path: string): string => `<a data-path="${escape(path)}">${label}</a>`

/** A path becomes a link to that file. Any other target that the page will not open is shown after its label. */
const withTarget = (label: string, { href, text }: Tokens.Link | Tokens.Image): string => {
  const path = pathIn(href)
  if (path !== undefined) return fileLink(label || escape(path), path)
  const target = `<code>${escape(href)}</code>`
  if (href === "") return label
  return ["", href, `\`${href}\``].includes(text) ? target : `${label} (${target})`
}

/** A phone shows no tooltip, so a title follows its link, as in Telegram. */
const titleOf = ({ title }: Tokens.Link | Tokens.Image): string => (title ? ` (${escape(title)})` : "")

const marked = new Marked({
  renderer: {
    code: ({ text, lang = "" }) => {
      const language = /^[\w+#.-]{0,20}/.exec(lang)?.[0] ?? ""
      const heading = lang === language ? "" : `<p><code>${escape(lang)}</code></p>`
      return `${heading}<pre data-language="${language}">${escape(text)}\n</pre>`
    },
    /** An image becomes a link to it, since loading one would tell its server. */
    image: (image) =>
      (SAFE_LINK.test(image.href)
        ? `<a href="${escape(image.href)}">🖼 ${escape(image.text || image.href)}</a>`
        : withTarget(escape(image.text), image)) + titleOf(image),
    link(link) {
      return (
        (SAFE_LINK.test(link.href)
          ? Renderer.prototype.link.call(this, { ...link, title: null })
          : withTarget(this.parser.parseInline(link.tokens), link)) + titleOf(link)
      )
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

/** A longer cell wraps. */
const WORDY_CELL = 28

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

/** `source` is whose files its paths name. */
const sanitised = (html: string, source: Source): DocumentFragment => {
  const fragment = DOMPurify.sanitize(html, RULES) ?? new DocumentFragment()
  for (const code of fragment.querySelectorAll(":not(a) > code")) {
    if (!isPathInCode(code.textContent) || code.closest("a")) continue
    wrap(code, "a").dataset.path = code.textContent
  }
  for (const link of fragment.querySelectorAll("a")) {
    const { path } = link.dataset
    if (path === undefined)
      Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href })
    else Object.assign(link, { href: hrefOf({ screen: "files", ...source, path }), title: path })
  }
  for (const table of fragment.querySelectorAll("table"))
    Object.assign(wrap(table, "div"), { className: "table", tabIndex: 0 })
  for (const cell of fragment.querySelectorAll("th, td"))
    cell.classList.toggle("wordy", cell.textContent.length > WORDY_CELL)
  fragment.querySelectorAll("pre").forEach(decorateCode)
  return fragment
}

/** Shows the first section at once, and lets the page respond between the others. Returns a function that stops it. */
export const showMarkdown = (element: HTMLElement, markdown: string, source: Source): (() => void) => {
  const sections = htmlSections(markdown)
  let timer: ReturnType<typeof setTimeout> | undefined
  const showNext = (): void => {
    const { value } = sections.next()
    if (value === undefined) return
    element.append(sanitised(value, source))
    timer = setTimeout(showNext)
  }
  element.replaceChildren()
  showNext()
  return () => clearTimeout(timer)
}
