import type { Update } from "grammy/types"
import { type ApiError, conflict, otherPoller } from "./ApiError.ts"
import type { Params } from "./Call.ts"
import { type Clock, HOUR, SECOND } from "./Clock.ts"

const OPT_IN = new Set(["chat_member", "message_reaction", "message_reaction_count"])

interface Poll {
  readonly wake: () => void
  readonly fail: (error: ApiError, delayMs: number) => void
}

/** The bot's queue of updates, and its one waiting poll. */
export class Updates {
  webhook = ""
  allowed: ReadonlyArray<string> = []
  nextId = 500_000_001
  readonly #clock: Clock
  #queue: Array<{ readonly update: Update; readonly expires: number }> = []
  #head = 0
  #lastPushAt = Infinity
  #lastPoll = { offset: NaN, at: 0 }
  #lastConflictAt = -Infinity
  #waiting: Poll | undefined

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** How many updates the bot has not confirmed. */
  get pending(): number {
    this.#dropWhile((_, expired) => expired)
    return this.#queue.length - this.#head
  }

  get polling(): boolean {
    return this.#waiting !== undefined
  }

  /** Queues an update of any kind, unless `allowed_updates` leaves that kind out. */
  push(kind: string, payload: unknown): void {
    if (this.allowed.length > 0 ? !this.allowed.includes(kind) : OPT_IN.has(kind)) return
    const now = this.#clock.now()
    // Telegram picks at random after an idle week; a lower id is the case that breaks clients.
    if (now - this.#lastPushAt >= 7 * 24 * HOUR && this.pending === 0)
      this.nextId = Math.ceil(this.nextId / 2)
    this.#lastPushAt = now
    const expires = now + (kind === "callback_query" ? 150 * SECOND : 24 * HOUR)
    this.#queue.push({ update: { update_id: this.nextId++, [kind]: payload }, expires })
    this.wake()
  }

  /** Answers the waiting poll with whatever is queued. */
  wake(): void {
    this.#waiting?.wake()
  }

  failPoll(error: ApiError): void {
    this.#waiting?.fail(error, 0)
  }

  dropPending(): void {
    this.#dropWhile(() => true)
  }

  setWebhook(url: string): void {
    this.webhook = url
    if (url) this.failPoll(conflict("terminated by setWebhook request"))
  }

  async poll(params: Params, hungUp: AbortSignal): Promise<Array<Update>> {
    if (this.webhook)
      throw conflict(
        "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first",
      )
    this.allowed = params.allowed_updates ?? this.allowed
    const offset = params.offset ?? 0
    const now = this.#clock.now()
    const sinceSameOffset = offset === this.#lastPoll.offset ? now - this.#lastPoll.at : Infinity
    this.#lastPoll = { offset, at: now }
    const limit = sinceSameOffset < 500 ? 1 : Math.min(Math.max(params.limit ?? 100, 1), 100)
    const seconds = Math.min(Math.max(params.timeout ?? 0, sinceSameOffset < 3 * SECOND ? 3 : 0), 50)

    if (offset < 0) this.#dropWhile(() => this.#queue.length - this.#head > -offset)
    else if (offset <= this.nextId + 10) this.#dropWhile((update) => update.update_id < offset)
    if (this.pending === 0 && seconds > 0 && !hungUp.aborted) await this.#wait(seconds * SECOND, hungUp)
    return this.#peek(limit)
  }

  #peek(limit: number): Array<Update> {
    const batch: Array<Update> = []
    for (let index = this.#head; index < this.#queue.length && batch.length < limit; index++) {
      const { update, expires } = this.#queue[index]!
      if (expires > this.#clock.now()) batch.push(update)
    }
    return batch
  }

  #dropWhile(drop: (update: Update, expired: boolean) => boolean): void {
    const now = this.#clock.now()
    for (let next; (next = this.#queue[this.#head]) && drop(next.update, next.expires <= now);) this.#head++
    if (this.#head * 2 <= this.#queue.length) return
    this.#queue = this.#queue.slice(this.#head)
    this.#head = 0
  }

  #wait(ms: number, hungUp: AbortSignal): Promise<void> {
    if (this.#waiting) {
      const repeated = this.#clock.now() - this.#lastConflictAt < 3 * SECOND
      if (!repeated) this.#lastConflictAt = this.#clock.now()
      this.#waiting.fail(otherPoller(), repeated ? 3 * SECOND : 0)
    }
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        cancelTimeout()
        hungUp.removeEventListener("abort", wake)
        this.#waiting = undefined
      }
      const wake = (): void => {
        leave()
        resolve()
      }
      const cancelTimeout = this.#clock.after(ms, wake)
      hungUp.addEventListener("abort", wake)
      this.#waiting = {
        wake,
        fail: (error, delayMs) => {
          leave()
          if (delayMs > 0) this.#clock.after(delayMs, () => reject(error))
          else reject(error)
        },
      }
    })
  }
}
