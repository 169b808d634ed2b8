import { claimFolder } from "@c3/adapter/folders"
import { Paths } from "@c3/core/runtime/Paths"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { ensureRunning, stopBroker } from "./BrokerProcess.ts"
import { holdLock } from "./Lock.ts"

/** Stops the broker and holds its lock meanwhile, then starts it again if it ran. */
export const withBrokerStopped = Effect.fnUntraced(function* <A, R>(action: Effect.Effect<A, Refusal, R>) {
  const paths = yield* Paths
  for (const folder of [paths.state, paths.run]) claimFolder(folder)
  const wasRunning = yield* stopBroker
  const result = yield* Effect.zipRight(holdLock(paths), action).pipe(
    Effect.scoped,
    Effect.mapError(({ message }) => refuse(message)),
    Effect.either,
  )
  if (wasRunning) yield* ensureRunning
  return yield* result
})
