// File names as git prints them, which are bytes and need not be UTF-8.
import { spellOutInvisible } from "@c3/util/Text"
import { isUtf8 } from "node:buffer"

const SURROGATE_BASE = 0xdc00
const RAW_BYTE = /[\udc80-\udcff]/gu

/** Loses nothing: in a name that is not UTF-8, each byte past ASCII becomes a lone surrogate. */
export const nameFrom = (bytes: Buffer): string =>
  isUtf8(bytes)
    ? bytes.toString()
    : String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : SURROGATE_BASE + byte)))

export const hasRawBytes = (name: string): boolean => name.search(RAW_BYTE) >= 0

export const bytesOf = (name: string): Buffer =>
  hasRawBytes(name)
    ? Buffer.concat(
        Array.from(name, (it) => (hasRawBytes(it) ? Buffer.of(it.charCodeAt(0) & 0xff) : Buffer.from(it))),
      )
    : Buffer.from(name)

/** For the standard input of a command that has `-z`. */
export const listOf = (names: ReadonlyArray<string>): Buffer =>
  Buffer.concat(names.map((name) => bytesOf(`${name}\0`)))

/** Splits what `-z` prints. An unfinished last field is left out. */
export function* fieldsIn(output: Buffer): Generator<Buffer, undefined> {
  for (let at = 0, end = output.indexOf(0); end >= 0; at = end + 1, end = output.indexOf(0, at))
    yield output.subarray(at, end)
  return undefined
}

/** On one line, with nothing unseen that could make it pass for another name. A long one loses its start. */
export const shownName = (name: string, limit = 120): string => {
  const bytesSpelled = name.replace(RAW_BYTE, (it) => `⟨0x${(it.charCodeAt(0) & 0xff).toString(16)}⟩`)
  const shown = Array.from(spellOutInvisible(bytesSpelled).replaceAll("\n", "⟨U+000A⟩"))
  return shown.length > limit ? `…${shown.slice(1 - limit).join("")}` : shown.join("")
}
