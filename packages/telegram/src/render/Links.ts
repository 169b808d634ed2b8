// Decides what becomes a link.
import { type Run, textOf } from "./Styled.ts"

const MAX_URL = 2000
const PUBLIC_HOST = /^(?:[a-z\d_-]{1,63}\.)+(?:[a-z]{2,63}|xn--[a-z\d-]+)$|^(?!127\.|0\.)\d+\.\d+\.\d+\.\d+$/

/** The address in the form Telegram takes, if a phone could open it. One bad target fails a whole send. */
export const webAddress = (target: string): string | undefined => {
  if (!/^https?:\/\//i.test(target) || !URL.canParse(target)) return undefined
  const { href, hostname, port, username, password } = new URL(target)
  const opens = PUBLIC_HOST.test(hostname) && !hostname.endsWith(".localhost") && port !== "0"
  return opens && username + password === "" && href.length <= MAX_URL ? href : undefined
}

/** A link where Telegram takes the target; otherwise the label, then the target as code. */
export const linked = (label: ReadonlyArray<Run>, target: string): ReadonlyArray<Run> => {
  if (target === "") return label
  const url = webAddress(target)
  const words = textOf(label).trim()
  if (words === "" || words === target)
    return [url === undefined ? { text: target, code: true } : { text: target, url }]
  // An image inside a link, such as a badge, has a target of its own.
  if (url !== undefined && label.every((run) => run.url === undefined))
    return label.map((run) => ({ ...run, url }))
  return [...label, { text: " (" }, ...linked([], target), { text: ")" }]
}

// Scripts written without spaces end a word, or a whole sentence around a file name would become code.
const WORD =
  /https?:\/\/[^\s<>"]+|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}])[\p{L}\p{N}\p{M}_@/\\.~+:#=?&%$*-])+/giu
// A command, a mention, a share symbol such as `$HOME`, or an address that opens an app.
const TAPPABLE = /(?<![\p{L}\p{N}_/])\/\w|(?<![\p{L}\p{N}_])@\w|^\$[A-Z]|:\/\/./u
const DOTTED_NAME = /[\p{L}\p{N}_*]\.[a-z]{2}/iu
const MEANT_AS_WRITTEN = [
  /^www\.[\w-]+\./,
  /^(?:[\w.+-]+@)?(?:[a-z\d-]+\.)+(?:com|org|net|edu|gov|io|dev|ai)$/,
  /^(?:[a-z\d-]+\.)+[a-z]{2,}\//,
  /^[\w.+-]+@(?:[a-z\d-]+\.)+[a-z]{2,}$/,
  /^[A-Z][a-z]+\.js$/,
]

const withoutEndPunctuation = (word: string): string => {
  let end = word.length
  while (end > 0 && ".,:;!?)]'".includes(word.charAt(end - 1))) end--
  return word.slice(0, end)
}

const wouldMislead = (word: string, before: string): boolean => {
  if (/^https?:\/\//i.test(word)) return webAddress(word) === undefined
  if (before === "<" && /^\/\w+$/.test(word)) return false
  return (
    (TAPPABLE.test(word) || DOTTED_NAME.test(before + word)) &&
    !MEANT_AS_WRITTEN.some((form) => form.test(word))
  )
}

/** Four messages hold fewer entities than this, so a text with more such words goes as a file. */
const MAX_FALSE_LINKS = 400

const isProse = (run: Run): boolean => !run.code && run.pre === undefined && run.url === undefined

/**
 * Formats as code what Telegram would turn into a false link, command or mention: `README.md`, `/stop`, `@types/node`.
 * Telegram looks at the joined text, so a word counts even when its style changes half-way.
 */
export const preventAutoLinks = (runs: ReadonlyArray<Run>): Array<Run> => {
  const prose = runs.map((run) => (isProse(run) ? run.text : " ".repeat(run.text.length))).join("")
  const misleading = new Uint8Array(prose.length)
  let found = 0
  for (const match of prose.matchAll(WORD)) {
    const word = withoutEndPunctuation(match[0])
    if (!/[./@$]/.test(word) || !wouldMislead(word, prose.charAt(match.index - 1))) continue
    misleading.fill(1, match.index, match.index + word.length)
    if (++found > MAX_FALSE_LINKS) break
  }
  let offset = 0
  return runs.flatMap((run) => {
    const flags = misleading.subarray(offset, (offset += run.text.length))
    if (!flags.includes(1)) return [run]
    const pieces: Array<Run> = []
    for (let from = 0; from < flags.length;) {
      const code = flags[from] === 1
      const change = flags.indexOf(code ? 0 : 1, from)
      const to = change < 0 ? flags.length : change
      pieces.push({ ...run, text: run.text.slice(from, to), ...(code && { code }) })
      from = to
    }
    return pieces
  })
}
