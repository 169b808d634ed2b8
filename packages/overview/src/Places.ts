// Describes a route for the page, and finds the conversation in which an agent's work shows.
import { Bindings } from "@c3/agents/Bindings"
import { Channels } from "@c3/core/outbound/Channels"
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { refuse } from "@c3/util/Refusal"
import { CHANNEL, HOME } from "@c3/webchat/Settings"
import { Effect } from "effect"
import type { Where } from "./Api.ts"

export const whereIs = Effect.fnUntraced(function* (id: RouteId) {
  const route = (yield* Routes).get(id)
  const link = (yield* Channels).of(route).link(route)
  return { route: id, name: route.name, isWeb: route.channel === CHANNEL, link } satisfies Where
})

export const conversations = Effect.map(Routes, (routes) =>
  routes.all().filter(({ channel }) => channel === CHANNEL),
)

export const home = Effect.flatMap(Routes, (routes) => routes.ensure(HOME))

export const findConversation = Effect.fnUntraced(function* (id: number) {
  return (
    (yield* conversations).find((it) => it.id === id) ?? (yield* refuse("There is no such conversation."))
  )
})

/** The agent's own conversation in the web chat, or else the default one. */
export const conversationOf = Effect.fnUntraced(function* (agent: string) {
  return (yield* Bindings).routesOf(agent).find(({ channel }) => channel === CHANNEL) ?? (yield* home)
})
