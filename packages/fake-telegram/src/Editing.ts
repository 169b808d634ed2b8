import type { Message } from "grammy/types"
import { isDeepStrictEqual } from "node:util"
import { badRequest } from "./ApiError.ts"
import type { Method, Params } from "./Call.ts"
import type { Shown } from "./Chat.ts"
import { HOUR, SECOND } from "./Clock.ts"
import type { Cloud } from "./Cloud.ts"
import { captionFields, longerThan, textFields } from "./Formatting.ts"
import { keyboardFields } from "./Sending.ts"

const REACTIONS = new Set(
  `👍 👎 ❤ 🔥 🥰 👏 😁 🤔 🤯 😱 🤬 😢 🎉 🤩 🤮 💩 🙏 👌 🕊 🤡 🥱 🥴 😍 🐳 ❤‍🔥 🌚 🌭 💯 🤣 ⚡ 🍌 🏆 💔 🤨 😐 🍓 🍾
  💋 🖕 😈 😴 😭 🤓 👻 👨‍💻 👀 🎃 🙈 😇 😨 🤝 ✍ 🤗 🫡 🎅 🎄 ☃ 💅 🤪 🗿 🆒 💘 🙉 🦄 😘 💊 🙊 😎 👾 🤷‍♂ 🤷 🤷‍♀ 😡`.split(
    /\s+/,
  ),
)
const TAP_ANSWER_WINDOW = 15 * SECOND

/** A copy of the message without the named fields, and with the new ones. */
export const replacing = (wire: Message, names: ReadonlyArray<string>, fields: object): Message =>
  ({
    ...Object.fromEntries(Object.entries(wire).filter(([name]) => !names.includes(name))),
    ...fields,
  }) as Message

/** The methods that act on a message that is already there. */
export const editingMethods = (cloud: Cloud): Record<string, Method> => {
  const find = (params: Params, purpose: string): Shown => {
    const message = cloud.chatFor(params).byId.get(params.message_id ?? 0)
    if (!message) throw badRequest(`message to ${purpose} not found`)
    return message
  }

  /** An edit that names no keyboard removes the old one. */
  const edit = (params: Params, names: ReadonlyArray<string>, fields: object): Message => {
    const message = find(params, "edit")
    if (!message.fromBot) throw badRequest("message can't be edited")
    if (names.includes("text") && message.wire.text === undefined)
      throw badRequest("there is no text in the message to edit")
    if (names.includes("caption") && !message.file)
      throw badRequest("there is no caption in the message to edit")
    const next = replacing(message.wire, [...names, "reply_markup"], { ...fields, ...keyboardFields(params) })
    cloud.flood.spend("edit", message.chat.id)
    if (isDeepStrictEqual(next, message.wire))
      throw badRequest(
        "message is not modified: specified new message content and reply markup are exactly the same as a current content and reply markup of the message",
      )
    message.wire = { ...next, edit_date: cloud.date }
    message.edits++
    cloud.changes.announce(message)
    return message.wire
  }

  return {
    pinChatMessage: ({ params }) => {
      const message = find(params, "pin")
      const { chat } = message
      if (!chat.botMay("can_pin_messages"))
        throw badRequest("not enough rights to manage pinned messages in the chat")
      message.pinned = true
      cloud.notice(chat, chat.threadOf(message) ?? chat.general, cloud.bot, { pinned_message: message.wire })
      return true
    },
    editMessageText: ({ params }) => edit(params, ["text", "entities"], textFields(params)),
    editMessageCaption: ({ params }) => edit(params, ["caption", "caption_entities"], captionFields(params)),
    editMessageReplyMarkup: ({ params }) => edit(params, [], {}),

    deleteMessage: ({ params }) => {
      const message = find(params, "delete")
      const tooOld = cloud.clock.now() - message.wire.date * SECOND >= 48 * HOUR
      if (tooOld || !(message.fromBot || message.chat.botMay("can_delete_messages")))
        throw badRequest("message can't be deleted")
      message.chat.remove(message)
      return true
    },

    setMessageReaction: ({ params }) => {
      const message = find(params, "react")
      const [reaction, another] = params.reaction ?? []
      if (another) throw badRequest("REACTIONS_TOO_MANY")
      const emoji = reaction?.type === "emoji" ? reaction.emoji : ""
      if (reaction && (!REACTIONS.has(emoji) || message.chat.allowedReactions?.includes(emoji) === false))
        throw badRequest("REACTION_INVALID")
      message.reaction = emoji || undefined
      cloud.changes.announce(message)
      return true
    },

    stopPoll: ({ params }) => {
      const message = find(params, "stop")
      const { poll } = message.wire
      if (!poll || !message.fromBot) throw badRequest("poll can't be stopped")
      if (poll.is_closed) throw badRequest("poll has already been closed")
      message.wire = { ...message.wire, poll: { ...poll, is_closed: true } }
      cloud.updates.push("poll", message.wire.poll)
      cloud.changes.announce(message)
      return message.wire.poll
    },

    answerCallbackQuery: ({ params: { callback_query_id = "", text = "", show_alert } }) => {
      const tap = cloud.taps.get(callback_query_id)
      if (!tap || tap.answer || cloud.clock.now() - tap.at > TAP_ANSWER_WINDOW)
        throw badRequest("query is too old and response timeout expired or query ID is invalid")
      if (longerThan(200, text)) throw badRequest("MESSAGE_TOO_LONG")
      tap.answer = { text, alert: show_alert === true }
      tap.onAnswer?.(text)
      return true
    },
  }
}
