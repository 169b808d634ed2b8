// Posts an agent's messages, and finds them again.
import { Channels } from "@c3/core/outbound/Channels"
import { makeRouteFinder } from "@c3/core/outbound/MessageRoutes"
import { Outbox } from "@c3/core/outbound/Outbox"
import { type Content, plainText } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { type SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { chatRoute } from "@c3/core/runtime/Tools"
import { Store } from "@c3/core/store/Store"
import { Turns } from "@c3/core/turns/Turns"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Option } from "effect"

export const SEND_WAIT = Duration.seconds(5)
export const DO_NOT_REPEAT = "Do not send it again."

/** Where a session's messages go. */
export const chatOf = Effect.fnUntraced(function* (session: SessionState) {
  const route = (yield* Routes).get(yield* chatRoute(session))
  return { route, channel: (yield* Channels).of(route) }
})

/** Waits briefly for a send, and otherwise says that it is queued. */
export const orQueued = Effect.fnUntraced(function* (
  sending: Effect.Effect<string, Refusal>,
  advice: string,
) {
  const sent = yield* Effect.timeoutOption(sending, SEND_WAIT)
  if (Option.isSome(sent)) return sent.value
  if (!(yield* Store).inMemory)
    return `queued: it is stored and goes out as soon as the chat allows. ${advice}`
  return yield* refuse(
    "This is not sent yet, and c3 cannot store it, as its database is unavailable. Keep the text, and send it again later if it does not arrive.",
  )
})

/** Refuses the id of another topic's message, which would let an agent act there. */
export const refuseForeign = Effect.fnUntraced(function* (route: Route, id: number) {
  const found = yield* (yield* makeRouteFinder)(route, id)
  if (found !== undefined && found !== route.id)
    return yield* refuse(`Message ${id} is in another topic. Give the id of one in the attached topic.`)
})

/** Returns the tool's result. */
export const post = Effect.fnUntraced(function* (
  session: SessionState,
  route: number,
  content: Content,
  replyTo?: number,
) {
  const outbox = yield* Outbox
  const lastReceipt = session.confirmed
  const options = { priority: "answer", replyTo, byAgent: true, from: session.info } as const
  const { ids } = yield* outbox.post(route, content, options)
  const sending = Effect.forEach(ids, (id, index) =>
    Effect.mapError(outbox.delivered(id), ({ message }) =>
      refuse(`Part ${index + 1} of ${ids.length} was not sent: ${message}`),
    ),
  ).pipe(Effect.map(([first]) => `sent (id: ${first})`))
  const result = yield* orQueued(sending, DO_NOT_REPEAT)
  // A message that reached the turn during the wait still needs its own answer.
  if (session.confirmed === lastReceipt || !session.info.reportsAnswers)
    yield* (yield* Turns).replied(session, route, plainText(content))
  const latest = (yield* Routes).get(route)
  const unreachable = (yield* Channels).whyUnreachable(latest)
  if (unreachable === null) return result
  return `${result}\nIt went to the operator's DM, because c3 cannot post to ${latest.name}. ${unreachable}`
})

/** Finds a message only if an agent posted it in this route. */
export const findOwn = Effect.fnUntraced(function* (route: Route, messageId: number) {
  const sent = yield* (yield* Outbox).findSent(route.channel, route.chat, messageId)
  return sent?.byAgent && sent.route.id === route.id ? sent : undefined
})
