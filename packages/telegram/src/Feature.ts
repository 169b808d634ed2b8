import { Channels } from "@c3/core/outbound/Channels"
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { Bot } from "./Bot.ts"
import { Chats } from "./Chats.ts"
import { Pairing } from "./pairing/Pairing.ts"
import { servePairing } from "./pairing/Operations.ts"
import { Poller } from "./inbound/Poller.ts"
import { PollHealth } from "./inbound/PollingHealth.ts"
import { pollTables } from "./outbound/PollRepo.ts"
import { Scheduler } from "./outbound/ChatApi.ts"
import { telegramSection } from "./Settings.ts"
import { telegramSetup } from "./setup/Setup.ts"
import { Signals } from "./outbound/Indicators.ts"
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
