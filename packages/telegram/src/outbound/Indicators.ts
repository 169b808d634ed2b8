// Reactions, typing, toasts and pins. They are best effort, so none is stored or retried.
import type { Channel } from "@c3/core/ports/Channel"
import { NO_THREAD, type Route, type RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { refuse } from "@c3/util/Refusal"
import { age, preview, shorten } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, FiberSet, Layer } from "effect"
import type { ReactionTypeEmoji } from "grammy/types"
import { Bot } from "../Bot.ts"
import { method } from "../BotClient.ts"
import { Chats, GENERAL } from "../Chats.ts"
import { classify } from "../Failures.ts"
import { CHANNEL } from "../Settings.ts"
import { ChatApi, inThread } from "./ChatApi.ts"

const STATE_EMOJI = { taken: "👀", answered: "👍" } as const
const MAX_WAITING_MARKS = 20
const MAX_REMEMBERED_REACTIONS = 500
/** Telegram shows typing for five seconds. */
const TYPING_PERIOD_MS = 4500
const MAY_NOT_PIN =
  "The bot may not pin messages. In the group's settings, open Administrators, choose the bot and turn on Pin Messages."
const deadline = "10 seconds"

const dropOldest = <Key>(keys: Map<Key, unknown> | Set<Key>, keep: number): void => {
  for (const key of keys.keys()) if (keys.size > keep) keys.delete(key)
}

const makeReactions = Effect.gen(function* () {
  const api = yield* ChatApi
  const waiting = new Map<number, Map<number, string>>()
  // A bot has one reaction on a message, and a state must not replace one that the agent chose.
  const chosen = new Set<string>()

  const setReaction = (chat: number, message_id: number, emoji: string) => {
    const reaction = [{ type: "emoji", emoji } as ReactionTypeEmoji]
    return api.call(chat, { deadline })("setMessageReaction", { message_id, reaction })
  }

  const workers = yield* makeWorkers(
    "Reactions in chat",
    Effect.fnUntraced(function* (chat: number): Effect.fn.Return<Next> {
      const [next] = waiting.get(chat) ?? []
      if (!next) return "idle"
      const delay = yield* api.delay(chat, "reaction")
      if (delay > 0) return Duration.millis(delay)
      waiting.get(chat)?.delete(next[0])
      if (!chosen.has(`${chat}:${next[0]}`)) yield* Effect.ignore(setReaction(chat, ...next))
      return "again"
    }),
  )

  const mark: Channel["mark"] = ({ chat }, messageIds, state) =>
    Effect.suspend(() => {
      const marks = waiting.get(chat) ?? new Map<number, string>()
      waiting.set(chat, marks)
      for (const id of messageIds) if (id > 0) marks.set(id, STATE_EMOJI[state])
      dropOldest(marks, MAX_WAITING_MARKS)
      return workers.wake(chat)
    })

  const react: Channel["react"] = Effect.fn("Telegram.react")(function* ({ chat }, messageId, emoji) {
    const delay = yield* api.delay(chat, "reaction")
    if (delay > 5000) return yield* refuse(`Telegram's rate limit was reached. Try again in ${age(delay)}.`)
    if (delay > 0) yield* Effect.sleep(delay)
    yield* Effect.mapError(setReaction(chat, messageId, emoji.trim().replaceAll("\uFE0F", "")), (failure) =>
      refuse(
        /REACTION_INVALID/.test(failure.description)
          ? `Telegram does not allow ${preview(emoji, 16)} as a reaction here. Try 👍 👎 👌 👀 🔥 🎉 🤔 or ⚡.`
          : classify(failure).message,
      ),
    )
    dropOldest(chosen.add(`${chat}:${messageId}`), MAX_REMEMBERED_REACTIONS)
  })

  return { mark, react }
})

/** The busy routes of a chat take turns, since they share its rate limit. */
const makeTyping = Effect.gen(function* () {
  const chats = yield* Chats
  const routes = yield* Routes
  const api = yield* ChatApi
  const dueAt = new Map<RouteId, number>()

  const threadOf = ({ chat, thread }: Route): number => {
    if (thread !== NO_THREAD || chat > 0) return thread
    const hasTopics = routes.all().some((it) => it.channel === CHANNEL && it.chat === chat && it.thread > 0)
    return hasTopics ? GENERAL : NO_THREAD
  }

  const workers = yield* makeWorkers(
    "Typing in chat",
    Effect.fnUntraced(function* (firstId: number): Effect.fn.Return<Next> {
      const chat = chats.current(firstId)
      const [next] = [...dueAt].filter(([id]) => routes.get(id).chat === chat).sort((a, b) => a[1] - b[1])
      if (!next) return "idle"
      const now = yield* Clock.currentTimeMillis
      const delay = Math.max(next[1] - now, yield* api.delay(chat, "typing"))
      if (delay > 0) return Duration.millis(delay)
      if (dueAt.has(next[0])) dueAt.set(next[0], now + TYPING_PERIOD_MS)
      const route = routes.get(next[0])
      if (route.unreachable !== null || !chats.isPaired(chat)) return "again"
      const fields = { action: "typing", ...inThread(threadOf(route)) } as const
      yield* Effect.ignore(api.call(chat, { deadline })("sendChatAction", fields))
      return "again"
    }),
  )

  return (route: Route, working: boolean): Effect.Effect<void> =>
    Effect.suspend(() => {
      if (working) dueAt.set(route.id, dueAt.get(route.id) ?? 0)
      else dueAt.delete(route.id)
      return workers.wake(route.chat)
    })
})

const make = Effect.gen(function* () {
  const bot = yield* Bot
  const fork = yield* FiberSet.makeRuntime()
  const toast: Channel["toast"] = (tapId, text) => {
    const answer = method("answerCallbackQuery", { callback_query_id: tapId, text: shorten(text, 200) })
    return Effect.sync(() => void fork(Effect.ignore(bot.call(answer, deadline))))
  }
  const api = yield* ChatApi
  const pin: NonNullable<Channel["pin"]> = ({ chat }, message_id) =>
    api
      .call(chat, { deadline })("pinChatMessage", { message_id, disable_notification: true })
      .pipe(
        Effect.asVoid,
        Effect.mapError((failure) =>
          refuse(
            /not enough rights|ADMIN_REQUIRED/i.test(failure.description)
              ? MAY_NOT_PIN
              : classify(failure).message,
          ),
        ),
      )
  return { ...(yield* makeReactions), showWorking: yield* makeTyping, toast, pin }
})

export class Indicators extends Context.Tag("c3/telegram/Indicators")<
  Indicators,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Indicators, make)
}
