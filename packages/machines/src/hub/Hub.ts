// The hub's end of each link: admits a member, answers its calls, and keeps it told of the routes.
import { Downloads } from "@c3/core/inbound/Downloads"
import { Channels } from "@c3/core/outbound/Channels"
import { type Channel, DownloadFailed, SendFailed } from "@c3/core/ports/Channel"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { VERSION } from "@c3/core/runtime/Version"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { OtherMachines, type Relay } from "@c3/core/sessions/OtherMachines"
import { catchStoreFailed } from "@c3/core/store/Database"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Context, Deferred, Duration, Effect, Layer, Stream } from "effect"
import type { Duplex } from "node:stream"
import type { Dial } from "../Dial.ts"
import type { Connection } from "../link/Connection.ts"
import { piecesOf } from "../link/Files.ts"
import type { HubHandlers, MemberClient } from "../link/Rpcs.ts"
import { type Greeting, PROTOCOL, type Where, whereOf } from "../link/Wire.ts"
import { checkName } from "../Names.ts"
import { makeDirectory } from "./Directory.ts"
import { makeMemberPosts } from "./MemberPosts.ts"
import { Members } from "./Members.ts"
import { makeMemberSignals } from "./MemberSignals.ts"
import { Moves } from "./Moves.ts"
import { Outgoing } from "./Outgoing.ts"
import { postRepo } from "./PostRepo.ts"
import { queueRepo } from "./QueueRepo.ts"
import { Routing } from "./Routing.ts"

const HELLO_DEADLINE = Duration.seconds(30)
const TOPICS_AN_HOUR = 30

/** A full disk on the hub must not make the member give up on a message. */
const asTemporary = <A>(call: Effect.Effect<A, SendFailed>): Effect.Effect<A, SendFailed> =>
  Effect.mapError(catchStoreFailed(call), (error) =>
    error._tag === "SendFailed" ? error : new SendFailed({ kind: "later", message: error.message }),
  )

