import { Routes } from "@c3/core/routes/Routes"
import { Effect } from "effect"
import { CHANNEL, HOME } from "./Settings.ts"

/** Gives the way to add a named conversation. It registers the route at once, so that no two get one number. */
export const makeConversation = Effect.map(Routes, (routes) =>
  Effect.fnUntraced(function* (name: string) {
    while (true) {
      const threads = routes.all().map(({ channel, thread }) => (channel === CHANNEL ? thread : 0))
      const route = yield* routes.ensure({
        ...HOME,
        thread: Math.max(0, ...threads) + 1,
        kind: "topic",
        name,
      })
      if (route.name === name) return route
    }
  }),
)
