// Frees a route on this machine, for another to take.
import type { RouteId } from "@c3/core/ports/Route"
import { AutoStart } from "@c3/core/sessions/AutoStart"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Claims } from "@c3/core/turns/Claims"
import { Effect } from "effect"

export const makeRouteUse = Effect.gen(function* () {
  const sessions = yield* Sessions
  const claims = yield* Claims
  const autoStart = yield* AutoStart
  return {
    /** Without `force` it changes nothing while the route is in use, and returns by what. */
    release: Effect.fnUntraced(function* (route: RouteId, force: boolean) {
      const session = sessions.holder(route)
      if (!force && session) return `${session.info.label} in ${session.info.cwd} answers there.`
      if (!force && autoStart.willStart(route)) return "an agent answers there."
      if (session) yield* claims.stepAside(session)
      return undefined
    }),
  }
})
