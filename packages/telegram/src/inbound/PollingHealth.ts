import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { Clock, Context, Effect, Layer } from "effect"
import type { CallFailed } from "../BotClient.ts"
import { classify, SECOND_POLLER, WEBHOOK_SET } from "../Failures.ts"
import { CHANNEL } from "../Settings.ts"

/** Two pollers take turns, so one good poll does not mean that the other has gone. */
const CONFLICT_LINGERS_MS = 120_000

export const explainPollFailure = (failure: CallFailed): string =>
  failure.code !== 409
    ? classify(failure).message
    : /webhook/i.test(failure.description)
      ? WEBHOOK_SET
      : SECOND_POLLER

/** What is wrong with polling. Each trouble is logged, and told to the operator, once an episode. */
export class PollHealth extends Context.Tag("c3/telegram/PollHealth")<
  PollHealth,
  {
    readonly failed: (problem: string) => Effect.Effect<void>
    readonly succeeded: Effect.Effect<void>
    /** Forgets everything, for a new token or address. */
    readonly reset: Effect.Effect<void>
    readonly problems: Effect.Effect<ReadonlyArray<string>>
    readonly lastPollAt: () => number | undefined
  }
>() {
  static readonly layer = Layer.effect(
    PollHealth,
    Effect.gen(function* () {
      const channels = yield* Channels
      const outbox = yield* Outbox
      const reported = new Set<string>()
      let trouble: string | undefined
      let conflictAt = -Infinity
      let lastPollAt: number | undefined

      const inConflict = (now: number): boolean => now - conflictAt < CONFLICT_LINGERS_MS

      const failed = Effect.fnUntraced(function* (problem: string) {
        const now = yield* Clock.currentTimeMillis
        const isKnown = problem === SECOND_POLLER ? inConflict(now) : reported.has(problem)
        trouble = problem === SECOND_POLLER ? undefined : problem
        if (problem === SECOND_POLLER) conflictAt = now
        else reported.add(problem)
        if (isKnown) return
        yield* Effect.logWarning(problem)
        // With any other trouble sending fails too, and the news would come only once it was over.
        if (problem !== SECOND_POLLER && problem !== WEBHOOK_SET) return
        const route = yield* channels.operatorRoute(CHANNEL)
        if (route) yield* outbox.post(route.id, say(`⚠️ ${problem}`), { priority: "notice", alert: true })
      })

      return PollHealth.of({
        failed,
        succeeded: Effect.gen(function* () {
          lastPollAt = yield* Clock.currentTimeMillis
          if (reported.size > 0) yield* Effect.logInfo("Polling Telegram works again")
          trouble = undefined
          reported.clear()
        }),
        reset: Effect.sync(() => {
          trouble = lastPollAt = undefined
          conflictAt = -Infinity
          reported.clear()
        }),
        problems: Effect.map(Clock.currentTimeMillis, (now) => [
          ...(trouble ? [trouble] : []),
          ...(inConflict(now) ? [SECOND_POLLER] : []),
        ]),
        lastPollAt: () => lastPollAt,
      })
    }),
  )
}
