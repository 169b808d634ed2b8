import { Channels } from "@c3/core/outbound/Channels"
import { makeRouteFinder } from "@c3/core/outbound/MessageRoutes"
import { Outbox, type SentMessage } from "@c3/core/outbound/Outbox"
import { type Content, plainText } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { type SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { Store } from "@c3/core/store/Store"
import { Turns } from "@c3/core/turns/Turns"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Option } from "effect"

export const SEND_WAIT = Duration.seconds(5)

/** An agent's messages, as its tools post and find them. */
export const makePosting = Effect.gen(function* () {
  const outbox = yield* Outbox
  const routes = yield* Routes
  const turns = yield* Turns
  const store = yield* Store
  const channels = yield* Channels
  const routeOf = yield* makeRouteFinder

  const orQueued = (
    sending: Effect.Effect<string, Refusal>,
    advice = "Do not send it again.",
  ): Effect.Effect<string, Refusal> =>
    Effect.flatMap(Effect.timeoutOption(sending, SEND_WAIT), (sent) => {
      if (Option.isSome(sent)) return Effect.succeed(sent.value)
      return store.inMemory
        ? refuse(
            "This is not sent yet, and c3 cannot store it, as its database is unavailable. Keep the text, and send it again later if it does not arrive.",
          )
        : Effect.succeed(`queued: it is stored and goes out as soon as the chat allows. ${advice}`)
    })

  /** A message's id would otherwise be a way to name a destination. */
  const refuseForeign = Effect.fnUntraced(function* (route: number, messageId: number | undefined) {
    const found = messageId === undefined ? undefined : yield* routeOf(routes.get(route), messageId)
    if (found !== undefined && found !== route)
      return yield* refuse(
        `Message ${messageId} is in another topic. Give the id of one in the attached topic.`,
      )
  })

  /** Gives the tool's result. */
  const post = Effect.fnUntraced(function* (
    session: SessionState,
    route: number,
    content: Content,
    replyTo?: number,
  ) {
    const lastReceipt = session.confirmed
    const { ids } = yield* outbox.post(route, content, {
      priority: "answer",
      replyTo,
      byAgent: true,
      from: session.info,
    })
    const sending = Effect.forEach(ids, (id, index) =>
      Effect.mapError(outbox.delivered(id), ({ message }) =>
        refuse(`Part ${index + 1} of ${ids.length} was not sent: ${message}`),
      ),
    )
    const result = yield* orQueued(Effect.map(sending, ([first]) => `sent (id: ${first})`))
    // It does not answer a message that the turn took in while this waited.
    if (session.confirmed === lastReceipt || !session.info.reportsAnswers)
      yield* turns.replied(session, route, plainText(content))
    const { name } = routes.get(route)
    const unreachable = channels.whyUnreachable(routes.get(route))
    return unreachable === null
      ? result
      : `${result}\nIt went to the operator's DM, because c3 cannot post to ${name}. ${unreachable}`
  })

  /** Only what an agent posted in this very route. */
  const findOwn = (route: Route, messageId: number): Effect.Effect<SentMessage | undefined> =>
    Effect.map(outbox.findSent(route.channel, route.chat, messageId), (sent) =>
      sent?.byAgent && sent.route.id === route.id ? sent : undefined,
    )

  return { post, findOwn, orQueued, refuseForeign }
})
