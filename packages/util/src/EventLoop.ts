// Yields to Node's event loop.
import { Effect } from "effect"

/** Lets every fiber that is ready run, and the event loop read every socket that is. */
export const afterPendingWork = Effect.async<void>((resume) => void setImmediate(() => resume(Effect.void)))

/** A text of this length takes some milliseconds to store, filter or send. */
export const LARGE_TEXT = 200_000

/** Between two costly steps. The first turn may follow the input that began them, with no socket read in between. */
export const afterOtherInput = Effect.zipRight(afterPendingWork, afterPendingWork)
