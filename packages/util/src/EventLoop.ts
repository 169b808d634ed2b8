// Yields to Node's event loop.
import { Effect } from "effect"

/** Lets every fiber that is ready run, and the event loop read every socket that is. */
export const afterPendingWork = Effect.async<void>((resume) => void setImmediate(() => resume(Effect.void)))
