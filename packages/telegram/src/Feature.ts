// The Telegram channel.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { Bot } from "./Bot.ts"
import { Chats } from "./Chats.ts"
import { startPolling } from "./inbound/Poller.ts"
import { PollingHealth } from "./inbound/PollingHealth.ts"
import { ChatApi } from "./outbound/ChatApi.ts"
import { Indicators } from "./outbound/Indicators.ts"
import { PollRepo, pollTables } from "./outbound/PollRepo.ts"
import { nameTopics } from "./outbound/TopicNames.ts"
import { pairingOperations } from "./pairing/Operations.ts"
import { Pairing } from "./pairing/Pairing.ts"
import { telegramSection } from "./Settings.ts"
import { telegramSetup } from "./setup/Setup.ts"
import { registerChannel } from "./TelegramChannel.ts"

export const telegram = feature({
  title: "Telegram",
  sections: [telegramSection],
  tables: [pollTables],
  layer: Layer.scopedDiscard(Effect.zipRight(registerChannel, nameTopics)).pipe(
    Layer.provideMerge(Layer.merge(Pairing.layer, Indicators.layer)),
    Layer.provideMerge(Layer.mergeAll(ChatApi.layer, PollingHealth.layer, PollRepo.layer)),
    Layer.provideMerge(Chats.layer),
    Layer.provideMerge(Bot.layer),
  ),
  operations: pairingOperations,
  start: startPolling,
  ...telegramSetup,
})
