import type { Priority } from "@c3/core/ports/Channel"
import { Clock, Context, Effect, Layer } from "effect"
import { Bot } from "../Bot.ts"
import type { Call } from "../BotClient.ts"
import { Chats } from "../Chats.ts"
import { type CallKind, makeRateLimits } from "./RateLimits.ts"

/** Every call that concerns one chat passes through here, so that its limits are counted in one place. */
export class Scheduler extends Context.Tag("c3/telegram/Scheduler")<
  Scheduler,
  {
    readonly delay: (
      chat: number,
      kind: CallKind,
      priority?: Priority,
      messages?: number,
    ) => Effect.Effect<number>
    /** Calls at once and counts it. A 429 pauses the chat, and news of a supergroup is followed. */
    readonly call: (
      chat: number,
      kind?: CallKind,
      options?: { readonly priority?: Priority; readonly messages?: number },
    ) => Call
  }
>() {
  static readonly layer = Layer.effect(
    Scheduler,
    Effect.gen(function* () {
      const bot = yield* Bot
      const chats = yield* Chats
      const limits = makeRateLimits(() => bot.settings().rateLimits)
      return Scheduler.of({
        delay: (chat, kind, priority, messages) =>
          Effect.map(Clock.currentTimeMillis, (now) => limits.delay(now, chat, kind, priority, messages)),
        call:
          (chat, kind, { priority, messages = 1 } = {}) =>
          (request, deadline) =>
            Effect.gen(function* () {
              const startedAt = yield* Clock.currentTimeMillis
              const spent = kind ? Array.from({ length: messages }, () => kind) : []
              for (const one of spent) limits.spend(startedAt, chat, one)
              const result = yield* Effect.either(bot.call(request, deadline))
              if (result._tag === "Right") return result.right
              const { code, retryAfterMs, migratedTo } = result.left
              const neverTaken = code !== "lost" && (typeof code === "string" || code === 401 || code >= 500)
              if (neverTaken) for (const one of spent) limits.refund(startedAt, chat, one)
              if (kind && retryAfterMs)
                limits.pause((yield* Clock.currentTimeMillis) + retryAfterMs, chat, kind, priority)
              if (migratedTo) yield* chats.upgrade(chat, migratedTo)
              return yield* result.left
            }),
      })
    }),
  )
}
