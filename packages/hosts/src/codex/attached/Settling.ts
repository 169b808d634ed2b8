// Waits out the moments in which what Codex says of a thread does not yet add up.

/** A thread's status, its events and its history agree only after a moment. */
const SETTLING_MS = 2000

/** Returns a test of whether a condition has held for `SETTLING_MS` without a break. */
export const makeDebounce = (): ((holds: boolean, now: number) => boolean) => {
  let since: number | undefined
  return (holds, now) => {
    since = holds ? (since ?? now) : undefined
    return now - (since ?? now) >= SETTLING_MS
  }
}
