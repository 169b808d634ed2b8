// Describes a route for the page, and finds the conversation in which an agent's work shows.
import { Bindings } from "@c3/agents/Bindings"
import { Channels } from "@c3/core/outbound/Channels"
import type { Route, RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { refuse } from "@c3/util/Refusal"
import { Audience } from "@c3/webchat/Audience"
import { ARCHIVED } from "@c3/webchat/Conversations"
import { CHANNEL, HOME } from "@c3/webchat/Settings"
import { Context, Effect } from "effect"
import type { Where } from "./Api.ts"

/** The channel through which this machine reaches the page that asks. For its hub's page, that is the link. */
export class PageChannel extends Context.Reference<PageChannel>()("c3/overview/PageChannel", {
  defaultValue: (): string => CHANNEL,
}) {}

export const whereIs = Effect.fnUntraced(function* (id: RouteId) {
  const route = (yield* Routes).get(id)
  const link = (yield* Channels).of(route).link(route)
  return { route: id, name: route.name, isWeb: route.channel === CHANNEL, link } satisfies Where
})

export const conversations = Effect.map(Effect.all([Routes, PageChannel]), ([routes, page]) =>
  routes.all().filter(({ channel, chat }) => channel === page && chat === HOME.chat),
)

/** Those that no other machine holds. */
export const ownConversations = Effect.map(Effect.all([conversations, OtherMachines]), ([all, machines]) =>
  all.filter(({ id }) => machines.holderOf(id) === undefined),
)

export const home = Effect.flatMap(Effect.all([Routes, PageChannel]), ([routes, channel]) =>
  routes.ensure({ ...HOME, channel }),
)

export const findConversation = Effect.fnUntraced(function* (id: number) {
  return (
    (yield* conversations).find((it) => it.id === id) ?? (yield* refuse("There is no such conversation."))
  )
})

/** The agent's own conversation in the web chat, or else the default one. */
export const conversationOf = Effect.fnUntraced(function* (agent: string) {
  const [bound, own] = [(yield* Bindings).routesOf(agent), yield* ownConversations]
  return bound.find(({ id }) => own.some((it) => it.id === id)) ?? (yield* home)
})

/** The page opens it next, so it must be in the list. */
export const opened = Effect.fnUntraced(function* ({ id }: Route) {
  yield* (yield* Routes).setSetting(id, ARCHIVED, false)
  yield* (yield* Audience).listChanged.open
  return { conversation: id }
})
