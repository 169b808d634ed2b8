// Reads the emphasis, backslashes and formulas of one paragraph. marked reads the code, links and text between.
import type { Token } from "marked"
import { type Pair, pairEmphasis, type Range } from "./Emphasis.ts"

/** Every search has a bound on its length, so that the scan stays linear. */
const PIECES = {
  code: /(?<!`)(?<ticks>`+)(?!`)[^]{1,2000}?(?<!`)\k<ticks>(?!`)/,
  formula:
    /\$\$[^$`]{1,1000}\$\$|\$(?![\s*])[^$`\n]{1,200}(?<!\s|[^^]\*)\$(?!\w)|\\\([^`\n]{1,300}?\\\)|\\\[(?=\s|[^\]]{0,80}[=^{])[^`]{1,300}?\\\]/,
  // `handlers[name](event)` is a call.
  subscript: /(?<=[\w\]])\[(?=(?:[^[\]\n]{0,80}\]\[){0,4}[^[\]\n]{0,80}\]\((?!https?:))/,
  link: /!?\[(?:[^[\]]|\[[^[\]]{0,200}\]){0,500}\](?:\((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}\)|\[[^[\]]{0,80}\])|<https?:\/\/[^\s<>]{1,2000}>/,
  // Chinese and Japanese put no space after an address.
  address: /https?:\/\/(?:(?!\*\*|~~)[^\s<`\u3000-\u303F\uFF00-\uFFEF]){1,2000}(?<![*_.,;:!?])/,
  // `__init__` and `__FILE__` are names.
  name: /(?<!_)__(?:[a-z][a-z\d_]{0,60}|[A-Z][A-Z\d_]{0,60})(?<!_)__(?!_)/,
  backslash: /\\/,
  marks: /\*+|_+|~+/,
}
const KINDS = Object.keys(PIECES) as Array<keyof typeof PIECES>
const PIECE = new RegExp(KINDS.map((kind) => `(?<${kind}>${PIECES[kind].source})`).join("|"), "g")

const DRIVE = /\b[A-Za-z]:\\(?!\\)/
const PATH_START = /^[("'*]*(?:\\\\\w|(?:\.\.?|~|%\w+%)\\(?!\\))|¯\\_/
/** The escapes that Markdown gives a reason for. */
const ESCAPE = /\\[\\`*_~[\]<>#|$&!]|^\d+\\[.)]$|^\\[-+=]/g

/** One backslash that escapes nothing shows that the word is a path, a pattern or a formula. */
const hasOnlyEscapes = (word: string): boolean =>
  !PATH_START.test(word) && !word.replace(ESCAPE, "").includes("\\")

const wordAround = (source: string, at: number): Range => {
  let [from, to] = [at, at]
  while (from > 0 && /\S/.test(source.charAt(from - 1))) from--
  while (/\S/.test(source.charAt(to))) to++
  return { from, to }
}

/** A stretch that is not read along with its neighbours. */
interface Cut extends Range {
  readonly kind: "literal" | "alone" | "close" | Pair["type"]
}

const cutsOf = (source: string, spend: () => void): Array<Cut> => {
  const cuts: Array<Cut> = []
  const runs: Array<Range> = []
  // A Windows path may hold spaces, so the words after its drive cannot be judged alone.
  const hasDrive = DRIVE.test(source)
  let word = { to: 0, escapes: false }
  const scanner = new RegExp(PIECE)
  for (let match = scanner.exec(source); match; match = scanner.exec(source)) {
    spend()
    const range = { from: match.index, to: scanner.lastIndex }
    const { formula, subscript, address, backslash, marks } = match.groups ?? {}
    if (marks) runs.push(range)
    else if (address) cuts.push({ ...range, kind: "alone" })
    else if (formula ?? subscript) cuts.push({ ...range, kind: "literal" })
    else if (backslash) {
      if (range.from >= word.to) {
        const { from, to } = wordAround(source, range.from)
        // After a word, a backslash at the end of the line is a line break.
        const breaks = source[to] === "\n" && to - from > 1 && source[to - 1] === "\\"
        const text = source.slice(from, breaks ? to - 1 : to)
        word = { to, escapes: hasOnlyEscapes(text) && !(hasDrive && /[\w:]\\/.test(source.slice(from, to))) }
      }
      if (word.escapes) scanner.lastIndex++
      else cuts.push({ ...range, kind: "literal" })
    }
  }
  for (const { type, open, close } of pairEmphasis(source, runs))
    cuts.push({ ...open, kind: type }, { ...close, kind: "close" })
  return cuts.sort((left, right) => left.from - right.from)
}

/** `lexRest` must find no emphasis of its own. `spend` is called for each piece, and may throw. */
export const lexInline = (
  source: string,
  lexRest: (text: string) => ReadonlyArray<Token>,
  spend: () => void,
): Array<Token> => {
  const outer: Array<{ readonly cut: Cut; readonly tokens: Array<Token> }> = []
  let tokens: Array<Token> = []
  let at = 0
  for (const cut of cutsOf(source, spend)) {
    if (cut.from > at) tokens.push(...lexRest(source.slice(at, cut.from)))
    at = cut.to
    const text = source.slice(cut.from, cut.to)
    if (cut.kind === "literal") tokens.push({ type: "escape", raw: text, text })
    else if (cut.kind === "alone") tokens.push(...lexRest(text))
    else if (cut.kind === "close") {
      const { cut: opener, tokens: siblings } = outer.pop() as (typeof outer)[number]
      const [raw, inside] = [source.slice(opener.from, cut.to), source.slice(opener.to, cut.from)]
      siblings.push({ type: opener.kind, raw, text: inside, tokens })
      tokens = siblings
    } else {
      outer.push({ cut, tokens })
      tokens = []
    }
  }
  return at < source.length ? [...tokens, ...lexRest(source.slice(at))] : tokens
}
