// Runs a driver's jobs one at a time, so that it reports events in the order they happened.
import { Effect, Mailbox } from "effect"

const logged = (job: Effect.Effect<unknown>): Effect.Effect<unknown> =>
  Effect.catchAllDefect(job, (defect) => Effect.logError("A host's driver crashed in a job", defect))

/** The queue has no bound, since a socket's callback can neither wait nor drop an event. */
export const makeJobQueue = Effect.gen(function* () {
  const scope = yield* Effect.scope
  const jobs = yield* Mailbox.make<Effect.Effect<unknown>>()
  const work = Effect.ignore(Effect.forever(Effect.flatMap(jobs.take, logged)))
  const worker = yield* Effect.forkScoped(Effect.interruptible(Effect.ensuring(work, jobs.shutdown)))
  return {
    add: (job: Effect.Effect<unknown>): void => void jobs.unsafeOffer(job),
    /** The same as an effect. It returns at once, so the host is not kept waiting. */
    later: (job: Effect.Effect<unknown>): Effect.Effect<void> => Effect.asVoid(jobs.offer(job)),
    /** Runs a job beside the queue, until the scope closes. */
    fork: (job: Effect.Effect<unknown>): Effect.Effect<void> =>
      Effect.asVoid(Effect.forkIn(Effect.interruptible(logged(job)), scope)),
    /** Returns once every job added so far has run. */
    caughtUp: Effect.flatMap(Effect.makeLatch(), (done) =>
      jobs.unsafeOffer(done.open) ? done.await : Effect.void,
    ),
    /** Takes no more jobs, and waits for the last. */
    drain: Effect.asVoid(Effect.zipRight(jobs.end, worker.await)),
  }
})

export type JobQueue = Effect.Effect.Success<typeof makeJobQueue>
