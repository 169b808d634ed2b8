// Shows a link to a phone's camera.
import { Console, Effect } from "effect"
import { renderUnicodeCompact } from "uqr"
import { atTerminal } from "./Questions.ts"

/** White on black whatever the terminal's theme, since not every camera reads an inverted code. */
export const printQrCode = (link: string): Effect.Effect<void> => {
  const code = renderUnicodeCompact(link, { border: 2 }).replace(/^.+$/gm, "  \u001B[97;40m$&\u001B[0m")
  return atTerminal() ? Console.log(`\n${code}`) : Effect.void
}
