// Opening a topic to other agents' messages, and sending one.
import { Managed } from "@c3/agents/Managed"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { findByName } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { optionalWord, phrase, word } from "@c3/core/runtime/CliCommand"
import { Config } from "@c3/core/runtime/Config"
import { required } from "@c3/core/runtime/Fields"
import { type Caller, operation } from "@c3/core/runtime/Operation"
import { chatRoute } from "@c3/core/runtime/Tools"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { preview, shorten } from "@c3/util/Text"
import { parseSwitch } from "@c3/util/Words"
import { Duration, Effect, Option, Schema } from "effect"
import { type AgentMessage, AgentMessages, drop, MAX_BYTES, MAX_NAME } from "./AgentMessages.ts"
import { PeerChannel } from "./PeerChannel.ts"
import { busSection, OPT_IN } from "./Settings.ts"

const section = "messaging"
const PEER_WAIT = Duration.seconds(5)
const QUOTE_KEPT = 4000
const ADDRESSED = /^(?:["“]([^"“”]+)["”]|(\S+?)[:,]?)\s+([^]+)$/

const optIn = operation({
  name: "messaging/opt-in",
  summary: "Let other agents write to a topic",
  input: Schema.Struct({ topic: Schema.String, setting: Schema.optional(Schema.String) }),
  output: Schema.String,
  run: Effect.fnUntraced(function* ({ topic, setting }, caller) {
    const routes = yield* Routes
    // This creates the DM's route, so that it can be named.
    yield* (yield* Channels).operatorRoute()
    const { id, name } = caller.via === "chat" ? caller.route : yield* findByName(routes.all(), topic)
    if (setting)
      yield* routes.setSetting(id, OPT_IN, parseSwitch(setting) ?? (yield* refuse("Say on or off.")))
    return routes.setting(id, OPT_IN)
      ? `Other agents can write to ${name}. Their messages are shown there, and its agent may act on them.`
      : `Other agents cannot write to ${name}.`
  }),
})
  .chat({
    name: "agent_messages",
    section,
    usage: "[on|off]",
    summary: "Let other agents write to this topic",
    details: "For two agents to talk both ways, turn it on in both topics.",
    parse: ({ route, args }) => Effect.succeed({ topic: route.name, setting: args }),
  })
  .cli({ name: "agent-messages", params: { topic: word("TOPIC"), setting: optionalWord("on|off") } })

const SendRequest = Schema.Struct({
  to: required(Schema.String, "An agent's or topic's name, or NAME@MACHINE for one on another machine"),
  text: required(Schema.String, "All that the receiver needs: it cannot see your conversation"),
})

const senderOf = Effect.fnUntraced(function* (session: SessionState, to: string) {
  const { route, info, turn } = session
  const [messages, routes, managed] = yield* Effect.all([AgentMessages, Routes, Managed])
  const origin = yield* chatRoute(session)
  const target = Option.getOrUndefined(yield* Effect.option(messages.find(to.trim())))
  if (target?.id === route) return yield* refuse(`${target.name} is your own topic.`)
  // A model can act on a message before its host's receipt arrives, so rows on offer count too.
  const offered = (yield* (yield* InboxRepo).offeredTo(info.id)).map(({ message }) => message)
  return {
    origin,
    from:
      route === null ? (managed.agentOf(info.id)?.name ?? info.label) : messages.addressOf(routes.get(route)),
    hops: 1 + Math.max(turn.hops ?? 0, ...offered.map(({ hops }) => hops ?? 0)),
    heardMember: turn.heardMember || offered.some(({ sender }) => sender.role === "member"),
  }
})

/** `origin` is the sender's route, where a drop is announced. The CLI writes in the DM's name. */
const addSender = Effect.fnUntraced(function* (request: typeof SendRequest.Type, caller: Caller) {
  if (caller.via === "tool") return { ...request, ...(yield* senderOf(caller.session, request.to)) }
  const route = caller.via === "chat" ? caller.route : yield* (yield* Channels).operatorRoute()
  if (!route) return yield* refuse("No operator is paired. Run: c3 setup")
  return {
    ...request,
    origin: route.id,
    from: (yield* AgentMessages).addressOf(route),
    hops: 1,
    heardMember: false,
  }
})

const deliver = Effect.fnUntraced(function* (message: AgentMessage, origin: RouteId) {
  const messages = yield* AgentMessages
  yield* (yield* Store).requireDisk
  if (Buffer.byteLength(message.text) > MAX_BYTES) return yield* drop("it is over 64 KB")
  const bus = (yield* Config).read(busSection)
  const [, name = "", peer = ""] = /^(.+?)\s*@\s*([^@]+)$/.exec(message.to) ?? []
  if (bus?.peers.has(peer.toLowerCase())) {
    const row = yield* (yield* PeerChannel).queue(bus, peer.toLowerCase(), { ...message, to: name }, origin)
    const outcome = yield* (yield* Outbox).delivered(row).pipe(
      Effect.mapError((failure) => refuse(`Dropped: ${failure.message}.`)),
      Effect.timeoutOption(PEER_WAIT),
    )
    return Option.isSome(outcome)
      ? `Sent to ${message.to}.`
      : `Queued for ${message.to}. c3 tries for 24 hours, so do not send it again.`
  }
  const relayed = yield* messages.relay(message, origin)
  if (relayed !== undefined) return relayed
  const route = yield* messages.find(message.to)
  yield* messages.deliver(route, message, `route:${origin}`)
  return `Sent to ${route.name}.`
})

const refuseWithNames = Effect.fnUntraced(function* (why: string, origin: RouteId) {
  const [{ isOpen, addressOf }, routes, config] = yield* Effect.all([AgentMessages, Routes, Config])
  const open = routes.all().filter(({ id }) => id !== origin && isOpen(id))
  const peers = Array.from(config.read(busSection)?.peers.keys() ?? [], (peer) => `NAME@${peer}`)
  const names = [...open.map(addressOf), ...peers].slice(0, 30).join(", ")
  return yield* refuse(names ? `${why} Open to messages: ${names}.` : why)
})

const send = operation({
  name: "messaging/send",
  input: SendRequest,
  output: Schema.String,
  prepare: addSender,
  // Otherwise a member could reach, through this agent, a session that runs tools without asking.
  tap: ({ heardMember, to, text }) =>
    Effect.succeed(
      heardMember
        ? { title: "Message another agent on a group member's word?", detail: `To: ${to}\n\n${text}` }
        : undefined,
    ),
  run: Effect.fnUntraced(function* ({ from, to: given, text, hops, origin }, caller) {
    const { announceDrop, isOpen } = yield* AgentMessages
    const to = given.trim().replace(/^@/, "")
    if (to === "" || to.length > MAX_NAME || text.trim() === "")
      return yield* refuseWithNames(
        'Give a name and a text, such as backend and "Is the API ready?".',
        origin,
      )
    const outcome = yield* Effect.catchTag(
      deliver({ from, to, text, hops }, origin),
      "Dropped",
      ({ reason }) =>
        Effect.zipRight(
          announceDrop(origin, preview(to), reason),
          refuseWithNames(`Dropped: ${reason}.`, origin),
        ),
    )
    return caller.via !== "tool" || (caller.session.route !== null && isOpen(caller.session.route))
      ? outcome
      : `${outcome} No answer can reach you, since your own topic has not opted in (/agent_messages on).`
  }),
})
  .chat({
    name: "message_agent",
    section,
    usage: "NAME TEXT",
    summary: "Write to another agent in this topic's name",
    details: "For example: /message_agent backend is the API ready?",
    parse: ({ args, message: { replyTo } }) => {
      const [, quoted, bare = "", words = ""] = ADDRESSED.exec(args) ?? []
      const quote =
        replyTo?.text && `\n\nIt is about this, from ${replyTo.author}:\n${shorten(replyTo.text, QUOTE_KEPT)}`
      return Effect.succeed({ to: quoted ?? bare, text: words && words + (quote ?? "") })
    },
  })
  .cli({
    name: "message-agent",
    summary: "Write to an agent or topic that has opted in",
    details: 'For example: c3 message-agent backend@laptop "Is the API ready?"',
    params: { to: word("NAME"), text: phrase("TEXT") },
    parse: ({ to, text = "" }) => Effect.succeed({ to, text }),
  })
  .tool({
    name: "message_agent",
    description:
      "Send a message to another agent or topic that has opted in. It returns at once; any answer arrives later as a message. Never send a mere thanks or acknowledgement.",
  })

export const messagingOperations = [optIn, send]
