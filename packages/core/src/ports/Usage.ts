// Tokens and cost.
import { Schema } from "effect"

/** What one turn used. A figure that the host does not report is absent, never zero. */
export const Usage = Schema.Struct({
  inputTokens: Schema.optional(Schema.Number),
  outputTokens: Schema.optional(Schema.Number),
  cachedTokens: Schema.optional(Schema.Number),
  costUsd: Schema.optional(Schema.Number),
  /** The cost is not the host's own final figure, as for a turn that was cut short. */
  estimated: Schema.optional(Schema.Boolean),
  contextPercent: Schema.optional(Schema.Number),
})
export type Usage = typeof Usage.Type

export const addUsage = (total: Usage, turn: Usage): Usage => {
  const sum = (key: Exclude<keyof Usage, "estimated">): number | undefined =>
    turn[key] === undefined ? total[key] : (total[key] ?? 0) + turn[key]
  return {
    inputTokens: sum("inputTokens"),
    outputTokens: sum("outputTokens"),
    cachedTokens: sum("cachedTokens"),
    costUsd: sum("costUsd"),
    estimated: total.estimated || turn.estimated,
    contextPercent: turn.contextPercent ?? total.contextPercent,
  }
}
