// Waits for a host to withdraw a request.
import { Effect } from "effect"

export const aborted = (signal: AbortSignal): Effect.Effect<void> =>
  Effect.async((resume) => {
    if (signal.aborted) resume(Effect.void)
    signal.addEventListener("abort", () => resume(Effect.void))
  })
