// Every conversation c3 knows. Reads come from memory; writes are committed first.
import { Context, Effect, Layer } from "effect"
import type { Address, Place, Route, RouteId, Unreachable } from "../ports/Route.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { catchStoreFailed } from "../store/Database.ts"
import { Store } from "../store/Store.ts"
import { outsideTransaction } from "../store/Transaction.ts"
import { routeRepo } from "./RouteRepo.ts"
import type { RouteSetting } from "./RouteSettings.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** A route has been added, changed or forgotten. */
    readonly routesChanged: void
    readonly routeRenamed: { readonly route: RouteId }
  }
}

/** Names match whatever their letter case, spacing or Unicode form. */
export const sameName = (left: string, right: string): boolean => fold(left) === fold(right)
const fold = (name: string): string =>
  name.normalize("NFKC").replace(/[‘’]/g, "'").replace(/\s+/g, " ").trim().toLowerCase()

const make = Effect.gen(function* () {
  const { sql, afterCommit } = yield* Store
  const repo = routeRepo(sql)
  const hooks = yield* Hooks
  const byId = new Map<RouteId, Route>()
  /** Chats seldom share a thread's number, and a key made of the whole address is slow to build. */
  const byThread = new Map<number, ReadonlyArray<Route>>()
  const settings = new Map<string, { readonly text: string; value?: unknown }>()
  /** They stay in `byId` until the broker ends, for whoever still has an id in memory. */
  const forgotten = new Set<RouteId>()

  const find = ({ channel, chat, thread }: Address): Route | undefined =>
    byThread.get(thread)?.find((it) => it.chat === chat && it.channel === channel)
  const besides = ({ id, thread }: Route): ReadonlyArray<Route> =>
    byThread.get(thread)?.filter((it) => it.id !== id) ?? []
  const remember = (routes: ReadonlyArray<Route>): void => {
    for (const route of routes) {
      byId.set(route.id, route)
      byThread.set(route.thread, [...besides(route), route])
    }
  }
  const changed = Effect.suspend(() => hooks.emit("routesChanged", undefined))
  const write = (query: Effect.Effect<ReadonlyArray<Route>>) =>
    Effect.tap(query, (routes) => afterCommit(Effect.suspend(() => (remember(routes), changed))))
  const get = (id: RouteId): Route => byId.get(id) as Route

  remember(yield* repo.all)
  for (const { route, key, value } of yield* repo.settings) settings.set(`${route}:${key}`, { text: value })

  return {
    /** A stored id always has one, as long as its column references `routes`. */
    get,
    find,
    /** Those that have people in them. */
    all: () => [...byId.values()].filter(({ id, kind }) => kind !== "peer" && !forgotten.has(id)),
    /** Registers the place if it is new; a known one keeps its name. A new one is committed by itself. */
    ensure: Effect.fnUntraced(function* (place: Place) {
      if (!find(place)) yield* outsideTransaction(write(repo.add(place)))
      return find(place) as Route
    }),
    rename: (id: RouteId, name: string): Effect.Effect<void> =>
      Effect.zipRight(write(repo.rename(id, name)), afterCommit(hooks.emit("routeRenamed", { route: id }))),
    /** `null` marks it as working again. */
    setUnreachable: Effect.fnUntraced(function* (id: RouteId, reason: Unreachable | null) {
      if (get(id).unreachable === reason) return
      yield* write(repo.setUnreachable(id, reason))
      if (reason === null)
        yield* afterCommit(Effect.suspend(() => hooks.emit("routeReachable", { route: get(id) })))
    }),
    /** The channel gave a chat a new id. Its routes keep their queues and claims. */
    moveChat: Effect.fnUntraced(function* (channel: string, from: number, to: number) {
      for (const route of yield* write(repo.moveChat(channel, from, to))) {
        yield* afterCommit(hooks.emit("messagesLost", { route: route.id }))
        yield* afterCommit(hooks.emit("routeReachable", { route }))
      }
    }),
    /** Deletes it with its settings. Nothing happens while another row still refers to it. */
    forget: Effect.fnUntraced(function* (id: RouteId) {
      if (!(yield* Effect.isSuccess(catchStoreFailed(repo.remove(id))))) return
      forgotten.add(id)
      byThread.set(get(id).thread, besides(get(id)))
      yield* afterCommit(changed)
    }),
    /** It is decoded once after each change, so reading is cheap. */
    setting: <A>(id: RouteId, setting: RouteSetting<A>): A => {
      const stored = settings.get(`${id}:${setting.key}`)
      return stored ? ((stored.value ??= setting.decode(stored.text)) as A) : setting.decode(undefined)
    },
    setSetting: Effect.fnUntraced(function* <A>(id: RouteId, setting: RouteSetting<A>, value: NoInfer<A>) {
      const [{ key }, text] = [setting, setting.encode(value)]
      if (settings.get(`${id}:${key}`)?.text === text) return
      yield* repo.saveSetting(id, key, text)
      const cache = () =>
        text === undefined ? settings.delete(`${id}:${key}`) : settings.set(`${id}:${key}`, { text })
      yield* afterCommit(Effect.sync(cache))
    }),
  }
})

export class Routes extends Context.Tag("c3/core/Routes")<Routes, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Routes, make)
}
