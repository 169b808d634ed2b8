import { Context, Effect, Layer, Schema } from "effect"
import { type Address, type Place, type Route, type Unreachable } from "../ports/Route.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { catchStoreFailed } from "../store/Database.ts"
import { rowsOf } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import { outsideTransaction } from "../store/Transaction.ts"
import { type RouteSetting } from "./RouteSettings.ts"

/** Names match whatever their letter case, spacing or Unicode form. */
export const sameName = (left: string, right: string): boolean => fold(left) === fold(right)
const fold = (name: string): string =>
  name.normalize("NFKC").replace(/[‘’]/g, "'").replace(/\s+/g, " ").trim().toLowerCase()

const settingRows = rowsOf(
  "route_settings",
  Schema.Struct({ route: Schema.Number, key: Schema.String, value: Schema.String }),
)

/** Every conversation c3 knows. Reads come from memory; writes are committed first. */
export class Routes extends Context.Tag("c3/core/Routes")<
  Routes,
  {
    /** A stored id always has one, as long as its column references `routes`. */
    readonly get: (id: number) => Route
    readonly find: (address: Address) => Route | undefined
    /** Those that have people in them. */
    readonly all: () => ReadonlyArray<Route>
    /** Registers the place if it is new; a known one keeps its name. A new one is committed by itself. */
    readonly ensure: (place: Place) => Effect.Effect<Route>
    readonly rename: (id: number, name: string) => Effect.Effect<void>
    /** `null` marks it as working again. */
    readonly setUnreachable: (id: number, reason: Unreachable | null) => Effect.Effect<void>
    /** The channel gave a chat a new id. Its routes keep their queues and claims. */
    readonly moveChat: (channel: string, from: number, to: number) => Effect.Effect<void>
    /** Deletes it with its settings. Nothing happens while another row still refers to it. */
    readonly forget: (id: number) => Effect.Effect<void>
    /** It is decoded once after each change, so reading is cheap. */
    readonly setting: <A>(id: number, setting: RouteSetting<A>) => A
    readonly setSetting: <A>(id: number, setting: RouteSetting<A>, value: NoInfer<A>) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.effect(
    Routes,
    Effect.gen(function* () {
      const { sql, afterCommit } = yield* Store
      const hooks = yield* Hooks
      const byId = new Map<number, Route>()
      /** Chats seldom share a thread's number, and a key made of the whole address is slow to build. */
      const byThread = new Map<number, ReadonlyArray<Route>>()
      const settings = new Map<string, { readonly text: string; value?: unknown }>()
      /** They stay in `byId` until the broker ends, for whoever still has an id in memory. */
      const forgotten = new Set<number>()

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
      const write = (query: Effect.Effect<ReadonlyArray<Route>>): Effect.Effect<void> =>
        Effect.flatMap(query, (routes) => afterCommit(Effect.sync(() => remember(routes))))
      const get = (id: number): Route => byId.get(id) as Route

      remember(yield* sql<Route>`select * from routes order by id`)
      for (const { route, key, value } of yield* settingRows.all(
        sql`select route, key, value from route_settings`,
      ))
        settings.set(`${route}:${key}`, { text: value })

      return Routes.of({
        get,
        find,
        all: () => [...byId.values()].filter(({ id, kind }) => kind !== "peer" && !forgotten.has(id)),
        ensure: Effect.fnUntraced(function* (place) {
          if (!find(place))
            yield* outsideTransaction(
              write(sql<Route>`
              insert into routes (channel, chat, thread, kind, name)
              values (${place.channel}, ${place.chat}, ${place.thread}, ${place.kind}, ${place.name})
              on conflict do update set name = name returning *`),
            )
          return find(place) as Route
        }),
        rename: (id, name) =>
          write(sql<Route>`update routes set name = ${name} where id = ${id} returning *`),
        setUnreachable: Effect.fnUntraced(function* (id, reason) {
          if (get(id).unreachable === reason) return
          yield* write(sql<Route>`update routes set unreachable = ${reason} where id = ${id} returning *`)
          if (reason === null)
            yield* afterCommit(Effect.suspend(() => hooks.emit("routeReachable", { route: get(id) })))
        }),
        moveChat: Effect.fnUntraced(function* (channel, from, to) {
          const moved = yield* sql<Route>`
            update or ignore routes set chat = ${to} where channel = ${channel} and chat = ${from} returning *`
          yield* write(Effect.succeed(moved))
          for (const route of moved) {
            yield* afterCommit(hooks.emit("messagesLost", { route: route.id }))
            yield* afterCommit(hooks.emit("routeReachable", { route }))
          }
        }),
        forget: Effect.fnUntraced(function* (id) {
          if (!(yield* Effect.isSuccess(catchStoreFailed(sql`delete from routes where id = ${id}`)))) return
          forgotten.add(id)
          byThread.set(get(id).thread, besides(get(id)))
        }),
        setting: <A>(id: number, setting: RouteSetting<A>): A => {
          const stored = settings.get(`${id}:${setting.key}`)
          return stored ? ((stored.value ??= setting.decode(stored.text)) as A) : setting.decode(undefined)
        },
        setSetting: Effect.fnUntraced(function* (id, setting, value) {
          const [{ key }, text] = [setting, setting.encode(value)]
          if (settings.get(`${id}:${key}`)?.text === text) return
          yield* text === undefined
            ? sql`delete from route_settings where route = ${id} and key = ${key}`
            : sql`insert or replace into route_settings (route, key, value) values (${id}, ${key}, ${text})`
          yield* afterCommit(
            Effect.sync(() => {
              if (text === undefined) settings.delete(`${id}:${key}`)
              else settings.set(`${id}:${key}`, { text })
            }),
          )
        }),
      })
    }),
  )
}
