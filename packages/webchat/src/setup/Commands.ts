import { ensureRunning } from "@c3/client/BrokerProcess"
import { type LocalCommand, command, toggle } from "@c3/core/runtime/CliCommand"
import { Effect } from "effect"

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
]
