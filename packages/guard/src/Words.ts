// Reads a command's words and options without running it.
import type { Word, WordPart } from "unbash"

// A word is kept as the text that the program would get, with one of these wherever only running it could tell.
/** Any number of words, as from an unquoted expansion. */
export const ANY_WORDS = "\uE000"
/** Any text within one word. */
export const ANY_TEXT = "\uE001"
/** Part of a file's name, from a glob. */
const ANY_NAME = "\uE002"

export type Words = ReadonlyArray<string>

export const isKnown = (word: string): boolean => !/[\uE000-\uE002]/.test(word)

const textOf = (part: WordPart, quoted: boolean, word: string): string => {
  if (part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted")
    return part.value
  if (part.type === "DoubleQuoted" || part.type === "LocaleString") return joinParts(part.parts, true)
  if (part.type === "Glob" || part.type === "ExtendedGlob") return ANY_NAME
  if (part.type === "BraceExpansion") return /^["'\\]*[{-]/.test(word) ? ANY_WORDS : ANY_NAME
  if (part.type === "ProcessSubstitution") return `/dev/fd/${ANY_TEXT}`
  if (/^\$\{?HOME\}?$/.test(part.text)) return "~"
  if (/^\$\{?PWD\}?$/.test(part.text)) return "."
  return quoted && !part.text.includes("@") ? ANY_TEXT : ANY_WORDS
}

export const joinParts = (parts: ReadonlyArray<WordPart>, quoted: boolean, word = ""): string =>
  parts.map((part) => textOf(part, quoted, word)).join("")

export const valueOf = ({ parts, value, text }: Word): string =>
  parts ? joinParts(parts, false, text) : value

/** A program's bare name, in lower case as on macOS and Windows. Undefined if the word could name any. */
export const programOf = (word: string): string | undefined => {
  const name = word.slice(word.lastIndexOf("/") + 1)
  if (!isKnown(name) || word.includes(ANY_WORDS) || word.includes(ANY_NAME)) return undefined
  return name.toLowerCase().replace(/^=|\.(exe|com|cmd|bat|ps1)$/g, "")
}

/** Which of a program's options take a value: the letters, then the long names. */
export type Valued = readonly [letters: string, names?: string]

interface Options {
  /** Each as `-x` or `--name`, with its value if it has one. */
  readonly flags: ReadonlyArray<readonly [flag: string, value?: string | undefined]>
  readonly operands: Words
  /** Some word could turn out to be any option. */
  readonly unsure: boolean
  /** Takes `-x` and `--name`, which the command may have abbreviated. */
  has(...wanted: Words): boolean
  value(...wanted: Words): string | undefined
}

const abbreviates = (flag: string, wanted: string): boolean =>
  flag === wanted || (flag.length > 2 && flag.startsWith("--") && wanted.startsWith(flag))

const couldBeFlag = (word: string): boolean =>
  word.includes(ANY_WORDS) || (word.startsWith(ANY_TEXT) && !word.includes("/"))

/** Reads arguments as getopt does. With `leading`, options end at the first operand. */
export const readOptions = (args: Words, [letters, names = ""]: Valued = [""], leading = false): Options => {
  const long = names.split(" ").map((name) => `--${name}`)
  const flags: Array<Options["flags"][number]> = []
  const operands: Array<string> = []
  let [at, unsure] = [0, false]
  while (at < args.length) {
    const word = args[at++] ?? ""
    if (word === "--") break
    unsure ||= couldBeFlag(word)
    if (word.startsWith("--")) {
      const [flag = "", ...value] = word.split("=")
      const takesNext = value.length === 0 && long.some((name) => abbreviates(flag, name))
      flags.push([flag, takesNext ? args[at++] : value.join("=")])
    } else if (/^-./s.test(word)) {
      for (let index = 1; index < word.length; index++) {
        const letter = word.charAt(index)
        const valued = letters.includes(letter)
        flags.push([`-${letter}`, valued ? word.slice(index + 1) || args[at++] : undefined])
        if (valued) break
      }
    } else if (operands.push(word) && leading) break
  }
  const find = (wanted: Words): Options["flags"][number] | undefined =>
    flags.find(([flag]) => wanted.some((it) => abbreviates(flag, it)))
  return {
    flags,
    operands: operands.concat(args.slice(at)),
    unsure: unsure || flags.some(([flag, value]) => !isKnown(flag) || value?.includes(ANY_WORDS)),
    has: (...wanted) => find(wanted) !== undefined,
    value: (...wanted) => find(wanted)?.[1],
  }
}

/** The shell drops a backslash and its line break before it reads a word, where the parser may stop at them. */
export const joinBrokenWords = (script: string): string =>
  script.includes("\\\n")
    ? script.replace(/\\[^]/g, (pair, at: number) =>
        pair === "\\\n" && /\S/.test(script.charAt(at - 1)) ? "" : pair,
      )
    : script
