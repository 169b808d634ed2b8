import { Channels } from "@c3/core/outbound/Channels"
import { say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { findByName } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { Commands } from "@c3/core/runtime/Commands"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { feature } from "@c3/core/runtime/Feature"
import { refuse } from "@c3/util/Refusal"
import { shorten } from "@c3/util/Text"
import { parseSwitch } from "@c3/util/Words"
import { Effect, Layer } from "effect"
import { Mailroom } from "./AgentMessages.ts"
import * as Api from "./Api.ts"
import { messagingCommands } from "./Cli.ts"
import { registerMessageTool } from "./MessageTool.ts"
import { runPeerListener } from "./PeerListener.ts"
import { makeSend } from "./Sending.ts"
import { busSection, limitsSection } from "./Settings.ts"
import { messagingTables, Traffic } from "./Traffic.ts"

const section = "messaging"
const QUOTE_KEPT = 4000
const ADDRESSED = /^(?:["“]([^"“”]+)["”]|(\S+?)[:,]?)\s+([^]+)$/

const registrations = Effect.gen(function* () {
  const { serve } = yield* Endpoints
  const commands = yield* Commands
  const channels = yield* Channels
  const routes = yield* Routes
  const mailroom = yield* Mailroom
  const send = yield* makeSend

  const optIn = Effect.fnUntraced(function* ({ id, name }: Route, setting: string) {
    if (setting !== "") yield* mailroom.setOpen(id, parseSwitch(setting) ?? (yield* refuse("Say on or off.")))
    return mailroom.isOpen(id)
      ? `Other agents can write to ${name}. Their messages are shown there, and its agent may act on them.`
      : `Other agents cannot write to ${name}.`
  })

  yield* commands.register(
    {
      name: "agent_messages",
      section,
      usage: "[on|off]",
      summary: "Let other agents write to this topic",
      details: "For two agents to talk both ways, turn it on in both topics.",
      run: ({ route, args }) => Effect.map(optIn(route, args), say),
    },
    {
      name: "message_agent",
      section,
      usage: "NAME TEXT",
      summary: "Write to another agent in this topic's name",
      details: "For example: /message_agent backend is the API ready?",
      run: Effect.fnUntraced(function* ({ route, args, message: { replyTo } }) {
        const [, quoted, bare = "", words = ""] = ADDRESSED.exec(args) ?? []
        const quote =
          replyTo?.text &&
          `\n\nIt is about this, from ${replyTo.author}:\n${shorten(replyTo.text, QUOTE_KEPT)}`
        const text = words && words + (quote ?? "")
        const letter = { from: mailroom.addressOf(route), to: quoted ?? bare, text, hops: 1 }
        return say(yield* send(letter, route.id))
      }),
    },
  )
  yield* serve(
    Api.OptIn,
    Effect.fnUntraced(function* ({ topic, setting }) {
      yield* channels.operatorRoute()
      return { summary: yield* optIn(yield* findByName(routes.all(), topic), setting) }
    }),
  )
  yield* serve(
    Api.SendMessage,
    Effect.fnUntraced(function* (message) {
      const dm = (yield* channels.operatorRoute()) ?? (yield* refuse("No operator is paired. Run: c3 setup"))
      return { summary: yield* send({ ...message, from: mailroom.addressOf(dm), hops: 1 }, dm.id) }
    }),
  )
  yield* registerMessageTool(send)
  yield* runPeerListener
})

/** Agents that write to each other, on this broker and over the peer bus. */
export const messaging = feature({
  title: "Messages between agents",
  sections: [limitsSection, busSection],
  tables: [messagingTables],
  localCommands: messagingCommands,
  layer: Layer.scopedDiscard(registrations).pipe(
    Layer.provideMerge(Mailroom.layer),
    Layer.provideMerge(Traffic.layer),
  ),
})
