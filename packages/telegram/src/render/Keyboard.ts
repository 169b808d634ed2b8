// Fits buttons to Telegram, which silently cuts a long row or keyboard, and refuses a message for one bad address.
import { type Button, code, say, type Span } from "@c3/core/ports/Content"
import { Array as Arrays } from "effect"
import { webAddress } from "./Links.ts"

const MAX_IN_ROW = 8
const MAX_IN_KEYBOARD = 300

export type Keyboard = ReadonlyArray<ReadonlyArray<Button>>

const isRefused = ({ url }: Button): boolean => url !== undefined && webAddress(url) === undefined

/** A line for each button whose address Telegram would refuse, such as one on localhost. */
export const refusedAsText = (rows: Keyboard): ReadonlyArray<Span> =>
  rows
    .flat()
    .filter(isRefused)
    .flatMap(({ text, url = "" }) => say(`\n${text}: `, code(url)).spans)

/** The other buttons, in order, as one keyboard for each message that they need. */
export const keyboardsOf = (rows: Keyboard): ReadonlyArray<Keyboard> => {
  const keyboards: Array<Array<ReadonlyArray<Button>>> = []
  let room = 0
  const accepted = rows.map((row) => row.filter((button) => !isRefused(button)))
  for (const row of accepted.flatMap((it) => Arrays.chunksOf(it, MAX_IN_ROW))) {
    if (row.length > room) {
      keyboards.push([])
      room = MAX_IN_KEYBOARD
    }
    keyboards.at(-1)?.push(row)
    room -= row.length
  }
  return keyboards
}
