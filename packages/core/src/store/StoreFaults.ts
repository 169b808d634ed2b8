// What callers do when the disk refuses a write: say so, or wait and try again.
import { Effect, FiberRef } from "effect"
import { isDiskFault, retryWhileDiskFails, StoreFailed } from "../runtime/DiskFaults.ts"
import { inTransaction } from "./Transaction.ts"

/** The message of a write that a store in memory refuses. */
export const REFUSED_WRITE = "the database is unavailable"
export const UNAVAILABLE = "c3's database is unavailable, so this was not done. At the desk, run: c3 doctor"

const isUnavailable = (defect: unknown): boolean =>
  isDiskFault(defect) || (defect instanceof StoreFailed && defect.message === REFUSED_WRITE)

/** Says why a request that crashed did nothing, for whoever made it. */
export const describeDefect = (defect: unknown): string =>
  isUnavailable(defect)
    ? UNAVAILABLE
    : "This failed because of a fault in c3. The broker's log has the details."

/**
 * Runs the work again for as long as the disk refuses it. Use it to record what has already happened, such as an
 * answer or a send. Inside a transaction it does nothing, as only the whole transaction can be tried again.
 */
export const untilStored = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.catchAllDefect(work, (defect) =>
    Effect.flatMap(inTransaction, (inside) =>
      inside || !isDiskFault(defect) ? Effect.die(defect) : retryWhileDiskFails(work),
    ),
  )

const waitsForDisk = FiberRef.unsafeMake(false)

/** For long work that cannot begin again, such as a task. Each of its writes is run `untilStored`. */
export const withEachWriteStored = Effect.locally(waitsForDisk, true)

/** `Store` puts each write and transaction through this. */
export const retryIfAsked = <A, E, R>(write: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.catchAllDefect(write, (defect) =>
    FiberRef.getWith(waitsForDisk, (waits) =>
      waits && isDiskFault(defect) ? retryWhileDiskFails(write) : Effect.die(defect),
    ),
  )
