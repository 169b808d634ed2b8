// Agents that write to each other, on this broker and over the peer bus.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { AgentMessages } from "./AgentMessages.ts"
import { MessagingRepo, messagingTables } from "./MessagingRepo.ts"
import { messagingOperations } from "./Operations.ts"
import { PeerChannel } from "./PeerChannel.ts"
import { startPeerListener } from "./PeerListener.ts"
import { busSection, limitsSection } from "./Settings.ts"

export const messaging = feature({
  title: "Messages between agents",
  sections: [limitsSection, busSection],
  tables: [messagingTables],
  layer: PeerChannel.layer.pipe(
    Layer.provideMerge(AgentMessages.layer),
    Layer.provideMerge(MessagingRepo.layer),
  ),
  operations: messagingOperations,
  start: Effect.flatMap(PeerChannel, ({ resume }) => Effect.zipRight(resume, startPeerListener)),
})
