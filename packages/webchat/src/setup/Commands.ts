import { ensureRunning } from "@c3/client/BrokerProcess"
import { print, printJson } from "@c3/client/Output"
import { withBroker } from "@c3/client/WithBroker"
import { type LocalCommand, command, json, toggle } from "@c3/core/runtime/CliCommand"
import { count } from "@c3/util/Text"
import { Effect } from "effect"
import { GetAuthority, LogOut } from "../Api.ts"

export const webCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "web link",
    summary: "Log a browser in to the web chat",
    details:
      "The link works once, for 10 minutes. It goes to your private chat with the bot, or with no Telegram it is printed.",
    params: { here: toggle("print", "Print the link instead of sending it") },
    run: Effect.fnUntraced(function* ({ here }) {
      const { offerLink } = yield* Effect.promise(() => import("./Link.ts"))
      yield* Effect.zipRight(ensureRunning, offerLink(here))
    }),
  }),
  command({
    name: "web logout",
    summary: "Log every browser out, and cancel unused links",
    params: {},
    run: Effect.fnUntraced(function* () {
      const { browsers } = yield* withBroker(LogOut, {})
      yield* print(`Logged out ${count(browsers, "browser")}. Unused links no longer work.`)
    }),
  }),
  command({
    name: "web ca",
    summary: "Show the certificate that your devices must trust",
    params: { json },
    run: Effect.fnUntraced(function* (flags) {
      const authority = yield* withBroker(GetAuthority, {})
      if (flags.json) return yield* printJson(authority)
      yield* print(
        `File:     ${authority.path}`,
        `Address:  ${authority.url}`,
        `SHA-256:  ${authority.fingerprint}`,
        "",
        "Install it on each device as a trusted authority, once the device shows the same fingerprint.",
        "On an iPhone, also turn it on in Settings > General > About > Certificate Trust Settings.",
      )
    }),
  }),
]
