// A member's end of the link: says hello, takes in what the hub relays, and gives up routes that have moved.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Intake } from "@c3/core/inbound/Intake"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Arrival } from "@c3/core/ports/Channel"
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { VERSION } from "@c3/core/runtime/Version"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { OtherMachines, type Relay } from "@c3/core/sessions/OtherMachines"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Deferred, Duration, Effect, Either, Layer, Schema, Stream } from "effect"
import type { Duplex } from "node:stream"
import { piecesOf } from "../link/Files.ts"
import type { MemberHandlers } from "../link/Rpcs.ts"
import { type Addressed, CHANNEL, PROTOCOL, whereOf } from "../link/Wire.ts"
import { makeRouteUse } from "../RouteUse.ts"
import { makeHubChannel } from "./HubChannel.ts"
import { Membership } from "./Membership.ts"

const HELLO_DEADLINE = Duration.seconds(30)
const HAND_BACK_AT_ONCE = 500
const RETRY_AFTER = Duration.seconds(5)

const arrivalOf = ({ place, item }: Addressed): Arrival => {
  const { chat, thread } = place
  if (item._tag === "Message")
    return {
      kind: "message",
      place: { ...place, channel: CHANNEL },
      message: item.message,
      typed: item.typed,
      key: item.key,
    }
  return item._tag === "Tap"
    ? { kind: "tap", channel: CHANNEL, chat, thread, ...item }
    : { kind: "event", channel: CHANNEL, chat, ...item }
}

const make = Effect.gen(function* () {
  const [store, membership, routes, hooks] = yield* Effect.all([Store, Membership, Routes, Hooks])
  const [intake, inbox, limits, outbox] = yield* Effect.all([Intake, InboxRepo, QueueLimits, Outbox])
  const [endpoints, others] = yield* Effect.all([Endpoints, OtherMachines])
  const here = yield* makeRouteUse
  const offered = new Map<string, string | Uint8Array>()
  const { channel, call, resume } = yield* makeHubChannel(offered)
  yield* (yield* Channels).register(channel)
  const oneHandBack = (yield* Effect.makeSemaphore(1)).withPermits(1)

  /** Messages that this machine made itself, such as a schedule's, have no copy on the hub, and are set aside. */
  const handBack = Effect.fnUntraced(function* (route: RouteId) {
    for (let holder; (holder = membership.holderOf(route)) !== undefined;) {
      const rows = yield* inbox.list(route, "queued", HAND_BACK_AT_ONCE)
      if (rows.length === 0) return
      const relays = rows.flatMap(({ message }) => message.relay ?? [])
      const unknown = new Set(yield* call((hub) => hub.HandBack({ relays }), refuse))
      const kept = rows.filter(({ message: { relay } }) => relay === undefined || unknown.has(relay))
      yield* store.transaction(
        Effect.zipRight(
          inbox.remove(rows.filter((row) => !kept.includes(row))),
          limits.setAside(route, kept, `this topic is on ${holder} now`),
        ),
      )
    }
  }, oneHandBack)

  const workers = yield* makeWorkers(
    "Handing back route",
    Effect.fnUntraced(function* (route: RouteId): Effect.fn.Return<Next> {
      if (membership.holderOf(route) === undefined) return "idle"
      yield* here.release(route, true)
      if (!membership.link()) return "idle"
      return (yield* Effect.isSuccess(handBack(route))) ? "idle" : RETRY_AFTER
    }),
  )

  const relay: Relay = {
    holderOf: membership.holderOf,
    acquire: (route) =>
      Effect.flatMap(
        call((hub) => hub.Hold({ to: whereOf(routes.get(route)) }), refuse),
        membership.learn,
      ),
    wake: workers.wake,
  }
  const followMembership = (): void => {
    if (membership.joined()) return others.set(relay)
    if (others.relay() === relay) others.set(undefined)
    membership.link()?.close("this machine has left the hub")
  }
  followMembership()
  yield* hooks.on("membershipChanged", () => Effect.sync(followMembership))
  yield* hooks.on("holderChanged", ({ route }) => (membership.joined() ? workers.wake(route) : Effect.void))

  /** Serves one link until it ends, and returns why it did. It refuses with the hub's reason for not admitting it. */
  const serve = Effect.fnUntraced(function* (stream: Duplex) {
    const { connectToHub } = yield* Effect.promise(() => import("../link/Connection.ts"))
    const joined = membership.joined()
    if (!joined) return yield* refuse("This machine has not joined a hub.")
    const greeted = yield* Deferred.make<void>()
    const handlers: MemberHandlers = {
      Receive: Effect.fnUntraced(function* ({ items }) {
        yield* greeted
        // What is only in memory must not be confirmed.
        if (store.inMemory) return yield* Effect.dieMessage("The database is out of order.")
        yield* intake.accept(items.map(arrivalOf))
      }),
      Update: ({ directory }) => Effect.zipRight(greeted, membership.learn(directory)),
      Release: Effect.fnUntraced(function* ({ to, force }) {
        yield* greeted
        const route = routes.find({ channel: CHANNEL, ...to })
        const inUse = route && (yield* here.release(route.id, force))
        if (!route || inUse !== undefined) return inUse ?? null
        membership.noteReleased(route.id)
        yield* Effect.ignore(handBack(route.id))
        return null
      }),
      Upload: ({ handle }) => {
        const source = offered.get(handle)
        return source === undefined ? Stream.fail(refuse("its file is gone.")) : piecesOf(source)
      },
      Call: ({ name, body }) => endpoints.call(name, body),
      Dismiss: () => membership.setJoined(undefined),
    }
    const link = yield* connectToHub(stream, handlers)
    const hello = link.client.Hello({
      protocol: PROTOCOL,
      id: joined.id,
      name: joined.name,
      version: VERSION,
    })
    const welcome = yield* Effect.either(
      Effect.raceFirst(Effect.timeout(hello, HELLO_DEADLINE), Effect.flip(link.ended)),
    )
    if (Either.isLeft(welcome)) {
      const { left } = welcome
      if (typeof left === "string") return left
      return left._tag === "Refusal" ? yield* left : "the hub did not answer"
    }
    yield* membership.learn(welcome.right, true)
    membership.link()?.close("the hub has connected again")
    yield* membership.setLink(link)
    yield* Effect.addFinalizer(() =>
      membership.link() === link ? membership.setLink(undefined) : Effect.void,
    )
    yield* Deferred.succeed(greeted, undefined)
    yield* Effect.all([outbox.recover, resume, workers.wakeAll(inbox.routesWith("queued"))])
    return yield* link.ended
  }, Effect.scoped)

  return {
    serve,
    /** Calls one of the hub's operations for members. */
    request: <Input, Output, InputJson, OutputJson>(
      { name, input, output }: Endpoint<Input, Output, InputJson, OutputJson>,
      value: Input,
    ): Effect.Effect<Output, Refusal> =>
      Effect.flatMap(
        call((hub) => hub.Request({ name, body: Schema.encodeSync(input)(value) }), refuse),
        (answer) =>
          Effect.mapError(Schema.decodeUnknown(output)(answer), () =>
            refuse("The hub gave an answer that this version cannot read. Update c3 on both."),
          ),
      ),
  }
})

export class Member extends Context.Tag("c3/machines/Member")<Member, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Member, make)
}
