// The hub's end of each link: admits a member, answers its calls, and keeps it told of the routes.
import { Channels } from "@c3/core/outbound/Channels"
import type { Outbox } from "@c3/core/outbound/Outbox"
import { type Channel, SendFailed } from "@c3/core/ports/Channel"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { VERSION } from "@c3/core/runtime/Version"
import { OtherMachines, type Relay } from "@c3/core/sessions/OtherMachines"
import { catchStoreFailed } from "@c3/core/store/Database"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Deferred, Duration, Effect, Layer, Stream } from "effect"
import type { Duplex } from "node:stream"
import type { Dial } from "../Dial.ts"
import type { Connection } from "../link/Connection.ts"
import type { HubHandlers, MemberClient } from "../link/Rpcs.ts"
import { type Greeting, PROTOCOL, type Where, whereOf } from "../link/Wire.ts"
import { checkName } from "../Names.ts"
import { makeAllowance } from "./Allowance.ts"
import { makeDirectory } from "./Directory.ts"
import { makeMemberFiles } from "./MemberFiles.ts"
import { makeMemberPosts } from "./MemberPosts.ts"
import { makeMemberProgress } from "./MemberProgress.ts"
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
  const [routes, channels] = yield* Effect.all([Routes, Channels])
  const [hooks, endpoints, others] = yield* Effect.all([Hooks, Endpoints, OtherMachines])
  const services = yield* Effect.context<Channels | Outbox | Routes>()
  const directory = yield* makeDirectory
  const posts = yield* makeMemberPosts
  const queue = queueRepo(sql)
  const files = yield* makeMemberFiles
  const progress = yield* makeMemberProgress
  const topicAllowance = makeAllowance(TOPICS_AN_HOUR)

  const relay: Relay = {
    holderOf: members.holderOf,
    acquire: (route, ifFree) => moves.acquire(route, undefined, ifFree),
    wake: outgoing.wakeRoute,
    divert: (arrival) =>
      arrival.kind === "tap"
        ? Effect.zipRight(posts.noteTap(arrival), routing.divert(arrival))
        : routing.divert(arrival),
    forward: routing.forward,
  }
  const followMembers = (): void => {
    if (members.all().length > 0) others.set(relay)
    else if (others.relay() === relay) others.set(undefined)
  }
  followMembers()
  yield* hooks.on("machineChanged", () => Effect.sync(followMembers))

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
  const spendTopic = (name: string): Effect.Effect<void, Refusal> =>
    Effect.flatMap(topicAllowance(name), (isLeft) =>
      isLeft ? Effect.void : refuse(`A machine can make ${TOPICS_AN_HOUR} topics an hour.`),
    )

  /** Serves one link until it ends, and returns why it did. `pinned` is the name that SSH has vouched for. */
  const serve = Effect.fnUntraced(function* (stream: Duplex, pinned?: string) {
    const { connectToMember } = yield* Effect.promise(() => import("../link/Connection.ts"))
    const admitted = yield* Deferred.make<string, Refusal>()
    const ready = yield* Deferred.make<Connection<MemberClient>>()
    /** Every call but `Hello` waits for that. */
    const machine = Effect.catchAll(admitted, () => Effect.interrupt)
    let refusal: Refusal | undefined
    let hasGreeted = false
    const shown = new Map<number, Route["id"]>()
    const allowed = Effect.fnUntraced(function* (to: Where) {
      const route = directory.find(to)
      return route && (yield* members.mayPost(route.id, yield* machine)) ? route : undefined
    })
    const found = Effect.fnUntraced(function* (route: Route) {
      return { at: whereOf(route), directory: yield* directory.describe(yield* machine) }
    })

    const handlers: HubHandlers = {
      ...(yield* Effect.provide(makeMemberSignals(allowed, shown, progress), services)),
      Hello: Effect.fnUntraced(function* (greeting) {
        if (hasGreeted) return yield* refuse("This link has said hello already.")
        hasGreeted = true
        const admitting = Effect.tapError(admit(greeting, pinned), (it) => Effect.sync(() => (refusal = it)))
        yield* outgoing.dropOldCommands((yield* admitting).name)
        // Meanwhile the link may have ended, or the machine have been removed.
        const [link, row] = [yield* ready, yield* admitting]
        if (!link.isOpen()) return yield* refuse("The link has dropped.")
        routing.trackProgress(row.name, shown)
        yield* Deferred.succeed(admitted, row.name)
        yield* members.connected(row, link)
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
        const place = yield* inChat(chat, (it) => it.createTopic(chat, wanted))
        const isNew = routes.find(place) === undefined
        const route = yield* routes.ensure(place)
        if (isNew) yield* members.setHolder(route.id, name)
        return yield* found(route)
      }),
      FindTopic: Effect.fnUntraced(function* ({ chat, thread }) {
        yield* Effect.tap(machine, spendTopic)
        const route = yield* routes.ensure(yield* inChat(chat, (it) => it.findTopic(chat, thread)))
        yield* routes.setUnreachable(route.id, null)
        return yield* found(route)
      }),
      Hold: Effect.fnUntraced(function* ({ to, ifFree }) {
        const name = yield* machine
        const route = directory.find(to)
        if (!route) return yield* refuse("The hub no longer has that topic.")
        yield* moves.acquire(route.id, name, ifFree)
        return yield* directory.describe(name)
      }),
      HandBack: ({ relays, offered = [] }) =>
        Effect.flatMap(machine, (name) => outgoing.takeBack(name, relays, offered)),
      Download: ({ fileId }) => Stream.flatMap(machine, (name) => files.download(name, fileId)),
      Transcribe: ({ fileId }) => Effect.flatMap(machine, (name) => files.transcribe(name, fileId)),
      Request: ({ name, body }) =>
        Effect.flatMap(machine, (from) => endpoints.call(`member/${name}`, { machine: from, body })),
    }

    const link = yield* connectToMember(stream, handlers)
    yield* Deferred.succeed(ready, link)
    yield* Effect.addFinalizer(() => {
      link.close("c3 is stopping")
      return Effect.ignoreLogged(catchStoreFailed(members.left(link)))
    })
    const greeted = yield* Effect.raceFirst(
      Effect.option(Effect.timeout(admitted, HELLO_DEADLINE)),
      link.ended,
    )
    if (typeof greeted !== "string" && greeted._tag === "Some") return yield* link.ended
    if (refusal) return yield* refusal
    return typeof greeted === "string" ? greeted : "the other end did not say hello"
  }, Effect.scoped)

  return {
    serve,
    recover: Effect.zipRight(progress.recover, moves.recover),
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
      // It may have taken a topic meanwhile.
      const takeAll = Effect.suspend(() =>
        Effect.forEach(members.routesOf(name), (route) => members.setHolder(route, undefined)),
      )
      yield* transaction(
        Effect.all([
          takeAll,
          recallAll,
          queue.removeAll(name),
          postRepo(sql).removeAll(name),
          members.forget(name),
        ]),
      )
    }),
  }
})

export class Hub extends Context.Tag("c3/machines/Hub")<Hub, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Hub, make)
}
