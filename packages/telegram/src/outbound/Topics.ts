// Creates, checks and links to the topics of a group or a private chat.
import type { Channel } from "@c3/core/ports/Channel"
import { NO_THREAD, type Route } from "@c3/core/ports/Route"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { CallFailed } from "../BotClient.ts"
import { Chats, GENERAL, supergroupId } from "../Chats.ts"
import { classify } from "../Failures.ts"
import { ChatApi, onceAfterUpgrade } from "./ChatApi.ts"

const MAX_NAME_LENGTH = 128

export const TURN_ON_TOPICS = "Open the group's settings (Edit) and turn on Topics."
export const GRANT_MANAGE_TOPICS =
  "In the group's settings, open Administrators, choose the bot and turn on Manage Topics."

export const TURN_ON_PRIVATE_TOPICS =
  "In https://t.me/BotFather press Open, choose your bot, and under Bot Settings turn on Threaded Mode."

/** Only supergroups have links. */
export const linkTo = ({ chat, thread }: Route, messageId?: number): string | undefined => {
  const id = supergroupId(chat)
  const path = [thread, Math.max(0, messageId ?? 0)].filter(Boolean).join("/") || GENERAL
  return id ? `https://t.me/c/${id}/${path}` : undefined
}

const hasNoTopics = ({ description }: CallFailed): boolean => /not a forum|FORUM_MISSING/i.test(description)

const whyNotCreated = (chat: number, failure: CallFailed): string => {
  if (hasNoTopics(failure))
    return chat > 0
      ? `Your private chat with the bot has no topics. ${TURN_ON_PRIVATE_TOPICS}`
      : `The group has no topics. ${TURN_ON_TOPICS}`
  if (/not enough rights|ADMIN_REQUIRED/i.test(failure.description))
    return `The bot may not create topics. ${GRANT_MANAGE_TOPICS}`
  return failure.code === "lost"
    ? "The connection to Telegram was lost, so the topic may or may not exist. List the topics before trying again."
    : classify(failure).message
}

export const makeTopics = Effect.gen(function* () {
  const chats = yield* Chats
  const api = yield* ChatApi

  const createTopic: Channel["createTopic"] = Effect.fn("Telegram.createTopic")(function* (id, wanted) {
    const name = wanted.replace(/\s+/g, " ").trim()
    if (name === "" || Array.from(name).length > MAX_NAME_LENGTH)
      return yield* refuse(`A topic's name must have 1 to ${MAX_NAME_LENGTH} characters.`)
    const topic = yield* Effect.suspend(() => api.call(chats.current(id))("createForumTopic", { name })).pipe(
      Effect.retry(onceAfterUpgrade),
      Effect.tapError((failure) =>
        id > 0 && hasNoTopics(failure) ? chats.setPrivateTopics(false) : Effect.void,
      ),
      Effect.mapError((failure) => refuse(whyNotCreated(id, failure))),
    )
    return chats.place(id, topic.message_thread_id, topic.name)
  })

  /** Only a real send shows whether a topic exists, so this sends a silent message and deletes it. */
  const findTopic: Channel["findTopic"] = Effect.fn("Telegram.findTopic")(function* (id, thread) {
    const place = chats.place(id, thread)
    if (place.thread === NO_THREAD) return place
    const probe = api.sendSilently(place, { text: "c3 is checking this topic." })
    const messageId = yield* Effect.mapError(probe, ({ reason, message }) =>
      refuse(
        reason === "deleted"
          ? `The ${id > 0 ? "chat" : "group"} has no topic ${thread}. Send a message in the topic, and c3 will know it by name.`
          : `Could not check topic ${thread}. ${message}`,
      ),
    )
    yield* Effect.ignore(api.remove(place, messageId))
    return place
  })

  return { createTopic, findTopic }
})
