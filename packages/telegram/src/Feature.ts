import { Channels } from "@c3/core/outbound/Channels"
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { Bot } from "./Bot.ts"
import { Chats } from "./Chats.ts"
import { Pairing } from "./Pairing.ts"
import { servePairing } from "./PairingEndpoints.ts"
import { Poller } from "./Poller.ts"
import { PollHealth } from "./PollHealth.ts"
import { pollTables } from "./Polls.ts"
import { Scheduler } from "./Scheduler.ts"
import { telegramSection } from "./Settings.ts"
import { telegramSetup } from "./setup/Setup.ts"
import { Signals } from "./Signals.ts"
import { makeChannel } from "./TelegramChannel.ts"

const register = Effect.gen(function* () {
  yield* (yield* Channels).register(yield* makeChannel)
  yield* servePairing
})

/** The Telegram channel, for the broker to compose. */
export const telegram = feature({
  title: "Telegram",
  sections: [telegramSection],
  tables: [pollTables],
  layer: Layer.effectDiscard(register).pipe(
    Layer.provide(Poller.layer),
    Layer.provide(Layer.mergeAll(Pairing.layer, PollHealth.layer, Signals.layer)),
    Layer.provide(Scheduler.layer),
    Layer.provide(Chats.layer),
    Layer.provide(Bot.layer),
  ),
  ...telegramSetup,
})
