// Tells a failure of the disk, which can pass, from any other failure of the database.
import { Cause, Effect, Option, Schedule, Schema } from "effect"

/** The database itself failed. Outside the store it travels as a defect, for a supervisor to retry. */
export class StoreFailed extends Schema.TaggedError<StoreFailed>()("StoreFailed", {
  code: Schema.String,
  message: Schema.String,
}) {}

/** The code of a write to a database file that was deleted or replaced. */
export const FILE_MOVED = "C3_FILE_MOVED"

/** Whether a defect is the disk's fault, so that the same work may succeed later. */
export const isDiskFault = (defect: unknown): defect is StoreFailed =>
  defect instanceof StoreFailed &&
  (defect.code === FILE_MOVED || /^SQLITE_(FULL|IOERR|CANTOPEN|READONLY)/.test(defect.code))

const diskRetry = Schedule.exponential("100 millis").pipe(Schedule.union(Schedule.spaced("2 seconds")))

const whileDiskFails = Schedule.whileInput(diskRetry, (cause: Cause.Cause<unknown>) =>
  Option.exists(Cause.dieOption(cause), isDiskFault),
)

/** Never use it inside a transaction, of which only the whole can be retried. */
export const retryWhileDiskFails = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.unsandbox(Effect.retry(Effect.sandbox(work), whileDiskFails))
