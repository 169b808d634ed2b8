// Reads the words of chat commands, however a phone wrote their quotes and dashes.
import { plainDashes, plainPunctuation, straightQuotes } from "@c3/util/Keyboard"

const QUOTED = /^["“”„«]([^]*)["“”»]$|^['‘’]([^]*)['‘’]$/

/** Takes off quotes that enclose the whole text. `"a" and "b"` keeps them. */
export const unquote = (given: string): string => {
  const text = given.trim()
  const [, double, single] = QUOTED.exec(text) ?? []
  const inner = double ?? single
  if (inner === undefined) return text
  const [, before] =
    (double === undefined ? /(\S?)['‘’](?!\p{L})|(?<!\p{L})['‘’]/u : /(\S?)["“”]/).exec(inner) ?? []
  // An inner quote that follows a word would close the first one.
  return before && !/[=(:[]/.test(before) ? text : inner.trim()
}

/** The source of a pattern for `--name`, however a phone wrote its dashes. */
export const flag = (name: string): string => `(?:--|[–—]-?)${name.replaceAll("-", "[-_‐‑–—]")}`

const LEADING = new RegExp(`^(?:(${flag("in-place")})|(${flag("confirm")})|(\\S+))\\s*`, "i")

interface Addressed {
  readonly name: string
  /** As it was typed, line breaks and all. */
  readonly rest: string
  readonly inPlace: boolean
  readonly confirm: boolean
}

/** Reads `NAME REST`. Flags count only before the rest, which may well mention one. */
export const parseAddressed = (args: string): Addressed => {
  const found = { name: "", rest: args.trim(), inPlace: false, confirm: false }
  while (true) {
    const [whole, inPlace, confirm, word] = LEADING.exec(found.rest) ?? []
    if (whole === undefined || (word !== undefined && found.name !== "")) return found
    found.rest = found.rest.slice(whole.length)
    found.inPlace ||= inPlace !== undefined
    found.confirm ||= confirm !== undefined
    if (word !== undefined) found.name = unquote(word.replace(/[:,]$/, ""))
  }
}

const LEADING_FLAGS = new RegExp(`^(?:(?:${flag("in-place")}|${flag("confirm")})(?:\\s+|$))*`, "i")

/** Reads `REST`, after any flags. */
export const parseUnaddressed = (args: string): Omit<Addressed, "name"> => {
  const flags = LEADING_FLAGS.exec(args.trim())?.[0] ?? ""
  return { ...parseAddressed(flags), rest: args.trim().slice(flags.length) }
}

/** In quoted text only dashes change, since here quotes often stand around a whole command and its flags. */
export const asTyped = (text: string): string =>
  straightQuotes(text).replace(/('[^']*'|"[^"]*")|[^'"]+/g, (part, quoted) =>
    quoted ? plainDashes(part) : plainPunctuation(part),
  )

/** People mark code with backticks, which a shell would run and then run the output of. */
export const withoutTicks = (text: string): string => text.trim().replace(/^`([^`]+)`$/, "$1")

/** Takes off quotes around a whole command. Those around a program's path are the shell's. */
export const unquoteCommand = (given: string): string => {
  const text = withoutTicks(given)
  return /^\W\s*[./~$]/.test(text) ? text : unquote(text)
}
