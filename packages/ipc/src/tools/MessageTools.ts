import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { markdown, say } from "@c3/core/ports/Content"
import { Routes } from "@c3/core/routes/Routes"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { chatRoute, Tools } from "@c3/core/runtime/Tools"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { agentButtons, ButtonsArgument, isReserved } from "./Buttons.ts"
import { registerDownloadTool } from "./DownloadTool.ts"
import { makeMediaKeeper, MediaArgument } from "./Media.ts"
import { registerPollTools } from "./PollTools.ts"
import { makePosting } from "./Posting.ts"

/** Past this a channel may turn text into a file, which cannot replace a message. */
const MAX_EDIT = 8000

const notBlank = (text: string): Effect.Effect<void, Refusal> =>
  text.trim() === "" ? refuse("text is empty. Say something.") : Effect.void

export const registerMessageTools = Effect.gen(function* () {
  const tools = yield* Tools
  const outbox = yield* Outbox
  const routes = yield* Routes
  const channels = yield* Channels
  const posting = yield* makePosting
  const keepMedia = yield* makeMediaKeeper

  yield* tools.register({
    name: "reply",
    description:
      "Post a message in the attached topic, with files and buttons if you like. Long text is split, or sent as a file.",
    input: Schema.Struct({
      text: optional(Schema.String, "Markdown. It may be left out when there is media"),
      reply_to: optional(Integer, "The id of a message to quote"),
      media: MediaArgument,
      buttons: ButtonsArgument,
    }),
    run: Effect.fnUntraced(function* (
      { text = "", reply_to: replyTo, media: items = [], buttons: rows = [] },
      context,
    ) {
      const { session } = context
      const route = yield* chatRoute(session)
      if (items.length === 0) yield* notBlank(text)
      yield* posting.refuseForeign(route, replyTo)
      const buttons = yield* agentButtons(rows, session.route === route)
      const media = yield* keepMedia(items, route, context)
      const content = {
        ...(text.trim() === "" ? say() : say(markdown(text))),
        ...(media.length > 0 && { media }),
        ...(buttons.length > 0 && { buttons }),
      }
      return yield* posting.post(session, route, content, replyTo)
    }),
  })

  yield* tools.register({
    name: "react",
    description: "React to a message in the attached topic with one emoji, such as 👍 👎 👌 🔥 🎉 🤔 or 👀.",
    input: Schema.Struct({
      message_id: required(Integer, "The message's id"),
      emoji: required(Schema.String, "One emoji"),
    }),
    repeatable: true,
    run: Effect.fnUntraced(function* ({ message_id: messageId, emoji }, { session }) {
      const route = routes.get(yield* chatRoute(session))
      yield* posting.refuseForeign(route.id, messageId)
      yield* channels.of(route).react(route, messageId, emoji)
      return "reacted"
    }),
  })

  yield* tools.register({
    name: "edit_message",
    description:
      "Replace the text or caption of a message that reply posted in the attached topic. Its buttons stay.",
    input: Schema.Struct({
      message_id: required(Integer, "The id that reply gave"),
      text: required(Schema.String, "Markdown"),
    }),
    repeatable: true,
    run: Effect.fnUntraced(function* ({ message_id: messageId, text }, { session }) {
      const route = routes.get(yield* chatRoute(session))
      yield* notBlank(text)
      const sent = yield* posting.findOwn(route, messageId)
      if (!sent || sent.poll)
        return yield* refuse(
          `Message ${messageId} is not a recent reply in this topic, so it cannot be edited. Use reply.`,
        )
      // New words above c3's own buttons could misstate what a tap does.
      if (sent.buttons?.flat().some(({ data }) => isReserved(data)))
        return yield* refuse(`Message ${messageId} has c3's own buttons, so it cannot be edited. Use reply.`)
      const content = { ...say(markdown(text)), buttons: sent.buttons ?? [] }
      if (text.length > MAX_EDIT || channels.of(route).render(content).length > 1)
        return yield* refuse("That is too long for one message. Shorten it, or use reply.")
      yield* outbox.revise(sent.id, content)
      return yield* posting.orQueued(Effect.as(outbox.delivered(sent.id), `edited (id: ${messageId})`))
    }),
  })

  yield* registerPollTools
  yield* registerDownloadTool
})
