// Creates the web chat's named conversations.
import type { Routes } from "@c3/core/routes/Routes"
import { Effect } from "effect"
import { CHANNEL, HOME } from "./Settings.ts"

/** Takes the next thread number, and retries if another caller took it first. */
export const addConversation = Effect.fnUntraced(function* (routes: Routes["Type"], name: string) {
  while (true) {
    const threads = routes.all().map(({ channel, thread }) => (channel === CHANNEL ? thread : 0))
    const route = yield* routes.ensure({ ...HOME, thread: Math.max(0, ...threads) + 1, kind: "topic", name })
    if (route.name === name) return route
  }
})
