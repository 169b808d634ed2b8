import { makeBroker, PLACES, skip } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { Routes } from "../routes/Routes.ts"
import { MIRROR } from "../routes/RouteSettings.ts"
import { DELETED_AT } from "./RouteRetention.ts"

it.scoped("forgets a deleted topic after 90 days, unless it still holds something", () =>
  Effect.gen(function* () {
    const { get, routeId, say, housekeep, restart, queued } = yield* makeBroker
    const names = () =>
      get(Routes)
        .all()
        .map(({ name }) => name)
    const after = (time) => Effect.zipRight(skip(time), housekeep)
    yield* get(Routes).setSetting(routeId(PLACES.web), MIRROR, true)
    yield* get(Routes).setUnreachable(routeId(PLACES.far), "closed")
    for (const place of [PLACES.api, PLACES.web]) yield* get(Routes).setUnreachable(routeId(place), "deleted")
    yield* housekeep
    yield* after("89 days")
    yield* say("still wanted")
    expect(names()).toContain("web app")

    yield* after("1 day")
    expect(names()).toEqual(["dm", "home", "api", "far"])
    yield* restart
    expect(yield* queued()).toEqual(["still wanted"])
    expect(get(Routes).setting(routeId(PLACES.api), DELETED_AT)).toBe(0)
    // The test's channel registers the place again, as a new route.
    expect(get(Routes).setting(routeId(PLACES.web), MIRROR)).toBe(false)
  }),
)
