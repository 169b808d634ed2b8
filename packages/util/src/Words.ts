// Reads the arguments of a chat command as people type them.

export interface Word {
  readonly text: string
  readonly quoted: boolean
}

const QUOTED = /["“”]([^"“”»]*)["“”»]|[„«]([^"“”»„«]*)["“”»]|['‘’]([^'‘’]*)['‘’](?=\s|$)/
/** A backslash before a letter or another backslash separates folders, so one at the end escapes nothing. */
const WINDOWS_PATH = /(?:[a-zA-Z]:\\|[^\s\\]*\\[\p{L}\p{N}_.\\])\S*/u
/** A space after a backslash belongs to the word, unless a flag follows. */
const SHELL_WORD = /((?:\\ (?!--|[–—]\p{L})|\S)+)/u
const WORD = new RegExp([QUOTED, WINDOWS_PATH, SHELL_WORD].map(({ source }) => source).join("|"), "gu")

/** A terminal escapes brackets and the like along with the spaces when it pastes a path. */
const unescaped = (word: string): string =>
  /\\ |^[~.]*\//.test(word) ? word.replace(/\\([ ()[\]{}&'"!$#;,~])/g, "$1") : word

/** Splits arguments at spaces. Straight or curly quotes keep a phrase together, and so does `\ `. */
export const splitWords = (text: string): ReadonlyArray<Word> =>
  Array.from(text.matchAll(WORD), ([whole, double, low, single, shellWord]) => {
    const phrase = double ?? low ?? single
    if (phrase !== undefined) return { text: phrase, quoted: true }
    // Phones turn a typed `--` into a dash.
    const word = whole.replace(/^[–—](?=\p{L})/u, "--")
    return { text: shellWord === undefined ? word : unescaped(word), quoted: false }
  })

export const joinWords = (words: ReadonlyArray<Word>): string => words.map(({ text }) => text).join(" ")

/** For a command to which quoting makes no difference. */
export const wordsOf = (text: string): Array<string> => splitWords(text).map((word) => word.text)

/** All the arguments as one name or path, without their quotes and escapes. */
export const phraseOf = (text: string): string => joinWords(splitWords(text))

/** Reads on, off and their usual synonyms. A phone may have added a full stop. */
export const parseSwitch = (text: string): boolean | undefined =>
  /^(on|yes|true|enable)[.!]?$/i.test(text)
    ? true
    : /^(off|no|false|disable)[.!]?$/i.test(text)
      ? false
      : undefined