const make = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const [members, outgoing, moves, routing] = yield* Effect.all([Members, Outgoing, Moves, Routing])
  const [routes, channels, downloads] = yield* Effect.all([Routes, Channels, Downloads])
  const [hooks, endpoints, others] = yield* Effect.all([Hooks, Endpoints, OtherMachines])
  const services = yield* Effect.context<Channels | Routes>()
  const directory = yield* makeDirectory
  const posts = yield* makeMemberPosts
  const queue = queueRepo(sql)
  const createdAt = new Map<string, ReadonlyArray<number>>()

  const relay: Relay = {
    holderOf: members.holderOf,
    acquire: (route) => moves.acquire(route, undefined),
    wake: outgoing.wakeRoute,
    divert: routing.divert,
    forward: routing.forward,
  }
  const followMembers = (): void => {
    if (members.all().length > 0) others.set(relay)
    else if (others.relay() === relay) others.set(undefined)
  }
  followMembers()
  yield* hooks.on("machineChanged", () => Effect.sync(followMembers))

  const updates = yield* makeWorkers(
    "Updating machine",
    Effect.fnUntraced(function* (name: string): Effect.fn.Return<Next> {
      const link = members.linkTo(name)
      if (link) yield* Effect.exit(link.client.Update({ directory: yield* directory.describe(name) }))
      return "idle"
    }),
  )
  const updateAll = () => Effect.forEach(members.all(), ({ name }) => updates.wake(name))
  for (const event of ["routesChanged", "holderChanged", "configChanged"] as const)
    yield* hooks.on(event, updateAll)

  const admit = Effect.fnUntraced(function* (
    { protocol, id, name: wanted, version }: Greeting,
    pinned?: string,
  ) {
    if (protocol !== PROTOCOL)
      return yield* refuse(
        `The hub has c3 ${VERSION}, which cannot work with ${version}. On ${protocol < PROTOCOL ? "the member" : "the hub"}, run: c3 update`,
      )
    const machine = members.get(pinned ?? wanted)
    if (!machine) return yield* refuse(`The hub has no machine named ${pinned ?? wanted}. Run c3 join again.`)
    if ((machine.id ?? id) !== id)
      return yield* refuse(
        `Another machine is named ${machine.name} on the hub. Choose a name with --name, or there run: c3 machine remove ${machine.name}`,
      )
    return { ...machine, id, version }
  })

  const inChat = <A>(chat: number, use: (channel: Channel) => Effect.Effect<A, Refusal>) =>
    Effect.flatMap(
      Effect.findFirst(channels.all(), (it) =>
        Effect.map(it.groups, (all) => all.some((one) => one.chat === chat)),
      ),
      (found) => (found._tag === "Some" ? use(found.value) : refuse("The hub has no such group.")),
    )

  /** Both creating a topic and looking for one post in the chat. */
  const spendTopic = Effect.fnUntraced(function* (name: string) {
    const now = yield* Clock.currentTimeMillis
    const recent = (createdAt.get(name) ?? []).filter((at) => now - at < Duration.toMillis("1 hour"))
    if (recent.length >= TOPICS_AN_HOUR)
      return yield* refuse(`A machine can make ${TOPICS_AN_HOUR} topics an hour.`)
    createdAt.set(name, [...recent, now])
  })

  /** Serves one link until it ends, and returns why it did. `pinned` is the name that SSH has vouched for. */
  const serve = Effect.fnUntraced(function* (stream: Duplex, pinned?: string) {
    const { connectToMember } = yield* Effect.promise(() => import("../link/Connection.ts"))
    const admitted = yield* Deferred.make<string, Refusal>()
    const ready = yield* Deferred.make<Connection<MemberClient>>()
    /** Every call but `Hello` waits for that. */
    const machine = Effect.catchAll(admitted, () => Effect.interrupt)
    let refusal: Refusal | undefined
    const shown = new Map<number, Route["id"]>()
    const allowed = Effect.fnUntraced(function* (to: Where) {
      const route = directory.find(to)
      return route && (yield* posts.mayPost(yield* machine, route)) ? route : undefined
    })
    const found = Effect.fnUntraced(function* (route: Route) {
      return { at: whereOf(route), directory: yield* directory.describe(yield* machine) }
    })

    const handlers: HubHandlers = {
      ...(yield* Effect.provide(makeMemberSignals(allowed, shown), services)),
      Hello: Effect.fnUntraced(function* (greeting) {
        if (yield* Deferred.isDone(admitted)) return yield* refuse("This link has said hello already.")
        const row = yield* Effect.tapError(admit(greeting, pinned), (it) => Effect.sync(() => (refusal = it)))
        yield* outgoing.dropOldCommands(row.name)
        routing.trackProgress(row.name, shown)
        yield* Deferred.succeed(admitted, row.name)
        yield* members.connected(row, yield* ready)
        return yield* directory.describe(row.name)
      }, Effect.uninterruptible),
      Post: Effect.fnUntraced(function* (posting) {
        return yield* posts.post(yield* machine, (yield* ready).client, posting)
      }, asTemporary),
      Edit: Effect.fnUntraced(function* ({ to, messageId, parcel }) {
        yield* posts.edit(yield* machine, (yield* ready).client, to, messageId, parcel)
      }, asTemporary),
      Toast: ({ tapId, text }) => Effect.flatMap(machine, (name) => routing.toast(name, tapId, text)),
      CreateTopic: Effect.fnUntraced(function* ({ chat, name: wanted }) {
        const name = yield* Effect.tap(machine, spendTopic)
        const route = yield* routes.ensure(yield* inChat(chat, (it) => it.createTopic(chat, wanted)))
        yield* members.setHolder(route.id, name)
        return yield* found(route)
      }),
      FindTopic: Effect.fnUntraced(function* ({ chat, thread }) {
        yield* Effect.tap(machine, spendTopic)
        const route = yield* routes.ensure(yield* inChat(chat, (it) => it.findTopic(chat, thread)))
        yield* routes.setUnreachable(route.id, null)
        return yield* found(route)
      }),
      Hold: Effect.fnUntraced(function* ({ to }) {
        const name = yield* machine
        const route = directory.find(to)
        if (!route) return yield* refuse("The hub no longer has that topic.")
        yield* moves.acquire(route.id, name)
        return yield* directory.describe(name)
      }),
      HandBack: ({ relays }) => Effect.flatMap(machine, (name) => outgoing.takeBack(name, relays)),
      Download: ({ fileId }) =>
        Effect.gen(function* () {
          const [route] = yield* queue.routesWithFile(yield* machine, fileId)
          const file = route === undefined ? undefined : yield* downloads.find(route, fileId)
          if (route === undefined || !file)
            return yield* new DownloadFailed({ retry: false, message: "The hub no longer has the file." })
          const path = yield* downloads.fetch(routes.get(route).channel, file.attachment)
          return Stream.mapError(
            piecesOf(path),
            ({ message }) => new DownloadFailed({ retry: true, message }),
          )
        }).pipe(Stream.unwrap),
      Request: ({ name, body }) =>
        Effect.flatMap(machine, (from) => endpoints.call(`member/${name}`, { machine: from, body })),
    }

    const link = yield* connectToMember(stream, handlers)
    yield* Deferred.succeed(ready, link)
    const greeted = yield* Effect.raceFirst(
      Effect.option(Effect.timeout(admitted, HELLO_DEADLINE)),
      link.ended,
    )
    if (typeof greeted === "string" || greeted._tag === "None")
      return refusal
        ? yield* refusal
        : typeof greeted === "string"
          ? greeted
          : "the other end did not say hello"
    yield* Effect.addFinalizer(() => Effect.ignoreLogged(catchStoreFailed(members.left(greeted.value, link))))
    return yield* link.ended
  }, Effect.scoped)

  return {
    serve,
    /** Lets a machine of this name connect. With `dial`, the hub is the one that dials. */
    add: Effect.fnUntraced(function* (
      given: string,
      options: { readonly id?: string; readonly dial?: Dial } = {},
    ) {
      const name = yield* checkName(given)
      const known = members.get(name)
      const isTaken = name === members.ownName() || (known?.id !== undefined && known.id !== options.id)
      if (isTaken) return yield* refuse(`Another machine is named ${name}. Choose a name with --name.`)
      yield* members.save({
        version: undefined,
        seenAt: undefined,
        ...known,
        name,
        id: options.id,
        dial: options.dial,
      })
      return name
    }),
    /** The hub takes its topics, with the messages that wait in them. Its own data stays on it. */
    remove: Effect.fnUntraced(function* (name: string) {
      for (const route of members.routesOf(name)) yield* moves.seize(route)
      const link = members.linkTo(name)
      if (link) yield* Effect.exit(Effect.timeout(link.client.Dismiss(), "5 seconds"))
      link?.close("the machine was removed")
      const recallAll = Effect.flatMap(
        queue.routesDue(name),
        Effect.forEach((route) => outgoing.recall(name, route)),
      )
      yield* transaction(
        Effect.all([recallAll, queue.removeAll(name), postRepo(sql).removeAll(name), members.forget(name)]),
      )
    }),
  }
})

export class Hub extends Context.Tag("c3/machines/Hub")<Hub, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Hub, make)
}
