// Cards for a hook that holds its host back until it has a verdict.
import type { PromptRequest, Verdict } from "@c3/core/ports/Prompt"
import type { ToolUse } from "@c3/core/ports/Runner"
import type { Connection } from "@c3/core/ports/SessionState"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { Deferred, Effect } from "effect"

/** `unasked`: nobody in chat follows this turn, so there was no card. `unanswered`: the card expired or was closed. */
type Outcome = Verdict | "unasked" | "unanswered"

export const makeHookCards = Effect.map(Lifecycle, (lifecycle) => {
  const waiting = new Map<
    string,
    { readonly own: Connection; readonly verdict: Deferred.Deferred<Verdict | undefined> }
  >()
  /** After one card has gone unanswered, the rest of that turn is left to the desk. */
  const unansweredTurn = new WeakMap<object, number | undefined>()

  return {
    /** The session port's `answer`. */
    answer: (key: string, given: Verdict | undefined): Effect.Effect<boolean> =>
      Effect.suspend(() => {
        const verdict = waiting.get(key)?.verdict
        return verdict ? Deferred.succeed(verdict, given) : Effect.succeed(false)
      }),
    isWaiting: (own: Connection): boolean =>
      [...waiting.values()].some((it) => it.own.session === own.session),
    ask: Effect.fnUntraced(function* (
      own: Connection,
      key: string,
      request: PromptRequest,
      use: ToolUse,
    ): Effect.fn.Return<Outcome> {
      const { session } = own
      const turn = session.running?.id
      if (turn !== undefined && unansweredTurn.get(session) === turn) return "unasked"
      const verdict = yield* Deferred.make<Verdict | undefined>()
      const hasHungUp = Effect.suspend(() =>
        // At a shutdown the hook asks the next broker, so its card stays.
        lifecycle.phase() === "running"
          ? own.report({ _tag: "PromptSettled", key, closure: "cancelled" })
          : Effect.void,
      )
      waiting.set(key, { own, verdict })
      return yield* Effect.gen(function* () {
        yield* own.report({ _tag: "PromptOpened", key, request, use, hidesDialog: true })
        const hasCard = !(yield* Deferred.isDone(verdict))
        const given = yield* Effect.onInterrupt(Effect.interruptible(Deferred.await(verdict)), () =>
          Effect.zipRight(Deferred.interrupt(verdict), hasHungUp),
        )
        if (given || !hasCard) return given ?? "unasked"
        unansweredTurn.set(session, turn)
        return "unanswered"
      }).pipe(Effect.ensuring(Effect.sync(() => waiting.delete(key))))
    }),
  }
})

export type HookCards = Effect.Effect.Success<typeof makeHookCards>
