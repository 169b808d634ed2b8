// What is wrong with long polling. Each problem is reported once until it is over.
import { Clock, Context, Effect, Layer } from "effect"
import type { CallFailed } from "../BotClient.ts"
import { Chats } from "../Chats.ts"
import { classify, RIVAL_CODE, SECOND_POLLER, WEBHOOK_SET } from "../Failures.ts"

/** Two pollers take turns, so one good poll does not mean that the other has gone. */
const CONFLICT_LINGERS_MS = 120_000

const CANNOT_STORE =
  "c3 cannot store incoming messages, so they wait at Telegram, which keeps them for 24 hours. " +
  "Check that the disk has room; the log has the error."

const make = Effect.gen(function* () {
  const chats = yield* Chats
  const reported = new Set<string>()
  let state: { botName?: string; lastPollAt?: number; conflictAt?: number; problem?: string } = {}

  const inConflict = (now: number): boolean => now - (state.conflictAt ?? -Infinity) < CONFLICT_LINGERS_MS

  /** Only a 409 is worth a message: with any other failure it could not be sent until the problem was over. */
  const announce = (problem: string): Effect.Effect<void> =>
    Effect.zipRight(Effect.logWarning(problem), chats.warnOperator(`⚠️ ${problem}`))

  const record = Effect.fnUntraced(function* (problem: string, report: typeof announce = Effect.logWarning) {
    state.problem = problem
    if (reported.has(problem)) return
    reported.add(problem)
    yield* report(problem)
  })

  return {
    state: (): Readonly<typeof state> => state,
    failed: Effect.fnUntraced(function* (failure: CallFailed) {
      if (failure.code !== 409) return yield* record(classify(failure).message)
      if (/webhook/i.test(failure.description)) return yield* record(WEBHOOK_SET, announce)
      const now = yield* Clock.currentTimeMillis
      const isNew = !inConflict(now)
      state = { ...state, conflictAt: now, problem: "" }
      if (isNew) yield* announce(SECOND_POLLER)
    }),
    cannotStore: record(CANNOT_STORE),
    succeeded: Effect.gen(function* () {
      state.lastPollAt = yield* Clock.currentTimeMillis
      if (reported.size > 0) yield* Effect.logInfo("Polling Telegram works again")
      state.problem = ""
      reported.clear()
    }),
    /** For a new token or address. The bot's name is known once Telegram has accepted the token. */
    reset: (botName = ""): void => {
      state = { botName }
      reported.clear()
    },
    codes: (now: number): ReadonlyArray<string> => (inConflict(now) ? [RIVAL_CODE] : []),
    problems: Effect.map(Clock.currentTimeMillis, (now) => [
      ...(state.problem ? [state.problem] : []),
      ...(inConflict(now) ? [SECOND_POLLER] : []),
    ]),
  }
})

export class PollingHealth extends Context.Tag("c3/telegram/PollingHealth")<
  PollingHealth,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(PollingHealth, make)
}
