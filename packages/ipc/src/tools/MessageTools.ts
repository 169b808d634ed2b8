// The tools that post in a session's topic, and change what they posted.
import { describePoll } from "@c3/core/inbound/EventInput"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { type Content, markdown, plainText, say } from "@c3/core/ports/Content"
import type { Route, RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { tool } from "@c3/core/runtime/Operation"
import { chatRoute } from "@c3/core/runtime/Tools"
import { Store } from "@c3/core/store/Store"
import { Turns } from "@c3/core/turns/Turns"
import { type Refusal, refuse } from "@c3/util/Refusal"
import { Clock, Duration, Effect, Option, Schema } from "effect"
import {
  agentButtons,
  ButtonsArgument,
  isReserved,
  keepMedia,
  MediaArgument,
  PollArguments,
  toPoll,
} from "./PostArguments.ts"

export const SEND_WAIT = Duration.seconds(5)
const DO_NOT_REPEAT = "Do not send it again."
/** Past this a channel may turn text into a file, which cannot replace a message. */
const MAX_EDIT = 8000

/** Where a session's messages go. */
const chatOf = Effect.fnUntraced(function* (session: SessionState) {
  const route = (yield* Routes).get(yield* chatRoute(session))
  return { route, channel: (yield* Channels).of(route) }
})

/** Waits briefly for a send, and otherwise says that it is queued. */
const orQueued = Effect.fnUntraced(function* (sending: Effect.Effect<string, Refusal>, advice: string) {
  const sent = yield* Effect.timeoutOption(sending, SEND_WAIT)
  if (Option.isSome(sent)) return sent.value
  if (!(yield* Store).inMemory)
    return `queued: it is stored and goes out as soon as the chat allows. ${advice}`
  return yield* refuse(
    "This is not sent yet, and c3 cannot store it, as its database is unavailable. Keep the text, and send it again later if it does not arrive.",
  )
})

/** Refuses the id of another topic's message, which would let an agent act there. */
const refuseForeign = Effect.fnUntraced(function* (route: Route, id: number) {
  const found = yield* (yield* Outbox).routeOf(route, id)
  if (found !== undefined && found !== route.id)
    return yield* refuse(`Message ${id} is in another topic. Give the id of one in the attached topic.`)
})

/** Returns the tool's result. */
const post = Effect.fnUntraced(function* (
  session: SessionState,
  route: RouteId,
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
const findOwn = Effect.fnUntraced(function* (route: Route, messageId: number) {
  const sent = yield* (yield* Outbox).findSent(route.channel, route.chat, messageId)
  return sent?.byAgent && sent.route.id === route.id ? sent : undefined
})

const notBlank = (text: string): Effect.Effect<void, Refusal> =>
  text.trim() === "" ? refuse("text is empty. Say something.") : Effect.void

const reply = tool({
  name: "reply",
  description:
    "Post a message in the attached topic, with files and buttons if you like. Long text is split, or sent as a file.",
  input: Schema.Struct({
    text: optional(Schema.String, "Markdown. It may be left out when there is media"),
    reply_to: optional(Integer, "The id of a message to quote"),
    media: MediaArgument,
    buttons: ButtonsArgument,
  }),
  run: Effect.fnUntraced(function* ({ text = "", reply_to: replyTo, ...given }, context) {
    const { session } = context
    const { route } = yield* chatOf(session)
    if (!given.media?.length) yield* notBlank(text)
    if (replyTo !== undefined) yield* refuseForeign(route, replyTo)
    const buttons = yield* agentButtons(given.buttons ?? [], session.route === route.id)
    const media = yield* keepMedia(given.media ?? [], route.id, context)
    const content = {
      ...(text.trim() === "" ? say() : say(markdown(text))),
      ...(media.length > 0 && { media }),
      ...(buttons.length > 0 && { buttons }),
    }
    return yield* post(session, route.id, content, replyTo)
  }),
})

const react = tool({
  name: "react",
  description: "React to a message in the attached topic with one emoji, such as 👍 👎 👌 🔥 🎉 🤔 or 👀.",
  input: Schema.Struct({
    message_id: required(Integer, "The message's id"),
    emoji: required(Schema.String, "One emoji"),
  }),
  repeatable: true,
  run: Effect.fnUntraced(function* ({ message_id: messageId, emoji }, { session }) {
    const { route, channel } = yield* chatOf(session)
    yield* refuseForeign(route, messageId)
    yield* channel.react(route, messageId, emoji)
    return "reacted"
  }),
})

const editMessage = tool({
  name: "edit_message",
  description:
    "Replace the text or caption of a message that reply posted in the attached topic. Its buttons stay.",
  input: Schema.Struct({
    message_id: required(Integer, "The id that reply gave"),
    text: required(Schema.String, "Markdown"),
  }),
  repeatable: true,
  run: Effect.fnUntraced(function* ({ message_id: messageId, text }, { session }) {
    const { route, channel } = yield* chatOf(session)
    yield* notBlank(text)
    const sent = yield* findOwn(route, messageId)
    if (!sent || sent.poll)
      return yield* refuse(
        `Message ${messageId} is not a recent reply in this topic, so it cannot be edited. Use reply.`,
      )
    // New words above c3's own buttons could misstate what a tap does.
    if (sent.buttons?.flat().some(({ data }) => isReserved(data)))
      return yield* refuse(`Message ${messageId} has c3's own buttons, so it cannot be edited. Use reply.`)
    const content = { ...say(markdown(text)), buttons: sent.buttons ?? [] }
    if (text.length > MAX_EDIT || channel.render(content).length > 1)
      return yield* refuse("That is too long for one message. Shorten it, or use reply.")
    const outbox = yield* Outbox
    yield* outbox.revise(sent.id, content)
    return yield* orQueued(Effect.as(outbox.delivered(sent.id), `edited (id: ${messageId})`), DO_NOT_REPEAT)
  }),
})

const startPoll = tool({
  name: "poll",
  description:
    "Post a poll in the attached topic. The count comes as a message when people vote. To wait for one answer, use ask.",
  input: PollArguments,
  run: Effect.fnUntraced(function* (input, { session }) {
    const { route, channel } = yield* chatOf(session)
    if (!channel.pollResult) return yield* refuse("This chat has no polls. Use ask.")
    const poll = toPoll(input, yield* Clock.currentTimeMillis)
    return yield* typeof poll === "string" ? refuse(poll) : post(session, route.id, { spans: [], poll })
  }),
})

const stopPoll = tool({
  name: "stop_poll",
  description: "Close a poll in the attached topic and get its result.",
  input: Schema.Struct({ message_id: required(Integer, "The id that poll gave") }),
  repeatable: true,
  run: Effect.fnUntraced(function* ({ message_id: messageId }, { session }) {
    const { route, channel } = yield* chatOf(session)
    const sent = yield* findOwn(route, messageId)
    if (!sent?.poll) return yield* refuse(`Message ${messageId} is not a recent poll in this topic.`)
    const outbox = yield* Outbox
    yield* outbox.revise(sent.id, { spans: [], poll: { ...sent.poll, closed: true } })
    const closing = Effect.gen(function* () {
      yield* outbox.delivered(sent.id)
      const result = yield* channel.pollResult?.(route, messageId) ?? Effect.succeed(undefined)
      return result
        ? describePoll({ ...result, closed: true }, messageId)
        : "It is closed. Its count is no longer kept."
    })
    return yield* orQueued(closing, "Call stop_poll again for the result.")
  }),
})

export const messageTools = [reply, react, editMessage, startPoll, stopPoll]
