import type { Channel } from "@c3/core/ports/Channel"
import { NO_THREAD, type Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { refuse } from "@c3/util/Refusal"
import { age, preview, shorten } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, FiberSet, Layer } from "effect"
import type { ReactionTypeEmoji } from "grammy/types"
import { Bot } from "../Bot.ts"
import { Chats, GENERAL } from "../Chats.ts"
import { classify } from "../Failures.ts"
import { Scheduler } from "./ChatApi.ts"
import { CHANNEL } from "../Settings.ts"

const STATE_EMOJI = { taken: "👀", answered: "👍" } as const
const MAX_WAITING_MARKS = 20
const MAX_REMEMBERED_REACTIONS = 500
/** Telegram shows typing for five seconds. */
const TYPING_PERIOD_MS = 4500
const SIGNAL_DEADLINE = "10 seconds"

const dropOldest = <Key>(keys: Map<Key, unknown> | Set<Key>, keep: number): void => {
  for (const key of keys.keys()) if (keys.size > keep) keys.delete(key)
}

const entryOf = <Key, Value>(byChat: Map<number, Map<Key, Value>>, chat: number): Map<Key, Value> =>
  byChat.get(chat) ?? (byChat.set(chat, new Map()).get(chat) as Map<Key, Value>)

const makeReactions = Effect.gen(function* () {
  const scheduler = yield* Scheduler
  const waiting = new Map<number, Map<number, string>>()
  // A bot has one reaction on a message, and a state must not replace one that the agent chose.
  const chosen = new Set<string>()

  const setReaction = (chat: number, messageId: number, emoji: string) => {
    const reaction = [{ type: "emoji", emoji } as ReactionTypeEmoji]
    return scheduler.call(chat, "reaction")(
      (api, signal) => api.setMessageReaction({ chat_id: chat, message_id: messageId, reaction }, signal),
      SIGNAL_DEADLINE,
    )
  }

  const workers = yield* makeWorkers(
    "Reactions in chat",
    Effect.fnUntraced(function* (chat: number): Effect.fn.Return<Next> {
      const marks = entryOf(waiting, chat)
      const [next] = marks
      if (!next) return "idle"
      const delay = yield* scheduler.delay(chat, "reaction")
      if (delay > 0) return Duration.millis(delay)
      marks.delete(next[0])
      if (!chosen.has(`${chat}:${next[0]}`)) yield* Effect.ignore(setReaction(chat, ...next))
      return "again"
    }),
  )

  const mark: Channel["mark"] = ({ chat }, messageIds, state) =>
    Effect.suspend(() => {
      const marks = entryOf(waiting, chat)
      for (const id of messageIds) if (id > 0) marks.set(id, STATE_EMOJI[state])
      dropOldest(marks, MAX_WAITING_MARKS)
      return workers.wake(chat)
    })

  const react: Channel["react"] = Effect.fn("Telegram.react")(function* ({ chat }, messageId, emoji) {
    const delay = yield* scheduler.delay(chat, "reaction")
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

/** The busy routes of a chat take turns, within the chat's one budget. */
const makeTyping = Effect.gen(function* () {
  const chats = yield* Chats
  const routes = yield* Routes
  const scheduler = yield* Scheduler
  const dueAt = new Map<number, number>()

  const threadOf = ({ chat, thread }: Route): number | undefined => {
    if (thread !== NO_THREAD) return thread
    const hasTopics = routes.all().some((it) => it.channel === CHANNEL && it.chat === chat && it.thread > 0)
    return chat < 0 && hasTopics ? GENERAL : undefined
  }

  const workers = yield* makeWorkers(
    "Typing in chat",
    Effect.fnUntraced(function* (firstId: number): Effect.fn.Return<Next> {
      const chat = chats.current(firstId)
      const [next] = [...dueAt].filter(([id]) => routes.get(id).chat === chat).sort((a, b) => a[1] - b[1])
      if (!next) return "idle"
      const now = yield* Clock.currentTimeMillis
      const delay = Math.max(next[1] - now, yield* scheduler.delay(chat, "typing"))
      if (delay > 0) return Duration.millis(delay)
      if (dueAt.has(next[0])) dueAt.set(next[0], now + TYPING_PERIOD_MS)
      const route = routes.get(next[0])
      if (route.unreachable !== null || !chats.isPaired(chat)) return "again"
      const thread = threadOf(route)
      const action = {
        chat_id: chat,
        action: "typing" as const,
        ...(thread && { message_thread_id: thread }),
      }
      yield* Effect.ignore(
        scheduler.call(chat, "typing")((api, signal) => api.sendChatAction(action, signal), SIGNAL_DEADLINE),
      )
      return "again"
    }),
  )

  const showWorking: Channel["showWorking"] = (route, working) =>
    Effect.suspend(() => {
      if (working) dueAt.set(route.id, dueAt.get(route.id) ?? 0)
      else dueAt.delete(route.id)
      return workers.wake(route.chat)
    })
  return showWorking
})

/** Reactions, typing and toasts: what is not worth keeping through an outage. */
export class Signals extends Context.Tag("c3/telegram/Signals")<
  Signals,
  Pick<Channel, "mark" | "react" | "showWorking" | "toast">
>() {
  static readonly layer = Layer.scoped(
    Signals,
    Effect.gen(function* () {
      const bot = yield* Bot
      const fork = yield* FiberSet.makeRuntime()
      const toast: Channel["toast"] = (tapId, text) => {
        const answer = { callback_query_id: tapId, text: shorten(text, 200) }
        const call = bot.call((api, signal) => api.answerCallbackQuery(answer, signal), SIGNAL_DEADLINE)
        return Effect.sync(() => void fork(Effect.ignore(call)))
      }
      return Signals.of({ ...(yield* makeReactions), showWorking: yield* makeTyping, toast })
    }),
  )
}
