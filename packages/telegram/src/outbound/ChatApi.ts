// Every call that concerns one chat goes through here, so that its rate limits are counted in one place.
import type { Priority, SendFailed } from "@c3/core/ports/Channel"
import { type Address, NO_THREAD } from "@c3/core/ports/Route"
import { Clock, Context, type Duration, Effect, Layer, Schedule } from "effect"
import type { Message } from "grammy/types"
import { Bot } from "../Bot.ts"
import { type Called, type CallFailed, method, type Method, type Params, type Result } from "../BotClient.ts"
import { Chats } from "../Chats.ts"
import { classify, unreachable } from "../Failures.ts"
import { type CallKind, makeRateLimits } from "./RateLimits.ts"

type Fields<M extends Method> = Omit<Params<M>, "chat_id">
export type ChatCall = <M extends Method>(name: M, fields: Fields<M>) => Called<Result<M>>

interface CallOptions {
  readonly priority?: Priority | undefined
  /** An album counts once for each item. */
  readonly messages?: number
  readonly deadline?: Duration.DurationInput | undefined
}

const kindOf = (name: Method): CallKind | undefined => {
  if (name === "sendChatAction") return "typing"
  if (name === "setMessageReaction") return "reaction"
  if (name === "stopPoll" || name.startsWith("editMessage")) return "edit"
  return name.startsWith("send") ? "send" : undefined
}

export const inThread = (thread: number): { message_thread_id?: number } =>
  thread === NO_THREAD ? {} : { message_thread_id: thread }

export const onceAfterUpgrade = Schedule.whileInput(Schedule.once, (it: CallFailed) => !!it.migratedTo)

const make = Effect.gen(function* () {
  const bot = yield* Bot
  const chats = yield* Chats
  const limits = makeRateLimits(() => bot.settings().rateLimits)

  const delay = (chat: number, kind: CallKind, priority?: Priority, messages?: number) =>
    Effect.map(Clock.currentTimeMillis, (now) => limits.delay(now, chat, kind, priority, messages))

  /** Calls at once and counts the call. A 429 pauses the chat, and an upgrade to a supergroup is recorded. */
  const call = (chat: number, { priority, messages = 1, deadline }: CallOptions = {}): ChatCall =>
    Effect.fnUntraced(function* <M extends Method>(name: M, fields: Fields<M>) {
      const startedAt = yield* Clock.currentTimeMillis
      const kind = kindOf(name)
      const spent = kind ? Array.from({ length: messages }, () => kind) : []
      for (const one of spent) limits.spend(startedAt, chat, one)
      const params = { chat_id: chat, ...fields } as Params<M>
      const result = yield* Effect.either(bot.call(method(name, params), deadline))
      if (result._tag === "Right") return result.right
      const { code, retryAfterMs, migratedTo } = result.left
      const uncounted = code !== "lost" && (typeof code === "string" || code === 401 || code >= 500)
      if (uncounted) for (const one of spent) limits.refund(startedAt, chat, one)
      if (kind && retryAfterMs)
        limits.pause((yield* Clock.currentTimeMillis) + retryAfterMs, chat, kind, priority)
      if (migratedTo) yield* chats.upgrade(chat, migratedTo)
      return yield* result.left
    })

  const remove = ({ chat }: Pick<Address, "chat">, message_id: number): Effect.Effect<void, SendFailed> =>
    Effect.mapError(Effect.asVoid(call(chat)("deleteMessage", { message_id })), classify)

  /**
   * Telegram may accept a message for a missing topic and put it in the main chat. This deletes it there and fails
   * as `unreachable`, so that the outbox sends it to the operator instead.
   */
  const checkTopic = ({ thread }: Address, sent: Message): Effect.Effect<void, SendFailed> => {
    const { id: chat, is_forum } = sent.chat
    // In a group, a reply has a thread id even when there are no topics.
    const isInTopic = sent.message_thread_id === thread && (chat > 0 || sent.is_topic_message)
    if (thread === NO_THREAD || isInTopic) return Effect.void
    const hasTopics = chat < 0 ? is_forum : chats.hasPrivateTopics()
    const failure = unreachable(hasTopics ? "deleted" : "topicsOff")
    return Effect.zipRight(Effect.ignore(remove({ chat }, sent.message_id)), failure)
  }

  const sendSilently = (to: Address, fields: Fields<"sendMessage">, priority?: Priority) => {
    const message = { ...inThread(to.thread), ...fields, disable_notification: true }
    return call(to.chat, { priority })("sendMessage", message).pipe(
      Effect.mapError(classify),
      Effect.flatMap((sent) => Effect.as(checkTopic(to, sent), sent.message_id)),
    )
  }

  return { delay, call, remove, checkTopic, sendSilently }
})

export class ChatApi extends Context.Tag("c3/telegram/ChatApi")<
  ChatApi,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(ChatApi, make)
}
