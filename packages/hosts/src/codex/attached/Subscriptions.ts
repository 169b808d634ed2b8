import type { Refusal } from "@c3/util/Refusal"
import { Effect, Schedule } from "effect"
import type { Client } from "../protocol/Client.ts"
import type { Result, Status } from "../protocol/Protocol.ts"

/**
 * Codex says nothing when a terminal quits or leaves a thread, and keeps the thread open for a minute. It ignores
 * these settings for a thread that a terminal has, or that is at work. Any other it closes and loads again with
 * them, so the closing shows that nobody is at it, and it closes for good once c3 leaves.
 */
const CLOSE_IF_ALONE = { thread_unload_delay_secs: 0 }
const closingWait = Schedule.upTo(Schedule.spaced("50 millis"), "5 seconds")

/** A thread and its subagents on the shared server: what each is doing, and which of them c3 listens to. */
export class Subscriptions {
  readonly #client: Client
  readonly #statuses = new Map<string, Status>()
  readonly #joined = new Set<string>()

  constructor(client: Client) {
    this.#client = client
  }

  note(threadId: string, status: Status): void {
    if (status.type === "active") this.#statuses.set(threadId, status)
    else this.#statuses.delete(threadId)
    if (status.type === "notLoaded") this.#joined.delete(threadId)
  }

  get active(): ReadonlyArray<string> {
    return [...this.#statuses.keys()]
  }

  get joined(): ReadonlyArray<string> {
    return [...this.#joined]
  }

  /** Whether any of them waits for a person. */
  get waiting(): boolean {
    return [...this.#statuses.values()].some(({ activeFlags = [] }) =>
      activeFlags.some((it) => it.startsWith("waitingOn")),
    )
  }

  /** Gives nothing for a thread that has closed: subscribing would open it again, with nobody at it. */
  join(threadId: string, closeIfAlone: boolean): Effect.Effect<Result<"thread/resume"> | undefined, Refusal> {
    return Effect.gen(this, function* () {
      const { thread } = yield* this.#client.call("thread/read", { threadId })
      this.note(threadId, thread.status)
      if (thread.status.type === "notLoaded") return undefined
      const opened = yield* this.#client.call("thread/resume", {
        threadId,
        excludeTurns: true,
        config: closeIfAlone ? CLOSE_IF_ALONE : undefined,
      })
      this.#joined.add(threadId)
      this.note(threadId, opened.thread.status)
      return opened
    })
  }

  /** Leaves a thread that has been seen to close, and waits until it has closed for good. */
  abandon(threadId: string): Effect.Effect<unknown, Refusal> {
    return Effect.zipRight(
      this.leave(threadId),
      Effect.repeat(this.#client.call("thread/read", { threadId }), {
        schedule: closingWait,
        until: ({ thread }) => thread.status.type === "notLoaded",
      }),
    )
  }

  /** A subscriber keeps a thread open, and only its closing shows that the terminal has quit. */
  leave(threadId: string): Effect.Effect<unknown, Refusal> {
    return Effect.tap(this.#client.call("thread/unsubscribe", { threadId }), () =>
      this.#joined.delete(threadId),
    )
  }
}
