// The Telegram side of a work campaign: it records all that the bot shows, answers cards, and sends commands.
import type { Shown } from "@c3/fake-telegram/Chat"
import type { Conversation } from "@c3/fake-telegram/Conversation"
import type { Message } from "grammy/types"
import { PATIENCE } from "../Fleet.ts"
import type { Desk } from "./Desk.ts"
import { hashOf } from "./Samples.ts"

export const isCutShort = ({ text }: Shown): boolean =>
  /c3 restarted while running|database is unavailable/.test(text)

/** Before each card is answered, Allow is tapped on the one before it, as from a screen that is out of date. */
export const watchTelegram = (desk: Desk): void => {
  const { world } = desk
  const seen = new Map<Shown, Message>()
  let earlier: Message | undefined
  let cards = 0
  const answer = (topic: Conversation, card: Shown): void => {
    const request = /request-\S+/.exec(card.text)?.[0]
    if (!request) return void topic.tap("Deny", { on: card })
    if (earlier) topic.tap("Allow", { on: earlier, whenTooSoon: () => {} })
    const allows = ++cards % 2 === 1
    if (allows) desk.record({ kind: "allowed", request })
    topic.tap(allows ? "Allow" : "Deny", { on: card })
    earlier = allows ? card.wire : earlier
    desk.reach("allowed")
  }
  world.telegram.onChange((message) => {
    if (!message?.fromBot || seen.get(message) === message.wire) return
    const isNew = !seen.has(message)
    seen.set(message, message.wire)
    const { id, text, file, replyTo, chat } = message
    const place = chat.threadOf(message)?.name ?? ""
    desk.record({ kind: "shown", place, message: id, text, answers: replyTo !== undefined })
    if (file && isNew)
      desk.record({ kind: "file", name: file.name, stage: "arrived", hash: hashOf(file.bytes) })
    if (isNew && message.buttons.some((it) => it.includes("Deny"))) answer(world.topic(place), message)
  })
}

/** Every command gets an answer, if only that a restart cut it short. */
export const command = (desk: Desk, topic: Conversation, text: string): Promise<Shown> => {
  const { id } = topic.say(text)
  desk.reach("command")
  return topic.waitFor(({ replyTo }) => replyTo === id, { what: `the answer to ${text}`, ...PATIENCE })
}

/** For a command that changes nothing, and so can be sent until it is answered. */
export const look = async (desk: Desk, topic: Conversation, text: string): Promise<Shown> => {
  const answer = await command(desk, topic, text)
  return isCutShort(answer) ? look(desk, topic, text) : answer
}
