// Finds well-known keys and passwords in text: secretlint's recommended rules, and the shapes that those lack.
import { rules } from "@secretlint/secretlint-rule-preset-recommend"
import { Iterable } from "effect"

export type Range = readonly [start: number, end: number]

/** The part of secretlint's rule interface that its scanners use. Its own runner is asynchronous, and they are not. */
interface Rule {
  readonly meta: { readonly id: string }
  create(context: object, options: object): { file?(source: object): unknown }
}

interface Report {
  readonly message: { readonly id: string; readonly data: Readonly<Record<string, string>> }
  readonly range: Range
}

/** Every key has a long word in it, or stands in an address. Text with neither costs only this one search. */
const CANDIDATE = /(?<![\w+/=.-])[\w+/=.-]{20,}|:\/\/[^\s@/]{3,300}@/g
/** How far from a candidate its name, or the rest of its address, may be. */
const CONTEXT = 80
/** The rules read this much of one text. Past it, whatever looks random counts as a key. */
const RULE_BUDGET = 100_000

/** Each match ends with the secret, in its last group. It counts only if it looks random. */
const SHAPES = [
  /\d{5}(?::|%3A)([\w-]{34,36})(?![\w-])/g,
  /(?<![\w-])((?:sk-|sk_|xai-|AIza|ya29\.|pypi-)[\w-]{30,500})/g,
  /(?<![\w-])(eyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{20,1000})/g,
  /\b(?:Bearer|Basic) ([\w+/=-]{20,2000})/g,
  /(?:(?:api|access|secret|private)[_-]?key|token|secret|password|passwd)\\?["']?(?: ?[=:] ?| )\\?["']?([\w+/=-]{20,2000})/gi,
]

const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g
const MAX_PRIVATE_KEY = 16_000
/** Words that `preview` or `shorten` may have cut, which no rule would know any more. */
const CUT_WORD =
  /(?<![\w+/=-])([\w+/=-]{12,500})…|…\s?(?:```\n)?([\w+/=-]{12,500})|:\/\/[^\s:@/]{1,100}:(?!\d+…)([\w%.~-]{1,200})…/g

const MAX_CUT_WORDS = 1000

/** To a rule, a letter just before a key makes it part of a longer word. Escapes and other scripts are not part of it. */
// oxlint-disable-next-line no-control-regex
const NOT_A_WORD = /\\(?:u[\da-f]{4}|[bfnrt])|\x1b\[[\d;:]{0,30}[A-Za-z]|[^\0-\x7f]+/g
const wordsOnly = (text: string): string => text.replace(NOT_A_WORD, ({ length }) => " ".repeat(length))

const classOf = (code: number): number =>
  code >= 97 && code <= 122 ? 1 : code >= 65 && code <= 90 ? 2 : code >= 48 && code <= 57 ? 3 : 0

/** Random text often changes between digits, capitals and small letters. Words, names and paths seldom do. */
const looksRandom = (word: string): boolean => {
  let changes = 0
  for (let index = 1; index < word.length; index++) {
    const [before, after] = [classOf(word.charCodeAt(index - 1)), classOf(word.charCodeAt(index))]
    if (before !== after && before * after > 0 && !(before === 2 && after === 1)) changes++
  }
  return changes >= word.length / 6 && (!word.includes("/") || isBase64(word))
}

/** A path is made of the same characters, but has few capitals. */
const isBase64 = (word: string): boolean => word.replace(/[^A-Z]/g, "").length >= word.length / 10

const rangeAtEnd = (match: RegExpExecArray, secret: string, from = 0): Range => {
  const start = from + match.index + match[0].lastIndexOf(secret)
  return [start, start + secret.length]
}

/** A rule may report a whole address, or the wrong place. This returns only the secret in it. */
const narrow = (text: string, { message, range }: Report): ReadonlyArray<Range> => {
  const found = Object.values(message.data)[0] ?? ""
  const start = text.indexOf(found, range[0])
  if (start < 0 || message.id === "AWSAccountID") return []
  if (message.id === "AWSSecretAccessKey" && !isBase64(found)) return []
  const [, before = "", secret = ""] =
    /^(.*?:\/\/[^:/]*:)([^@]*)@/.exec(found) ?? /^(https:.*\/)?(.*)$/s.exec(found) ?? []
  // What follows one of these could be another command.
  const length = secret.search(/[\s;|&`()<>'"\\]|$/)
  return length > 0 ? [[start + before.length, start + before.length + length]] : []
}

const reports: Array<Report> = []
let scanners: ReadonlyArray<ReturnType<Rule["create"]>> | undefined

/** A comment in the text must not turn the rules off. Their rule for private keys misses one in a diff, or half of one. */
const makeScanners = (): ReadonlyArray<ReturnType<Rule["create"]>> =>
  (rules as ReadonlyArray<Rule>)
    .filter(({ meta }) => !/-(filter-comments|privatekey)$/.test(meta.id))
    .map((rule) =>
      rule.create(
        {
          createTranslator: () => (id: string, data: object) => ({ id, data }),
          report: (report: Report) => reports.push(report),
        },
        { enableIDScanRule: true },
      ),
    )

const applyRules = (content: string): ReadonlyArray<Range> => {
  for (const scanner of (scanners ??= makeScanners()))
    scanner.file?.({ content, filePath: "message.txt", ext: ".txt" })
  const shapes = SHAPES.flatMap((shape) =>
    [...content.matchAll(shape)].flatMap((it) =>
      it[1] && looksRandom(it[1]) ? [rangeAtEnd(it, it[1])] : [],
    ),
  )
  return [...reports.splice(0).flatMap((report) => narrow(content, report)), ...shapes]
}

const endsRandom = (word: string): boolean => looksRandom(word.slice(0, 200)) || looksRandom(word.slice(-20))

const knownKeys = (text: string): ReadonlyArray<Range> => {
  const stretches: Array<[number, number]> = []
  const unread: Array<Range> = []
  let budget = RULE_BUDGET
  for (const { index, 0: word } of text.matchAll(CANDIDATE)) {
    const isLogin = word.endsWith("@")
    // Most long words are checksums, or paths and names, which are made of short words.
    if (!isLogin && !/[A-Za-z\d]{16}|_[\w-]{20}/.test(word) && !endsRandom(word)) continue
    if (/^sha\d{1,3}-/.test(word)) continue
    const last = stretches.at(-1)
    const [start, end] = [Math.max(last?.[1] ?? 0, index - CONTEXT), index + word.length + CONTEXT]
    if (end - start <= budget) {
      // Each stretch also costs one call of every rule.
      budget -= end - start + (last?.[1] === start ? 0 : 2 * CONTEXT)
      if (last?.[1] === start) last[1] = end
      else stretches.push([start, end])
    } else if (isLogin) unread.push([index + 3, index + word.search(/[;|&`()<>'"\\@]/)])
    else if (endsRandom(word)) unread.push([index, index + word.length])
  }
  const read = stretches.flatMap(([from, to]) =>
    applyRules(wordsOnly(text.slice(from, to))).map(([start, end]): Range => [from + start, from + end]),
  )
  return [...read, ...unread]
}

/** Only the lines of base64 count, so nothing else can be hidden between the two markers. */
const privateKeys = (text: string): ReadonlyArray<Range> => {
  const ranges: Array<[number, number]> = []
  let covered = 0
  for (const { index, 0: marker } of text.matchAll(PRIVATE_KEY)) {
    const from = Math.max(covered, index + marker.length)
    const [body = ""] = text.slice(from, index + MAX_PRIVATE_KEY).split("-----END", 1)
    covered = from + body.length
    for (const line of wordsOnly(body).matchAll(/[A-Za-z\d/][A-Za-z\d+/=]{15,}/g)) {
      if (!isBase64(line[0])) continue
      const [start, end] = rangeAtEnd(line, line[0], from)
      const last = ranges.at(-1)
      if (last && start - last[1] < 16 && /^(?:[\s+-]|\\[nr]|⟨U\+000D⟩)*$/.test(text.slice(last[1], start)))
        last[1] = end
      else ranges.push([start, end])
    }
  }
  return ranges
}

const cutKeys = (text: string): ReadonlyArray<Range> =>
  text.includes("…")
    ? [...Iterable.take(text.matchAll(CUT_WORD), MAX_CUT_WORDS)].flatMap((match) => {
        const secret = match[1] ?? match[2] ?? match[3] ?? ""
        return match[3] || looksRandom(secret) || looksRandom(secret.slice(-16))
          ? [rangeAtEnd(match, secret)]
          : []
      })
    : []

/** No range holds a character that could end one command and begin another, apart from the line ends in a private key. */
export const findKeys = (text: string): ReadonlyArray<Range> => [
  ...knownKeys(text),
  ...privateKeys(text),
  ...cutKeys(text),
]
