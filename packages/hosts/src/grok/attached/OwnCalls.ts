// A call of c3's own tools comes through the adapter, and the words before it through the leader. The leader also
// announces the call, so waiting for that keeps the two in order.
import { Duration, Effect, Predicate } from "effect"
import type { ToolCall } from "../../acp/protocol/Updates.ts"
import type { GrokUpdate } from "../protocol/Protocol.ts"

const ANNOUNCEMENT_WAIT = Duration.seconds(2)

export const isOwnCall = ({ rawInput }: ToolCall): boolean =>
  Predicate.isRecord(rawInput) && String(rawInput.tool_name).startsWith("c3__")

export const makeOwnCalls = () => {
  /** Announced, and not yet made. */
  const expected = new Set<string>()
  const anyExpected = Effect.unsafeMakeLatch()
  const changed = Effect.suspend(() => (expected.size > 0 ? anyExpected.open : anyExpected.close))

  return {
    /** Call it once all that came before the update has been reported. */
    note: (update: GrokUpdate): Effect.Effect<void> => {
      if (update.sessionUpdate === "turn_completed") expected.clear()
      else if (!("toolCallId" in update)) return Effect.void
      else if (update.status === "completed" || update.status === "failed") expected.delete(update.toolCallId)
      else if (update.sessionUpdate === "tool_call" && isOwnCall(update)) expected.add(update.toolCallId)
      return changed
    },
    /** Waits for the announcement of the call that has just been made. */
    announced: Effect.gen(function* () {
      yield* Effect.timeoutOption(anyExpected.await, ANNOUNCEMENT_WAIT)
      const [oldest = ""] = expected
      expected.delete(oldest)
      yield* changed
    }),
  }
}
