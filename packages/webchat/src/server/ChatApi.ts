import { Voice } from "@c3/core/ports/Voice"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Effect, Schema } from "effect"
import { Audience } from "../Audience.ts"
import { makeConversation } from "../Conversations.ts"
import { History, textOf } from "../History.ts"
import { CHANNEL } from "../Settings.ts"
import { decode, type Handler, readJson, reject } from "./Http.ts"
import { findConversation, makeReceiving } from "./Receiving.ts"

const MAX_NAME = 128

const PageQuery = Schema.Struct({
  conversation: Schema.NumberFromString,
  before: Schema.optional(Schema.NumberFromString),
})

/** What a logged-in browser can ask for. */
export const makeChatApi = Effect.gen(function* () {
  const routes = yield* Routes
  const history = yield* History
  const audience = yield* Audience
  const voice = yield* Voice
  const addConversation = yield* makeConversation
  const { send, tap } = yield* makeReceiving

  const page: Handler = Effect.fnUntraced(function* ({ url }) {
    const { conversation, before } = yield* decode(PageQuery, Object.fromEntries(url.searchParams))
    return yield* history.page((yield* findConversation(routes, conversation)).id, before)
  })

  const create: Handler = Effect.fnUntraced(function* (exchange) {
    const { name } = yield* readJson(exchange, Schema.Struct({ name: Schema.Trim }))
    if (name === "" || name.length > MAX_NAME || /\p{Cc}/u.test(name))
      return yield* reject(400, `A name is one line of 1 to ${MAX_NAME} characters.`)
    const known = routes.all().find((it) => it.channel === CHANNEL && sameName(it.name, name))
    const { id } = known ?? (yield* addConversation(name))
    yield* audience.listChanged.open
    return { id }
  })

  const speak: Handler = Effect.fnUntraced(function* (exchange) {
    const { message: id } = yield* readJson(exchange, Schema.Struct({ message: Schema.Int }))
    const message = yield* history.get(id)
    if (!message) return yield* reject(404, "That message is no longer kept.")
    // A card must be read before it is answered, so speech only says that one waits.
    const words =
      message.author === "card"
        ? "The agent is waiting for you on the screen."
        : textOf({ ...message, spans: message.spans.filter(({ style }) => style !== "quote") })
    const speech = yield* Effect.mapError(voice.speak(words), (refusal) => reject(409, refusal.message))
    if (speech) exchange.response.writeHead(200, { "content-type": speech.mime }).end(speech.bytes)
    else exchange.response.writeHead(204).end()
  })

  return {
    "GET /api/messages": page,
    "POST /api/messages": send,
    "POST /api/taps": tap,
    "POST /api/conversations": create,
    "POST /api/speech": speak,
  }
})
