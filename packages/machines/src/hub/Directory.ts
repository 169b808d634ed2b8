// Describes the hub's routes to its members, and finds the route that a member means.
import { Channels } from "@c3/core/outbound/Channels"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Effect } from "effect"
import { ANY_MESSAGE, type Directory, type Where, whereOf } from "../link/Wire.ts"
import { Members } from "./Members.ts"

/** One series, whichever service describes the routes. */
let revision = 0

export const makeDirectory = Effect.gen(function* () {
  const routes = yield* Routes
  const channels = yield* Channels
  const members = yield* Members
  const config = yield* Config

  const find = (where: Where): Route | undefined => {
    for (const { name } of channels.all()) {
      const route = routes.find({ channel: name, ...whereOf(where) })
      if (route && route.kind !== "peer") return route
    }
    return undefined
  }

  const describe = Effect.fnUntraced(function* (you: string): Effect.fn.Return<Directory> {
    const groups = (yield* Effect.forEach(channels.all(), (it) => it.groups)).flat()
    const operator = yield* channels.operatorRoute()
    const hub = members.ownName()
    const places = routes.all().map((route) => {
      const { id, chat, thread, kind, name, unreachable } = route
      const channel = channels.of(route)
      const links = { link: channel.link(route), messageLink: channel.link(route, ANY_MESSAGE) }
      return { id, chat, thread, kind, name, unreachable, holder: members.holderOf(id) ?? hub, ...links }
    })
    const doubleTapMs = Math.max(0, ...channels.all().map((it) => it.doubleTapMs ?? 0)) || undefined
    const settings = { operator: operator && whereOf(operator), zone: config.zone(), doubleTapMs }
    return { revision: ++revision, hub, you, places, groups, ...settings }
  })

  return { find, describe }
})
