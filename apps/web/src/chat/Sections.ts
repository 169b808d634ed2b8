// Cuts Markdown that is too much to format at once into sections that can be formatted one at a time.

const USUAL_LENGTH = 8000
const MAX_LENGTH = 16_000
/** A line, or as much of a long one as a section holds, up to a space if it has one, and never to half a character. */
const LINE = /[^\n]{0,16000}\n|[^\n]{1,16000}$|[^\n]{1,16000} |[^\n]{1,16000}/gu
const FENCE = /^ *(`{3,}|~{3,})([^`\n]*)\n?$/

/** A cut falls at a blank line outside code if it can. A code block that is cut is opened again. */
export function* sectionsOf(markdown: string): Generator<string, undefined> {
  let section = ""
  let open: { readonly line: string; readonly marks: string } | undefined
  for (const [line] of markdown.matchAll(LINE)) {
    const [, marks, info = ""] = FENCE.exec(line) ?? []
    if (marks && !open) open = { line, marks }
    else if (open && marks?.startsWith(open.marks) && info.trim() === "") open = undefined
    section += line
    if (section.length < (!open && line.trim() === "" ? USUAL_LENGTH : MAX_LENGTH)) continue
    yield section
    section = open?.line ?? ""
  }
  if (section.trim() !== "") yield section
}
