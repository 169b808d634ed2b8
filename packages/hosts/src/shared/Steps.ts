// Handles a host's messages one at a time, in the order they came.
import { Effect, Mailbox, type Scope, Stream } from "effect"

export interface Steps {
  readonly add: (step: Effect.Effect<unknown>) => void
  /** Returns once every step added so far is done. */
  readonly caughtUp: Effect.Effect<void>
  /** Takes no more steps, and waits for the last. */
  readonly drain: Effect.Effect<void>
}

export const makeSteps: Effect.Effect<Steps, never, Scope.Scope> = Effect.gen(function* () {
  const steps = yield* Mailbox.make<Effect.Effect<unknown>>()
  const worker = yield* Mailbox.toStream(steps).pipe(
    Stream.runForEach((step) => step),
    Effect.interruptible,
    Effect.forkScoped,
  )
  return {
    add: (step) => void steps.unsafeOffer(step),
    caughtUp: Effect.flatMap(Effect.makeLatch(), (done) =>
      steps.unsafeOffer(done.open) ? done.await : Effect.void,
    ),
    drain: Effect.asVoid(Effect.zipRight(steps.end, worker.await)),
  }
})
