// Says where a turn's content may be shown. A desk turn stays private until the person shows that they have left.
import type { RouteId } from "../ports/Route.ts"
import type { SessionState, Turn } from "../ports/SessionState.ts"
import type { Routes } from "../routes/Routes.ts"
import { MIRROR } from "../routes/RouteSettings.ts"

/** Where a terminal's cards and answers go while `/away` is on for it, even if it holds no route. */
export const awayRoute = ({ route, turn: { away } }: SessionState): RouteId | undefined =>
  away === undefined ? undefined : (route ?? away)

/** Where a desk turn is shown, under `/away` or `/mirror`. */
export const mirrorRoute = (routes: Routes["Type"], session: SessionState): RouteId | undefined =>
  awayRoute(session) ??
  (session.route !== null && routes.setting(session.route, MIRROR) ? session.route : undefined)

/** The routes that may see this turn, by default the running one. Empty for a private desk turn. */
export const audienceOf = (
  routes: Routes["Type"],
  session: SessionState,
  turn: Turn | undefined = session.running,
): ReadonlyArray<RouteId> => {
  if (turn?.askers.length) return turn.askers.map(({ route }) => route)
  const route = session.info.reportsTo ?? mirrorRoute(routes, session)
  return route === undefined ? [] : [route]
}
