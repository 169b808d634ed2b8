// Forgets a conversation some time after people have deleted it. One that is only closed stays.
import { Clock, Duration, Effect, Schema } from "effect"
import { Channels } from "../outbound/Channels.ts"
import type { Route } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { routeSetting } from "../routes/RouteSettings.ts"
import { Hooks } from "../runtime/Hooks.ts"

const KEEP_DELETED = Duration.days(90)
/** When housekeeping first found the route deleted. */
export const DELETED_AT = routeSetting("deleted_at", Schema.NumberFromString, undefined)

export const forgetDeletedRoutes = Effect.gen(function* () {
  const routes = yield* Routes
  const channels = yield* Channels

  const review = Effect.fnUntraced(function* (route: Route) {
    const isDeleted = route.unreachable !== null && channels.of(route).isDeleted?.(route)
    const now = yield* Clock.currentTimeMillis
    const since = routes.setting(route.id, DELETED_AT) ?? now
    yield* routes.setSetting(route.id, DELETED_AT, isDeleted ? since : undefined)
    if (isDeleted && now - since >= Duration.toMillis(KEEP_DELETED)) yield* routes.forget(route.id)
  })
  yield* (yield* Hooks).on("housekeeping", () => Effect.forEach(routes.all(), review))
})
