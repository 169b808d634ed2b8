import { Deferred, Effect, Queue, type Scope } from "effect"

/** Runs jobs one at a time in the order given, so that a driver reports events in the order they happened. */
export interface Sequence {
  /** Returns at once, so the host is not kept waiting. */
  readonly later: (job: Effect.Effect<unknown>) => Effect.Effect<void>
  /** Returns once every job given so far has run. */
  readonly caughtUp: Effect.Effect<void>
}

export const makeSequence: Effect.Effect<Sequence, never, Scope.Scope> = Effect.gen(function* () {
  const jobs = yield* Effect.acquireRelease(Queue.bounded<Effect.Effect<unknown>>(1024), Queue.shutdown)
  yield* Queue.take(jobs).pipe(
    Effect.flatten,
    Effect.catchAllDefect((defect) => Effect.logError("A host's event was not handled", defect)),
    Effect.forever,
    Effect.interruptible,
    Effect.forkScoped,
  )
  const later: Sequence["later"] = (job) => Effect.asVoid(Queue.offer(jobs, job))
  return {
    later,
    caughtUp: Effect.flatMap(Deferred.make<void>(), (done) =>
      Effect.zipRight(later(Deferred.succeed(done, undefined)), Deferred.await(done)),
    ),
  }
})
