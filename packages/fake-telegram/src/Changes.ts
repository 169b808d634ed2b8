// Lets a caller wait for something to happen in the fake, with no polling.

export type Truthy<A> = Exclude<A, false | 0 | "" | null | undefined>

export interface WaitOptions {
  readonly timeoutMs?: number
  /** What is awaited, for the timeout's message. Defaults to the check's source text. */
  readonly what?: string
}

export const PATIENCE_MS = 20_000

export const timedOut = (error: Error, what: string, scene: string): Error =>
  Object.assign(error, { message: `Gave up waiting for ${what}\n${scene}`.trimEnd() })

/** Tells waiters that something happened, so that they need no timer. */
export class Changes<Change = void> {
  readonly #listeners = new Set<(change: Change | undefined) => void>()

  subscribe(listener: (change: Change | undefined) => void): () => void {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  announce(change?: Change): void {
    for (const listener of this.#listeners) listener(change)
  }

  /** Gives the first truthy result of `check`, which runs now and after each change. */
  until<A>(
    check: (change: Change | undefined) => A,
    scene: () => string,
    { timeoutMs = PATIENCE_MS, what = String(check) }: WaitOptions = {},
  ): Promise<Truthy<A>> {
    // Made here, so that its stack names the caller and not a timer.
    const error = new Error()
    const waiting = new AbortController()
    return new Promise<Truthy<A>>((resolve, reject) => {
      const timer = setTimeout(() => reject(timedOut(error, what, scene())), timeoutMs)
      const look = (change: Change | undefined): void => {
        try {
          const result = check(change)
          if (result) resolve(result as Truthy<A>)
        } catch (failure) {
          reject(failure)
        }
      }
      const unsubscribe = this.subscribe(look)
      waiting.signal.onabort = () => {
        clearTimeout(timer)
        unsubscribe()
      }
      look(undefined)
    }).finally(() => waiting.abort())
  }
}
