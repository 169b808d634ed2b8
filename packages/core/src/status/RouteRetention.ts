import { Clock, Duration, Effect } from "effect"
import { Channels } from "../outbound/Channels.ts"
import type { Route } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"

const KEEP_DELETED = Duration.days(90)

/** Forgets a conversation some time after people have deleted it. One that is only closed stays. */
export const forgetDeletedRoutes = Effect.gen(function* () {
  const routes = yield* Routes
  const channels = yield* Channels

  const review = Effect.fnUntraced(function* (route: Route) {
    const isDeleted = route.unreachable !== null && channels.of(route).isDeleted?.(route)
    const now = yield* Clock.currentTimeMillis
    const since = routes.setting(route.id, "deleted_at") ?? String(now)
    yield* routes.setSetting(route.id, "deleted_at", isDeleted ? since : undefined)
    if (isDeleted && now - Number(since) >= Duration.toMillis(KEEP_DELETED)) yield* routes.forget(route.id)
  })
  yield* (yield* Hooks).on("housekeeping", () => Effect.forEach(routes.all(), review))
})
