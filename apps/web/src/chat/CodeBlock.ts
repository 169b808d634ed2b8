// Gives a block of code its label, its Copy button and its colours.
import { highlight } from "./highlight/Highlight.ts"

const COPIED_MS = 2000

/** Puts a new element around one, and returns it. */
export const wrap = (inner: Element, tag: "a" | "div"): HTMLElement => {
  const outer = document.createElement(tag)
  inner.replaceWith(outer)
  outer.append(inner)
  return outer
}

const span = (textContent: string, className: string): HTMLElement =>
  Object.assign(document.createElement("span"), { textContent, className })

/** Blocks take turns, so that the page responds between them. */
let colouring = Promise.resolve()

const colour = async (pre: HTMLElement, code: string, language: string): Promise<void> => {
  await new Promise((resolve) => setTimeout(resolve))
  const lines = pre.isConnected ? await highlight(code, language) : undefined
  if (!lines) return
  const coloured = new DocumentFragment()
  for (const line of lines)
    coloured.append(...line.map(({ text, look }) => (look ? span(text, look) : text)), "\n")
  pre.replaceChildren(coloured)
}

export const decorateCode = (pre: HTMLElement): void => {
  const code = pre.textContent.replace(/\n$/, "")
  const { language = "" } = pre.dataset
  const copy = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" })
  const say = (words: string): void => {
    copy.textContent = words
    setTimeout(() => (copy.textContent = "Copy"), COPIED_MS)
  }
  copy.onclick = () =>
    navigator.clipboard.writeText(code).then(
      () => say("Copied"),
      () => say("Not copied"),
    )
  const bar = Object.assign(document.createElement("div"), { className: "code-bar" })
  bar.append(span(language, ""), copy)
  Object.assign(wrap(pre, "div"), { className: "code-block" }).prepend(bar)
  pre.tabIndex = 0
  if (language) colouring = colouring.then(() => colour(pre, code, language))
}
