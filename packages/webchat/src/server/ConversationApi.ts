// Lets a browser create, rename and archive conversations, and say what it has shown.
import { Routes } from "@c3/core/routes/Routes"
import { reject } from "@c3/util/Http"
import { Effect, Schema } from "effect"
import { Audience } from "../Audience.ts"
import { addConversation, ARCHIVED, checkName, conversationNamed, UNREAD } from "../Conversations.ts"
import { Alerts } from "../push/Alerts.ts"
import { CHANNEL } from "../Settings.ts"
import { type Handler, readJson, refused } from "./Requests.ts"

export const findConversation = Effect.fnUntraced(function* (id: number) {
  const route = (yield* Routes).all().find((it) => it.id === id && it.channel === CHANNEL)
  return route ?? (yield* reject(404, "There is no such conversation."))
})

const listChanged = Effect.flatMap(Audience, (audience) => audience.listChanged.open)

const create: Handler = Effect.fnUntraced(function* (exchange) {
  const given = yield* readJson(exchange, Schema.Struct({ name: Schema.String }))
  const name = yield* refused(checkName(given.name))
  const routes = yield* Routes
  const { id } = conversationNamed(routes, name) ?? (yield* addConversation(routes, name))
  yield* routes.setSetting(id, ARCHIVED, false)
  return yield* Effect.as(listChanged, { id })
})

const rename: Handler = Effect.fnUntraced(function* (exchange) {
  const given = yield* readJson(exchange, Schema.Struct({ conversation: Schema.Int, name: Schema.String }))
  const { id } = yield* findConversation(given.conversation)
  const name = yield* refused(checkName(given.name))
  const routes = yield* Routes
  if ((conversationNamed(routes, name)?.id ?? id) !== id)
    return yield* reject(409, `Another conversation is named ${name}.`)
  yield* Effect.zipRight(routes.rename(id, name), listChanged)
})

const Archiving = Schema.Struct({ conversation: Schema.Int, isArchived: Schema.Boolean })

const archive: Handler = Effect.fnUntraced(function* (exchange) {
  const { conversation, isArchived } = yield* readJson(exchange, Archiving)
  const { id } = yield* findConversation(conversation)
  const routes = yield* Routes
  yield* routes.setSetting(id, UNREAD, undefined)
  yield* Effect.zipRight(routes.setSetting(id, ARCHIVED, isArchived), listChanged)
})

const Shown = Schema.Struct({ conversation: Schema.Int, message: Schema.Int, onlyCards: Schema.Boolean })

const shown: Handler = Effect.fnUntraced(function* (exchange) {
  const { conversation, message, onlyCards } = yield* readJson(exchange, Shown)
  yield* (yield* Alerts).shown((yield* findConversation(conversation)).id, message, onlyCards)
})

export const conversationApi = {
  "POST /api/conversations": create,
  "POST /api/rename": rename,
  "POST /api/archive": archive,
  "POST /api/shown": shown,
}
