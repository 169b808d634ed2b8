// Counts what an ACP agent has used.
import { addUsage, type Usage } from "@c3/core/ports/Usage"
import { Schema } from "effect"
import { decoder, maybe } from "../../shared/Decoder.ts"
import { Tokens, usageOf } from "../protocol/Updates.ts"

const decodeResult = decoder(
  Schema.Struct({ usage: maybe(Tokens), _meta: maybe(Schema.Struct({ usage: maybe(Tokens) })) }),
)
const decodeUpdate = decoder(
  Schema.Struct({
    sessionUpdate: Schema.Literal("usage_update"),
    used: Schema.Number,
    size: Schema.Number,
    cost: maybe(Schema.Struct({ amount: Schema.Number, currency: Schema.String })),
  }),
)

/** An agent's cost is a total for the conversation. After a resume, what was spent before is not known at first. */
export const makeMeter = (resumed: boolean) => {
  let before = resumed ? undefined : 0
  let latest: number | undefined
  let contextPercent: number | undefined
  let ended: Usage = {}
  const running = (): Usage => ({
    costUsd: latest !== undefined && before !== undefined && latest > before ? latest - before : undefined,
  })
  return {
    /** Returns whether the cost has risen. */
    note: (update: unknown): boolean => {
      const { used = 0, size, cost } = decodeUpdate(update) ?? {}
      if (size) contextPercent = (100 * used) / size
      if (cost?.currency !== "USD" || cost.amount === latest) return false
      latest = cost.amount
      return running().costUsd !== undefined
    },
    contextPercent: () => contextPercent,
    /** What the running turn has cost so far. Tokens are known only at its end. */
    running,
    /** What all of this process's turns have used. */
    total: () => addUsage(ended, running()),
    /** Takes the result of `session/prompt`, and returns what its turn used. */
    finish: (result: unknown): Usage => {
      const { usage, _meta } = decodeResult(result) ?? {}
      const used = { ...usageOf(usage ?? _meta?.usage ?? {}), ...running(), contextPercent }
      before = latest ?? before
      ended = addUsage(ended, used)
      return used
    },
  }
}
