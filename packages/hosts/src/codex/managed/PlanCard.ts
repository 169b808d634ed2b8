// Asks whether to carry out a plan. In Codex a plan ends the turn, and only its terminal asks what comes next.
import { allows } from "@c3/core/ports/Prompt"
import type { Launch, TurnEnd } from "@c3/core/ports/Runner"
import { Deferred, Effect } from "effect"

const APPROVED = "The user has approved the plan. Implement it."

/** The words to go on with, or else what to change in the turn's end. */
type Answer =
  | { readonly next: string; readonly isApproved: boolean }
  | { readonly end: Pick<TurnEnd, "outcome" | "text"> }

export const makePlanCard = ({ ask }: Launch) => {
  let withdrawn: Deferred.Deferred<TurnEnd["outcome"]> | undefined
  const asked = Effect.fnUntraced(function* (markdown: string): Effect.fn.Return<Answer> {
    const verdict = yield* ask({ kind: "plan", markdown })
    if (allows(verdict)) return { next: APPROVED, isApproved: true }
    if (verdict?.choice === "deny" && verdict.feedback) return { next: verdict.feedback, isApproved: false }
    // With no verdict there may have been no card, so the plan is posted.
    return { end: { outcome: "answered", text: verdict ? "" : markdown } }
  })
  return {
    isOpen: (): boolean => withdrawn !== undefined,
    /** Closes the card, if one is open, and ends its turn in this way. */
    withdraw: (outcome: TurnEnd["outcome"]): Effect.Effect<void> =>
      withdrawn ? Effect.asVoid(Deferred.succeed(withdrawn, outcome)) : Effect.void,
    /** The card counts as open from here. Run the result for its answer. */
    open: Effect.fnUntraced(function* (markdown: string) {
      const own = (withdrawn = yield* Deferred.make<TurnEnd["outcome"]>())
      const closed = Effect.map(own, (outcome): Answer => ({ end: { outcome, text: "" } }))
      return Effect.ensuring(
        Effect.raceFirst(asked(markdown), closed),
        Effect.sync(() => (withdrawn = undefined)),
      )
    }),
  }
}
