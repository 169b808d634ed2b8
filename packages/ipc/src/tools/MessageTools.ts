// The tools that post and change an agent's messages: `reply`, `react` and `edit_message`.
import { Outbox } from "@c3/core/outbound/Outbox"
import { markdown, say } from "@c3/core/ports/Content"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { tool } from "@c3/core/runtime/Operation"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { agentButtons, ButtonsArgument, isReserved } from "./Buttons.ts"
import { keepMedia, MediaArgument } from "./Media.ts"
import { chatOf, DO_NOT_REPEAT, findOwn, orQueued, post, refuseForeign } from "./Posting.ts"

/** Past this a channel may turn text into a file, which cannot replace a message. */
const MAX_EDIT = 8000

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

export const messageTools = [reply, react, editMessage]
