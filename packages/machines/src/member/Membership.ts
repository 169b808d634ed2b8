// What a member knows: the hub that it has joined, the hub's routes, and the link while it is up.
import type { Route, RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer, Option, Schema } from "effect"
import { Dial } from "../Dial.ts"
import type { Connection } from "../link/Connection.ts"
import type { HubClient } from "../link/Rpcs.ts"
import { CHANNEL, Directory, type Listed, type Where } from "../link/Wire.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** This machine has joined or left a hub, or its link has come up or dropped. */
    readonly membershipChanged: void
  }
}

const Joined = Schema.Struct({
  id: Schema.String,
  /** The hub's id. */
  hub: Schema.optional(Schema.String),
  name: Schema.String,
  /** Set when this machine is the one that dials. */
  dial: Schema.optional(Dial),
})
type Joined = typeof Joined.Type

const JOINED_KEY = "machines:joined"
const DIRECTORY_KEY = "machines:directory"

const keyOf = ({ chat, thread }: Where): string => `${chat}:${thread}`

const make = Effect.gen(function* () {
  const store = yield* Store
  const routes = yield* Routes
  const hooks = yield* Hooks
  const config = yield* Config
  const read = <A, I>(key: string, schema: Schema.Schema<A, I>): Effect.Effect<A | undefined> =>
    Effect.map(store.get(key), (text) =>
      text === undefined
        ? undefined
        : Option.getOrUndefined(Schema.decodeOption(Schema.parseJson(schema))(text)),
    )
  let joined = yield* read(JOINED_KEY, Joined)
  let directory = joined && (yield* read(DIRECTORY_KEY, Directory))
  let places = new Map(directory?.places.map((it) => [keyOf(it), it]))
  yield* config.followZone(directory?.zone)
  let link: Connection<HubClient> | undefined
  /** Why there is no link, once that is known. */
  let problem: string | undefined
  /** Routes that it has given up, until the hub's next word on who holds them. */
  const released = new Set<RouteId>()
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const changed = hooks.emit("membershipChanged", undefined)

  const follow = Effect.fnUntraced(function* (place: Listed) {
    const { chat, thread, kind, name, unreachable } = place
    const route = yield* routes.ensure({ channel: CHANNEL, chat, thread, kind, name })
    if (route.name !== name) yield* routes.rename(route.id, name)
    // The hub itself passes on what cannot be posted, so only a topic that is gone counts here.
    yield* routes.setUnreachable(route.id, unreachable === "deleted" ? unreachable : null)
    return route
  })

  const placeOf = (route: Route): Listed | undefined =>
    route.channel === CHANNEL ? places.get(keyOf(route)) : undefined

  return {
    joined: () => joined,
    directory: () => directory,
    placeOf,
    link: () => link,
    problem: () => problem,
    /** The machine that holds the route, if that is not this one. */
    holderOf: (id: RouteId): string | undefined => {
      const route = routes.get(id)
      if (route.channel !== CHANNEL || !directory) return undefined
      const holder = released.has(id) ? undefined : placeOf(route)?.holder
      return holder === directory.you ? undefined : (holder ?? directory.hub)
    },
    noteReleased: (route: RouteId): void => void released.add(route),
    /** Takes in the hub's directory. Only a new link's first one may have a lower revision than the last. */
    learn: Effect.fnUntraced(function* (next: Directory, isFirst = false) {
      if (!joined || (!isFirst && next.revision <= (directory?.revision ?? 0))) return
      const earlier = new Map(directory?.places.map((it) => [it.id, it]))
      const affected = new Set(released)
      const chats = new Set(next.places.map((it) => it.chat))
      for (const place of next.places) {
        const before = earlier.get(place.id)
        if (!isFirst && JSON.stringify(before) === JSON.stringify(place)) continue
        // A hub that was restored may give an id to another route, and then the old chat is still listed.
        if (before?.thread === place.thread && !chats.has(before.chat))
          yield* routes.moveChat(CHANNEL, before.chat, place.chat)
        const { id } = yield* follow(place)
        // The last run may have ended before it acted on a change of holder.
        if (isFirst || before?.holder !== place.holder) affected.add(id)
      }
      const sameBut = (it: Directory | undefined): string => JSON.stringify({ ...it, revision: 0 })
      if (sameBut(next) !== sameBut(directory)) yield* store.set(DIRECTORY_KEY, JSON.stringify(next))
      directory = next
      places = new Map(next.places.map((it) => [keyOf(it), it]))
      released.clear()
      yield* config.followZone(next.zone)
      for (const route of affected) {
        yield* hooks.emit("holderChanged", { route })
        yield* hooks.emit("routeChanged", { route })
      }
    }, oneAtATime),
    setLink: (given: Connection<HubClient> | undefined, why?: string): Effect.Effect<void> =>
      Effect.suspend(() => (([link, problem] = [given, why]), changed)),
    /** With nothing given, it leaves. Its own data stays either way. */
    setJoined: Effect.fnUntraced(function* (given: Joined | undefined) {
      yield* given ? store.set(JOINED_KEY, JSON.stringify(given)) : store.remove(JOINED_KEY)
      if (!given || given.hub !== joined?.hub) [directory, places] = [undefined, new Map()]
      if (!given) yield* store.remove(DIRECTORY_KEY)
      yield* config.followZone(directory?.zone)
      ;[joined, problem] = [given, undefined]
      yield* changed
    }, oneAtATime),
  }
})

export class Membership extends Context.Tag("c3/machines/Membership")<
  Membership,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Membership, make)
}
