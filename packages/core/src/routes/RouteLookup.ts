// Finds the route that a person names.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Route } from "../ports/Route.ts"
import { sameName } from "./Routes.ts"

/** A route, or its status. */
type Named = Omit<Route, "unreachable"> & { readonly unreachable: string | null }

/** The DM sees every route. A group sees only its own, since its members can read the answer. */
export const visibleFrom = <R extends Named>(here: Route, routes: ReadonlyArray<R>): ReadonlyArray<R> =>
  here.kind === "dm"
    ? routes
    : routes.filter(({ channel, chat }) => channel === here.channel && chat === here.chat)

/** Finds a route by name, or by `#` and its id when names clash. A live route wins over a dead namesake. */
export const findByName = <R extends Named>(
  routes: ReadonlyArray<R>,
  name: string,
): Effect.Effect<R, Refusal> => {
  const named = routes.filter((route) => sameName(route.name, name) || name === `#${route.id}`)
  const live = named.filter(({ unreachable }) => unreachable === null)
  const [match, ...others] = live.length > 0 ? live : named
  if (!match) {
    const names = routes.slice(0, 20).map((route) => route.name)
    return refuse(
      `Nothing is named "${name}". ${names.length > 0 ? `There are: ${names.join(", ")}.` : "There are no topics yet."}`,
    )
  }
  if (others.length === 0) return Effect.succeed(match)
  const choices = named.map(({ id, chat, thread }) => `#${id} (chat ${chat}, topic ${thread})`)
  return refuse(`"${name}" names more than one. Use ${choices.join(" or ")}.`)
}
