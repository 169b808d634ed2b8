// What callers do when the disk refuses a write: say so, or wait and try again.
import { Cause, Effect, Option, Schedule } from "effect"
import { StoreFailed } from "./Database.ts"
import { inTransaction } from "./Transaction.ts"

/** The code of a write to a database file that was deleted or replaced. */
export const FILE_MOVED = "C3_FILE_MOVED"
/** The message of a write that a store in memory refuses. */
export const REFUSED_WRITE = "the database is unavailable"
export const UNAVAILABLE = "c3's database is unavailable, so this was not done. At the desk, run: c3 doctor"

/** Whether a defect is the disk's fault, so that the same work may succeed later. */
export const isDiskFault = (defect: unknown): defect is StoreFailed =>
  defect instanceof StoreFailed &&
  (defect.code === FILE_MOVED || /^SQLITE_(FULL|IOERR|CANTOPEN|READONLY)/.test(defect.code))

export const isUnavailable = (defect: unknown): boolean =>
  isDiskFault(defect) || (defect instanceof StoreFailed && defect.message === REFUSED_WRITE)

/** Says why a request that crashed did nothing, for whoever made it. */
export const describeDefect = (defect: unknown): string =>
  isUnavailable(defect)
    ? UNAVAILABLE
    : "This failed because of a fault in c3. The broker's log has the details."

export const diskRetry = Schedule.exponential("100 millis").pipe(Schedule.union(Schedule.spaced("2 seconds")))

const whileDiskFails = Schedule.whileInput(diskRetry, (cause: Cause.Cause<unknown>) =>
  Option.exists(Cause.dieOption(cause), isDiskFault),
)

/**
 * Runs the work again for as long as the disk refuses it. Use it to record what has already happened, such as an
 * answer or a send. Inside a transaction it does nothing, as only the whole transaction can be tried again.
 */
export const untilStored = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.catchAllDefect(work, (defect) =>
    Effect.flatMap(inTransaction, (inside) =>
      inside || !isDiskFault(defect)
        ? Effect.die(defect)
        : Effect.unsandbox(Effect.retry(Effect.sandbox(work), whileDiskFails)),
    ),
  )
