import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { qrCode } from "@c3/client/QrCode"
import { atTerminal } from "@c3/client/Questions"
import { count } from "@c3/util/Text"
import { Clock, Console, Effect } from "effect"
import { AwaitPairing, OpenPairing, type PairingKind } from "../PairingApi.ts"

const instructions = (kind: PairingKind, bot: string, link: string, code: string): string =>
  kind === "dm"
    ? `Pair your Telegram account. Open this link and press Start:\n\n  ${link}\n\n` +
      `Or send @${bot} the code ${code} in a private chat.\n` +
      "Whoever sends it can run commands on this machine, so keep it to yourself."
    : `Pair a group. Create one in Telegram, then open this link and choose it:\n\n  ${link}\n\n` +
      `Or make @${bot} an admin of the group and send the code ${code} there.`

export const showCode = Effect.fnUntraced(function* (kind: PairingKind, groupName: string | undefined) {
  const { bot, link, code, expiresAt } = yield* callBroker(OpenPairing, { kind, groupName })
  const minutes = Math.round((expiresAt - (yield* Clock.currentTimeMillis)) / 60_000)
  yield* print(`\n${instructions(kind, bot, link, code)}`)
  yield* print(`The code works once, within ${count(minutes, "minute")}.`)
  if (atTerminal()) yield* Console.log(`\n${qrCode(link)}`)
})

/** Gives the id of the user or group that sent the code. */
export const waitForCode = Effect.fnUntraced(function* (kind: PairingKind) {
  while (true) {
    const news = yield* callBroker(AwaitPairing, { kind })
    if (news.state === "paired") {
      const who = kind === "dm" ? `${news.name} (user ${news.id}) as an operator` : `the group ${news.name}`
      return yield* Effect.as(print(`✓ Paired ${who}.`), news.id)
    }
    yield* print(`! ${news.message}`)
  }
})
