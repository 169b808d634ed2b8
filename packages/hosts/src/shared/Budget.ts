// Holds a host to `Launch.budget` where it has no cap of its own.
import { type Budget, type Launch, turnFinished, turnStarted } from "@c3/core/ports/Runner"
import type { Usage } from "@c3/core/ports/Usage"
import { Effect } from "effect"

/** `used` covers all of the process's turns. */
export const isSpent = (budget: Budget | undefined, used: Usage): boolean => {
  if (!budget) return false
  const { costUsd, inputTokens = 0, outputTokens = 0 } = used
  return costUsd === undefined ? inputTokens + outputTokens >= budget.tokens : costUsd >= budget.usd
}

/** Ends the turn of an input that came after the budget was spent, with no request to the model. */
export const refuseAtCap = (report: Launch["report"], token: string): Effect.Effect<void> =>
  Effect.zipRight(
    report(turnStarted(token)),
    report(turnFinished({ outcome: "interrupted", text: "", capped: true })),
  )
