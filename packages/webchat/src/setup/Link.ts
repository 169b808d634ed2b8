import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { qrCode } from "@c3/client/QrCode"
import { atTerminal } from "@c3/client/Questions"
import { Console, Effect } from "effect"
import { MakeLink } from "../Api.ts"

/** It does not open the browser, since other users of the machine could read the link on its command line. */
export const offerLink = Effect.fnUntraced(function* (here: boolean) {
  const { link, isLocalOnly } = yield* callBroker(MakeLink, { print: here })
  if (link === undefined)
    return yield* print("A login link is in your private chat with the bot. To print one here, add --print.")
  yield* print(
    `Open this link${isLocalOnly ? " in a browser on this computer" : ""}. It works once, for 10 minutes.`,
    `\n  ${link}\n`,
    "Whoever opens it can run commands on this machine, so keep it to yourself.",
  )
  if (!isLocalOnly && atTerminal()) yield* Console.log(`\n${qrCode(link)}`)
})
