import type { Channel } from "@c3/core/ports/Channel"
import { NO_THREAD, type Route } from "@c3/core/ports/Route"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { CallFailed } from "./BotClient.ts"
import { Chats, GENERAL, supergroupId } from "./Chats.ts"
import { classify } from "./Failures.ts"
import { makeLandingCheck } from "./Misplaced.ts"
import { addressOf } from "./outbound/Requests.ts"
import { Scheduler } from "./outbound/ChatApi.ts"

const MAX_NAME_LENGTH = 128

export const TURN_ON_TOPICS = "Open the group's settings (Edit) and turn on Topics."
export const GRANT_MANAGE_TOPICS =
  "In the group's settings, open Administrators, choose the bot and turn on Manage Topics."

/** Only supergroups have links. */
export const linkTo = ({ chat, thread }: Route, messageId?: number): string | undefined => {
  const id = supergroupId(chat)
  const path = [thread, Math.max(0, messageId ?? 0)].filter(Boolean).join("/") || GENERAL
  return id ? `https://t.me/c/${id}/${path}` : undefined
}

const whyNotCreated = (failure: CallFailed): string => {
  if (/not a forum|FORUM_MISSING/i.test(failure.description))
    return `The group has no topics. ${TURN_ON_TOPICS}`
  if (/not enough rights|ADMIN_REQUIRED/i.test(failure.description))
    return `The bot may not create topics. ${GRANT_MANAGE_TOPICS}`
  return failure.code === "lost"
    ? "The connection to Telegram was lost, so the topic may or may not exist. List the topics before trying again."
    : classify(failure).message
}

export const makeTopics = Effect.gen(function* () {
  const chats = yield* Chats
  const scheduler = yield* Scheduler
  const checkLanding = yield* makeLandingCheck

  const createTopic: Channel["createTopic"] = Effect.fn("Telegram.createTopic")(function* (id, wanted) {
    const name = wanted.replace(/\s+/g, " ").trim()
    if (name === "" || Array.from(name).length > MAX_NAME_LENGTH)
      return yield* refuse(`A topic's name must have 1 to ${MAX_NAME_LENGTH} characters.`)
    const topic = yield* Effect.suspend(() => {
      const chat = chats.current(id)
      return scheduler.call(chat)((api, signal) => api.createForumTopic({ chat_id: chat, name }, signal))
    }).pipe(
      Effect.retry({ times: 1, while: ({ migratedTo }) => migratedTo !== undefined }),
      Effect.mapError((failure) => refuse(whyNotCreated(failure))),
    )
    return chats.place(id, topic.message_thread_id, topic.name)
  })

  /** Only a real send shows whether a topic exists, so a silent one is made and taken back. */
  const findTopic: Channel["findTopic"] = Effect.fn("Telegram.findTopic")(function* (id, thread) {
    const place = chats.place(id, thread)
    if (place.thread === NO_THREAD) return place
    const probe = { ...addressOf(place), text: "c3 is checking this topic.", disable_notification: true }
    const { message_id } = yield* scheduler
      .call(
        place.chat,
        "send",
      )((api, signal) => api.sendMessage(probe, signal))
      .pipe(
        Effect.mapError(classify),
        Effect.tap((sent) => checkLanding(place, sent)),
        Effect.mapError(({ reason, message }) =>
          refuse(
            reason === "deleted"
              ? `The group has no topic ${thread}. Send a message in the topic, and c3 will know it by name.`
              : `Could not check topic ${thread}. ${message}`,
          ),
        ),
      )
    yield* Effect.ignore(
      scheduler.call(place.chat)((api, signal) =>
        api.deleteMessage({ chat_id: place.chat, message_id }, signal),
      ),
    )
    return place
  })

  return { createTopic, findTopic }
})
