// Creates and names the web chat's conversations, and keeps what is known of each.
import type { Route } from "@c3/core/ports/Route"
import { type Routes, sameName } from "@c3/core/routes/Routes"
import { routeSetting, routeSwitch } from "@c3/core/routes/RouteSettings"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { CHANNEL, GROUP, HOME } from "./Settings.ts"

const MAX_NAME = 128

/** It is left out of the lists until something in it needs the person. */
export const ARCHIVED = routeSwitch("web_archived")
/** The id of its newest answer that no browser has shown. */
export const UNREAD = routeSetting("web_unread", Schema.NumberFromString, undefined)

/** Takes the next thread number, and retries if another caller took it first. */
export const addConversation = Effect.fnUntraced(function* (routes: Routes["Type"], name: string) {
  while (true) {
    const threads = routes.all().map(({ channel, thread }) => (channel === CHANNEL ? thread : 0))
    const route = yield* routes.ensure({ ...HOME, thread: Math.max(0, ...threads) + 1, kind: "topic", name })
    if (route.name === name) return route
  }
})

export const conversationNamed = (routes: Routes["Type"], name: string): Route | undefined =>
  routes.all().find((it) => it.channel === CHANNEL && sameName(it.name, name))

export const checkName = (given: string): Effect.Effect<string, Refusal> => {
  const name = given.trim()
  return name === "" || name.length > MAX_NAME || /\p{Cc}/u.test(name)
    ? refuse(`A name is one line of 1 to ${MAX_NAME} characters.`)
    : Effect.succeed(name)
}

/** Unquoted, a number would be read as a topic's id, and a leading "create" as a request for a new topic. */
const quoted = (name: string): string => {
  if (/^(?!(?:create|yes)$)\p{L}[\p{L}\p{N}._-]*$/iu.test(name)) return name
  return /["“”„«»]/.test(name) ? `'${name}'` : `"${name}"`
}

/** What follows "attach". A name alone is looked for in the default group, which may be Telegram's. */
export const attachWords = ({ kind, name }: Pick<Route, "kind" | "name">, isDefaultGroup: boolean): string =>
  kind === "dm" ? CHANNEL : quoted(name) + (isDefaultGroup ? "" : ` in group ${GROUP.name}`)
