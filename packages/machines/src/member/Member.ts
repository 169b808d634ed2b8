// A member's end of the link: says hello, takes in what the hub relays, and gives up routes that have moved.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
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
import { CHANNEL, PROTOCOL, whereOf } from "../link/Wire.ts"
import { makeRouteUse } from "../RouteUse.ts"
import { makeHandBack } from "./HandBack.ts"
import { makeHubChannel } from "./HubChannel.ts"
import { makeIncoming } from "./Incoming.ts"
import { Membership } from "./Membership.ts"
import { allowSetup } from "./OwnChannels.ts"

const HELLO_DEADLINE = Duration.seconds(30)
const RETRY_AFTER = Duration.seconds(5)

const make = Effect.gen(function* () {
  const [store, membership, routes, hooks] = yield* Effect.all([Store, Membership, Routes, Hooks])
  const [inbox, outbox] = yield* Effect.all([InboxRepo, Outbox])
  const [endpoints, others, config] = yield* Effect.all([Endpoints, OtherMachines, Config])
  const here = yield* makeRouteUse
  const offered = new Map<string, string | Uint8Array>()
  const { channel, call, resume } = yield* makeHubChannel(offered)
  yield* (yield* Channels).register(channel)
  const { handBack } = yield* makeHandBack((relays, offered) =>
    call((hub) => hub.HandBack({ relays, offered }), refuse),
  )
  const incoming = yield* makeIncoming

  const workers = yield* makeWorkers(
    "Handing back route",
    Effect.fnUntraced(function* (route: RouteId): Effect.fn.Return<Next> {
      if (membership.holderOf(route) === undefined) return "idle"
      yield* here.release(route, true)
      if (!membership.link() || (yield* inbox.countQueued(route)) === 0) return "idle"
      return (yield* Effect.isSuccess(handBack)) ? "idle" : RETRY_AFTER
    }),
  )

  const relay: Relay = {
    holderOf: membership.holderOf,
    acquire: (route, ifFree) =>
      Effect.flatMap(
        call((hub) => hub.Hold({ to: whereOf(routes.get(route)), ifFree }), refuse),
        membership.learn,
      ),
    wake: workers.wake,
    divert: incoming.isRepeat,
    transcribe: (fileId) => call((hub) => hub.Transcribe({ fileId }), refuse),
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
        return yield* incoming.receive(items)
      }),
      Update: ({ directory }) =>
        Effect.orDie(Effect.all([greeted, membership.learn(directory), handBack], { discard: true })),
      Release: Effect.fnUntraced(function* ({ to, force }) {
        yield* greeted
        const route = routes.find({ channel: CHANNEL, ...to })
        const inUse = route && (yield* here.release(route.id, force))
        if (!route || inUse !== undefined) return inUse ?? null
        membership.noteReleased(route.id)
        yield* Effect.ignore(handBack)
        return null
      }),
      Upload: ({ handle }) => {
        const source = offered.get(handle)
        return source === undefined ? Stream.fail(refuse("its file is gone.")) : piecesOf(source)
      },
      Call: ({ name, body }) => endpoints.call(name, body),
      Dismiss: () =>
        Effect.zipRight(Effect.ignoreLogged(allowSetup(config)), membership.setJoined(undefined)),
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
    yield* Effect.all([outbox.recover, resume])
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
