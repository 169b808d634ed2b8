import { Prompts } from "@c3/core/prompts/Prompts"
import { Duration, Effect } from "effect"

/** An adapter repeats its open calls as soon as it has reconnected. */
const REPEAT_GRACE = Duration.seconds(5)

/**
 * The cards of an adapter's calls to the last broker. One whose call does not come again has nobody waiting for
 * it, and a tap would leave it saying that the answer waits for the session.
 */
export const findOrphans = Effect.fnUntraced(function* (keyPrefix: string) {
  const prompts = yield* Prompts
  const rows = (yield* prompts.unclosed).filter(({ key }) => key.startsWith(keyPrefix))
  const owners = new Map(rows.map(({ key, owner }) => [key, owner]))
  const close = Effect.suspend(() =>
    Effect.forEach([...owners], ([key, owner]) => prompts.settle(owner, (it) => it.key === key, "cancelled")),
  )
  return {
    repeated: (key: string): void => void owners.delete(key),
    closeTheRest: owners.size > 0 ? Effect.delay(close, REPEAT_GRACE) : undefined,
  }
})
