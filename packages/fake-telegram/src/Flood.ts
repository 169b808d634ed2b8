import { tooManyRequests } from "./ApiError.ts"
import { type Clock, SECOND } from "./Clock.ts"

export type Traffic = "send" | "edit" | "typing"

type Limit = readonly [bucket: string, calls: number, seconds: number]

const limits = (traffic: Traffic, chatId: number, sharesEdits: boolean): ReadonlyArray<Limit> => {
  const bucket = `${sharesEdits && traffic === "edit" ? "send" : traffic} ${chatId}`
  if (traffic === "typing")
    return [
      [`${bucket} burst`, 20, 5],
      [bucket, 40, 30],
    ]
  // "About one a second" in a private chat tolerates bursts, so it is counted by the minute too.
  const perChat: Limit = [bucket, chatId < 0 ? 20 : 60, 60]
  return traffic === "send" ? [perChat, ["all chats", 30, 1]] : [perChat]
}

/** Telegram's rate limits, as sliding windows. */
export class Flood {
  /** Telegram does not say whether edits count against the limit on sends. With `shared` they do. */
  enabled: boolean | "shared" = false
  readonly #clock: Clock
  readonly #recent = new Map<string, Array<number>>()

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** Counts the call, or throws its 429. A refused call is not counted. */
  spend(traffic: Traffic, chatId: number, cost = 1): void {
    if (!this.enabled) return
    const now = this.#clock.now()
    const windows = limits(traffic, chatId, this.enabled === "shared").map(([bucket, calls, seconds]) => {
      const times = this.#recent.get(bucket) ?? []
      const freeAt = (times.at(cost - calls - 1) ?? -Infinity) + seconds * SECOND
      return { bucket, freeAt, times: [...times, ...Array<number>(cost).fill(now)].slice(-calls) }
    })
    const waitMs = Math.max(...windows.map(({ freeAt }) => freeAt)) - now
    if (waitMs > 0) throw tooManyRequests(Math.ceil(waitMs / SECOND))
    for (const { bucket, times } of windows) this.#recent.set(bucket, times)
  }
}
