export interface Clock {
  /** Milliseconds since 1970. */
  readonly now: () => number
  /** Returns a function that cancels the call. */
  readonly after: (ms: number, run: () => void) => () => void
  /** Jumps ahead, and runs in order whatever falls due. */
  readonly advance: (ms: number) => void
}

export const SECOND = 1000
export const HOUR = 3600 * SECOND

/** Follows real time, unless `stoppedAt` is given: then only `advance` moves it. */
export const makeClock = (stoppedAt?: number): Clock => {
  const timers = new Set<{ readonly due: number; readonly fire: () => void; readonly arm: () => void }>()
  let ahead = 0
  const now = (): number => (stoppedAt ?? Date.now()) + ahead
  return {
    now,
    after: (ms, run) => {
      let real: NodeJS.Timeout | undefined
      const cancel = (): void => {
        clearTimeout(real)
        timers.delete(timer)
      }
      const timer = {
        due: now() + ms,
        fire: (): void => {
          cancel()
          run()
        },
        arm: (): void => {
          clearTimeout(real)
          if (stoppedAt === undefined) real = setTimeout(timer.fire, timer.due - now()).unref()
        },
      }
      timers.add(timer)
      timer.arm()
      return cancel
    },
    advance: (ms) => {
      ahead += ms
      for (const timer of [...timers].sort((a, b) => a.due - b.due)) {
        if (!timers.has(timer)) continue
        if (timer.due <= now()) timer.fire()
        else timer.arm()
      }
    },
  }
}
