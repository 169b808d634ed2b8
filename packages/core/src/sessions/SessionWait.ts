// Waits for something to become true of a session.
import { type Duration, Effect } from "effect"
import { Hooks } from "../runtime/Hooks.ts"

/** Gives what waits until the condition holds, and says whether it did in time. Each session event tests it again. */
export const makeSessionWait = Effect.gen(function* () {
  const hooks = yield* Hooks
  const waiters = new Set<() => void>()
  const test = Effect.sync(() => waiters.forEach((waiter) => waiter()))
  const testIfAny = (): Effect.Effect<void> => (waiters.size > 0 ? test : Effect.void)
  yield* hooks.on("sessionEvent", testIfAny)
  yield* hooks.on("sessionEnded", testIfAny)

  return (holds: () => boolean, limit: Duration.Duration): Effect.Effect<boolean> =>
    Effect.async<boolean>((resume) => {
      const waiter = (): void => {
        if (holds() && waiters.delete(waiter)) resume(Effect.succeed(true))
      }
      waiters.add(waiter)
      waiter()
      return Effect.sync(() => void waiters.delete(waiter))
    }).pipe(Effect.timeoutTo({ duration: limit, onSuccess: () => true, onTimeout: holds }))
})
