// Divides a file's hunks into pages that each fit a message.

const MAX_CHARACTERS = 2600
const MAX_LINES = 60
const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)/

export interface Page {
  readonly from: number
  readonly to: number
  /** Goes before the text of a page that begins inside a hunk, so that it reads as hunks by itself. */
  readonly lead: string
}

/** Nothing is left out: a line that is longer than a page goes on in the next. */
export const pagesOf = (hunks: string): ReadonlyArray<Page> => {
  const pages: Array<Page> = []
  let [from, lead, lines, oldLine, newLine] = [0, "", 0, 0, 0]
  const turn = (to: number, next: number, nextLead: string): void => {
    pages.push({ from, to, lead })
    ;[from, lead, lines] = [next, nextLead, 0]
  }
  for (let at = 0; at < hunks.length; lines++) {
    const found = hunks.indexOf("\n", at)
    const end = found < 0 ? hunks.length : found
    const sign = hunks.charAt(at)
    const header = sign === "@" ? HUNK_HEADER.exec(hunks.slice(at, at + 60)) : null
    const continued = (): string => `@@ -${oldLine} +${newLine} @@\n`
    // A hunk's header is of no use as a page's last line.
    const isFull = lines >= MAX_LINES - (header ? 4 : 0) || end - from > MAX_CHARACTERS - (header ? 200 : 0)
    if (isFull && lines > 1) turn(at - 1, at, header ? "" : continued())
    while (end - from > MAX_CHARACTERS) {
      const limit = from + MAX_CHARACTERS
      const cut = /[\ud800-\udbff]/.test(hunks.charAt(limit - 1)) ? limit - 1 : limit
      turn(cut, cut, `${continued()}${sign}…`)
    }
    if (header) [oldLine, newLine] = [Number(header[1]), Number(header[2])]
    if (sign === " " || sign === "-") oldLine++
    if (sign === " " || sign === "+") newLine++
    at = end + 1
  }
  return [...pages, { from, to: hunks.length, lead }]
}
