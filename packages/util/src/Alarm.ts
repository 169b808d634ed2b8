// A race whose winner does not wait for the loser to be interrupted.
import { Deferred, Effect, type Exit, Fiber, FiberId } from "effect"

/**
 * Like `Effect.raceFirst`, for code where latency matters. If `work` ends first, its result is returned at once and
 * the alarm is interrupted later. Otherwise `work` is interrupted, and that is awaited.
 */
export const unlessAlarmed = <A, E, A2, E2, R>(
  work: Effect.Effect<A, E, R>,
  alarm: Effect.Effect<A2, E2, R>,
): Effect.Effect<A | A2, E | E2, R> =>
  Effect.uninterruptible(
    Effect.gen(function* () {
      const first = Deferred.unsafeMake<A | A2, E | E2>(FiberId.none)
      const settle = (exit: Exit.Exit<A | A2, E | E2>): void => Deferred.unsafeDone(first, exit)
      const worker = yield* Effect.forkDaemon(Effect.interruptible(work))
      const watcher = yield* Effect.forkDaemon(Effect.interruptible(alarm))
      worker.addObserver(settle)
      watcher.addObserver(settle)
      const exit = yield* Effect.exit(Effect.interruptible(first))
      setImmediate(() => watcher.unsafeInterruptAsFork(FiberId.none))
      if (!worker.unsafePoll()) yield* Fiber.interrupt(worker)
      return yield* exit
    }),
  )
