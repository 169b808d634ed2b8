// Sends to other brokers. They are a channel with a route each, so the outbox stores, orders and retries the messages.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { type Channel, SendFailed } from "@c3/core/ports/Channel"
import { plainText, say } from "@c3/core/ports/Content"
import { NO_THREAD, type Route, RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { count, preview } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer, Option, Redacted, Schema } from "effect"
import { createHash } from "node:crypto"
import {
  type AgentMessage,
  AgentMessages,
  BUS_PATH,
  drop,
  Envelope,
  MAX_BYTES,
  quoted,
} from "./AgentMessages.ts"
import { MessagingRepo } from "./MessagingRepo.ts"
import { type Bus, busSection } from "./Settings.ts"

const CHANNEL = "peers"
const GIVE_UP_AFTER = Duration.toMillis("24 hours")
const SEND_DEADLINE = Duration.seconds(15)
const MAX_WAITING = 200

/** One outbox row. `origin` is the route to tell if it is dropped. The receiver enforces the envelope's limits. */
const Part = Schema.Struct({
  envelope: Schema.encodedSchema(Envelope),
  origin: RouteId,
  expiresAt: Schema.Number,
})
type Part = typeof Part.Type

const decodePart = Schema.decodeSync(Schema.parseJson(Part))
const decodeAnswer = Schema.decodeOption(Schema.parseJson(Schema.Struct({ message: Schema.String })))

const post = Effect.fnUntraced(function* (bus: Bus | undefined, peer: string, envelope: Envelope) {
  const url = bus?.peers.get(peer)
  if (!bus || !url) return yield* drop(`${peer} is no longer in peer_bus.peers`)
  const [status, body] = yield* Effect.tryPromise({
    try: async (signal) => {
      const response = await fetch(url + BUS_PATH, {
        method: "POST",
        headers: { authorization: `Bearer ${Redacted.value(bus.token)}`, "content-type": "application/json" },
        body: JSON.stringify(envelope),
        redirect: "manual",
        signal,
      })
      return [response.status, await response.text()] as const
    },
    // The receiver ignores an id that it has seen, so an unknown outcome is safe to retry.
    catch: () => drop("it cannot be reached", true),
  }).pipe(Effect.timeoutFail({ duration: SEND_DEADLINE, onTimeout: () => drop("it does not answer", true) }))
  const message = Option.getOrUndefined(decodeAnswer(body))?.message
  if (status === 200 && message === "stored") return
  const reason = message ?? `its address gave HTTP ${status}, and not as a c3 broker would`
  return yield* drop(preview(reason, 300), status === 408 || status === 429 || status >= 500)
})

const make = Effect.gen(function* () {
  const { transaction } = yield* Store
  const config = yield* Config
  const hooks = yield* Hooks
  const routes = yield* Routes
  const channels = yield* Channels
  const outbox = yield* Outbox
  const repo = yield* MessagingRepo
  const messages = yield* AgentMessages
  /** Why each peer's oldest message is waiting. */
  const troubles = new Map<string, string>()

  const backlog = outbox.countDue(CHANNEL)

  const send = Effect.fnUntraced(function* ({ name: peer }: Route, { envelope, origin, expiresAt }: Part) {
    const attempt =
      (yield* Clock.currentTimeMillis) < expiresAt
        ? post(config.read(busSection), peer, envelope)
        : drop(`${peer} did not take it within 24 hours`)
    const failure = Option.getOrUndefined(yield* Effect.option(Effect.flip(attempt)))
    if (failure?.retry) troubles.set(peer, failure.reason)
    else troubles.delete(peer)
    if (!failure) return 0
    if (!failure.retry) yield* messages.announceDrop(origin, `${envelope.to}@${peer}`, failure.reason)
    return yield* new SendFailed({ kind: failure.retry ? "later" : "rejected", message: failure.reason })
  })

  const noTopics = refuse("Another broker has no topics here.")
  const channel: Channel<Part> = {
    name: CHANNEL,
    isPrivate: true,
    render: (content) => [decodePart(plainText(content))],
    delay: () => Effect.succeed(0),
    send,
    edit: () => Effect.void,
    react: () => noTopics,
    mark: () => Effect.void,
    showWorking: () => Effect.void,
    toast: () => Effect.void,
    link: () => undefined,
    groups: Effect.succeed([]),
    operatorPlace: Effect.succeed(undefined),
    createTopic: () => noTopics,
    findTopic: () => noTopics,
    health: Effect.map(backlog, (waiting) => ({
      channel: CHANNEL,
      summary: [...(config.read(busSection)?.peers.keys() ?? [])].join(", ") || "none",
      problems: waiting.flatMap(({ route, total }) => {
        const { name } = routes.get(route)
        return troubles.has(name)
          ? `${count(total, "message")} waiting for the peer ${name}: ${troubles.get(name)}. c3 tries for 24 hours.`
          : []
      }),
    })),
  }

  /** A broker with no peers never shows this channel. */
  const resume = Effect.gen(function* () {
    const waiting = yield* backlog
    if (waiting.length > 0 || config.read(busSection)?.peers.size) yield* channels.register(channel)
    for (const { route } of waiting) yield* hooks.emit("routeReachable", { route: routes.get(route) })
  })
  yield* hooks.on("configChanged", () => resume)

  const queue = Effect.fnUntraced(function* (peer: Route, envelope: Envelope, origin: RouteId) {
    const address = `${envelope.to}@${peer.name}`
    if (((yield* backlog).find(({ route }) => route === peer.id)?.total ?? 0) >= MAX_WAITING)
      return yield* drop(`${MAX_WAITING} messages already wait for ${peer.name}`)
    const excess = yield* repo.admit(`peer:${address.toLowerCase()}`, `route:${origin}`)
    if (excess) return yield* drop(excess)
    yield* outbox.post(origin, quoted(`To ${address}`, envelope.text), { priority: "answer", alert: false })
    const part: Part = { envelope, origin, expiresAt: (yield* Clock.currentTimeMillis) + GIVE_UP_AFTER }
    // At a higher priority, the outbox would post its own notice of a rejection to the peer.
    return (yield* outbox.post(peer.id, say(JSON.stringify(part)), { priority: "notice" })).last
  }, transaction)

  return {
    resume,
    /** Commits the message, and returns its outbox row. */
    queue: Effect.fnUntraced(function* (bus: Bus, name: string, message: AgentMessage, origin: RouteId) {
      const envelope = { ...message, id: randomId(), broker: bus.name }
      if (Buffer.byteLength(JSON.stringify(envelope)) > MAX_BYTES) return yield* drop("it is over 64 KB")
      yield* messages.checkHops(message)
      // The outbox has a sender for each chat number, so one peer's outage holds up no other.
      const chat = createHash("sha256").update(name).digest().readUIntBE(0, 6)
      const route = yield* routes.ensure({ channel: CHANNEL, chat, thread: NO_THREAD, kind: "peer", name })
      return yield* queue(route, envelope, origin)
    }),
  }
})

export class PeerChannel extends Context.Tag("c3/work/PeerChannel")<
  PeerChannel,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(PeerChannel, make)
}
