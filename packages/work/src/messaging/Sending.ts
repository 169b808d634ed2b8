import { Outbox } from "@c3/core/outbound/Outbox"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Duration, Effect, Option } from "effect"
import { drop, type Dropped, type Letter, MAX_BYTES, MAX_NAME } from "./AgentMessage.ts"
import { Mailroom } from "./AgentMessages.ts"
import { makePeerChannel } from "./PeerChannel.ts"
import { busSection } from "./Settings.ts"
import { Traffic } from "./Traffic.ts"

const PEER_WAIT = Duration.seconds(5)

/** Sends a letter and says how it went. A drop is announced in `origin`, the sender's route. */
export type Send = (letter: Letter, origin: number) => Effect.Effect<string, Refusal>

export const makeSend = Effect.gen(function* () {
  const { requireDisk } = yield* Store
  const config = yield* Config
  const routes = yield* Routes
  const outbox = yield* Outbox
  const traffic = yield* Traffic
  const mailroom = yield* Mailroom
  const queueForPeer = yield* makePeerChannel

  const reachable = (origin: number): string => {
    const names = [
      ...routes
        .all()
        .filter(({ id }) => id !== origin && mailroom.isOpen(id))
        .map(mailroom.addressOf),
      ...[...(config.read(busSection)?.peers.keys() ?? [])].map((peer) => `NAME@${peer}`),
    ]
    return names.length > 0 ? ` Open to messages: ${names.slice(0, 30).join(", ")}.` : ""
  }

  const dispatch = Effect.fnUntraced(function* (
    letter: Letter,
    origin: number,
  ): Effect.fn.Return<string, Dropped | Refusal> {
    yield* requireDisk
    if (Buffer.byteLength(letter.text) > MAX_BYTES) return yield* drop("it is over 64 KB")
    const bus = config.read(busSection)
    const [, name = "", peer = ""] = /^(.+?)\s*@\s*([^@]+)$/.exec(letter.to) ?? []
    if (bus?.peers.has(peer.toLowerCase())) {
      const row = yield* queueForPeer(bus, peer.toLowerCase(), { ...letter, to: name }, origin)
      const outcome = yield* outbox.delivered(row).pipe(
        Effect.mapError(({ message }) => refuse(`Dropped: ${message}.`)),
        Effect.timeoutOption(PEER_WAIT),
      )
      return Option.isSome(outcome)
        ? `Sent to ${letter.to}.`
        : `Queued for ${letter.to}. c3 tries for 24 hours, so do not send it again.`
    }
    const route = yield* mailroom.find(letter.to)
    yield* mailroom.deliver(route, letter, `route:${origin}`)
    return `Sent to ${route.name}.`
  })

  const send: Send = Effect.fnUntraced(function* (letter, origin) {
    const to = letter.to.trim().replace(/^@/, "")
    if (to === "" || to.length > MAX_NAME || letter.text.trim() === "")
      return yield* refuse(
        `Give a name and a text, such as backend and "Is the API ready?".${reachable(origin)}`,
      )
    return yield* Effect.catchTag(dispatch({ ...letter, to }, origin), "Dropped", ({ reason }) =>
      Effect.zipRight(
        traffic.announceDrop(origin, preview(to), reason),
        refuse(`Dropped: ${reason}.${reachable(origin)}`),
      ),
    )
  })
  return send
})
