// Finds the topic that a session wants to look at, and asks for permission. It never claims, consumes or creates anything.
import { Channels } from "@c3/core/outbound/Channels"
import type { ObserveRequest } from "@c3/core/ports/HostLink"
import { type Route, RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Store } from "@c3/core/store/Store"
import { Attach } from "@c3/core/turns/Attach"
import { Effect, Schema } from "effect"

interface NotObserved {
  readonly status: "not_found" | "ambiguous" | "dm_unconfigured"
  readonly message: string
}

/** Names the stored list of routes that an operator has let this session read. */
export const allowedKey = (session: SessionState): string => `observe:${session.info.id}`
const decodeRoutes = Schema.decodeSync(Schema.parseJson(Schema.Array(RouteId)))
const allowedRoutes = (store: Store["Type"], session: SessionState): Effect.Effect<ReadonlyArray<RouteId>> =>
  Effect.map(store.get(allowedKey(session)), (list) => decodeRoutes(list ?? "[]"))

/** Whether the session can observe this route with no tap. */
export const mayObserve = (
  store: Store["Type"],
  session: SessionState,
  route: RouteId,
): Effect.Effect<boolean> =>
  Effect.map(allowedRoutes(store, session), (routes) => session.route === route || routes.includes(route))

/** A session's first look at a topic that it does not hold waits for an operator's tap, on a card with `key`. */
export const makeObserve = Effect.gen(function* () {
  const [routes, channels, attach, sessions] = yield* Effect.all([Routes, Channels, Attach, Sessions])
  const [prompts, store] = yield* Effect.all([Prompts, Store])

  const find = Effect.fnUntraced(function* (
    session: SessionState,
    { name, target, topicId, group }: ObserveRequest,
  ): Effect.fn.Return<Route | NotObserved> {
    const notFound = (message: string): NotObserved => ({ status: "not_found", message })
    const dm = Effect.map(
      channels.operatorRoute(),
      (route): Route | NotObserved =>
        route ?? { status: "dm_unconfigured", message: "No operator is paired yet. Run `c3 setup`." },
    )
    if (target) return sameName(target, "dm") ? yield* dm : notFound('target can only be "dm".')
    if (!name?.trim() && topicId === undefined)
      return session.route === null ? notFound("Say which topic to observe.") : routes.get(session.route)
    const found = yield* Effect.filter(
      routes
        .all()
        .filter((it) => (topicId === undefined ? sameName(it.name, name ?? "") : it.thread === topicId)),
      (route) =>
        Effect.map(attach.groupOf(route), (its) => its !== undefined && (!group || sameName(its, group))),
    )
    if (found.length > 1)
      return { status: "ambiguous", message: "Several topics match. Give group, or topic_id from topics." }
    if (!found[0] && sameName(name ?? "", "dm")) return yield* dm
    return found[0] ?? notFound("c3 knows no such topic. The topics tool lists those it knows.")
  })

  const permit = Effect.fnUntraced(function* (session: SessionState, route: Route, key: string) {
    if (yield* mayObserve(store, session, route.id)) return
    const { label, cwd } = session.info
    const title = `Let another session read ${route.name}?`
    const detail = `${label}\n${cwd}\n\nUntil it ends, it could read the messages that wait here.`
    const otherwise = `No operator allowed this session to read ${route.name}.`
    yield* prompts.confirm({ session, key }, { route: route.id, title, detail, otherwise })
    yield* store.transaction(
      Effect.flatMap(allowedRoutes(store, session), (known) =>
        store.set(allowedKey(session), JSON.stringify([...known, route.id])),
      ),
    )
  })

  return Effect.fn("observe")(function* (
    session: SessionState,
    request: ObserveRequest | Route,
    key: string,
  ) {
    const route = "id" in request ? request : yield* find(session, request)
    if ("status" in route) return route
    yield* permit(session, route, key)
    return { status: "ok", route, holder: sessions.holder(route.id) } as const
  })
})
