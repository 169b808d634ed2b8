// A thread and its subagents on the shared server: what each is doing, and which of them c3 listens to.
import type { Refusal } from "@c3/util/Refusal"
import { Effect, Schedule } from "effect"
import type { Client } from "../protocol/Client.ts"
import type { Status } from "../protocol/Protocol.ts"

/**
 * Codex says nothing when a terminal quits or leaves a thread, and keeps the thread open for a minute. It ignores
 * these settings for a thread that a terminal has, or that is at work. Any other it closes and loads again with
 * them, so the closing shows that nobody is at it, and it closes for good once c3 leaves.
 */
const CLOSE_IF_ALONE = { thread_unload_delay_secs: 0 }
const closingWait = Schedule.upTo(Schedule.spaced("50 millis"), "5 seconds")

export const makeSubscriptions = (client: Client) => {
  const statuses = new Map<string, Status>()
  const joined = new Set<string>()

  const note = (threadId: string, status: Status): void => {
    if (status.type === "active") statuses.set(threadId, status)
    else statuses.delete(threadId)
    if (status.type === "notLoaded") joined.delete(threadId)
  }

  /** A subscriber keeps a thread open, and only its closing shows that the terminal has quit. */
  const leave = (threadId: string): Effect.Effect<unknown, Refusal> =>
    Effect.tap(client.call("thread/unsubscribe", { threadId }), () => joined.delete(threadId))

  return {
    note,
    leave,
    active: (): ReadonlyArray<string> => [...statuses.keys()],
    joined: (): ReadonlyArray<string> => [...joined],
    /** Whether any of them waits for a person. */
    waiting: (): boolean =>
      [...statuses.values()].some((it) => it.activeFlags?.some((flag) => flag.startsWith("waitingOn"))),

    /** Returns nothing for a thread that has closed: subscribing would open it again, with nobody at it. */
    join: Effect.fnUntraced(function* (threadId: string, closeIfAlone: boolean) {
      const { thread } = yield* client.call("thread/read", { threadId })
      note(threadId, thread.status)
      if (thread.status.type === "notLoaded") return undefined
      const config = closeIfAlone ? CLOSE_IF_ALONE : undefined
      const opened = yield* client.call("thread/resume", { threadId, excludeTurns: true, config })
      joined.add(threadId)
      note(threadId, opened.thread.status)
      return opened
    }),

    /** Leaves a thread that has been seen to close, and waits until it has closed for good. */
    abandon: Effect.fnUntraced(function* (threadId: string) {
      yield* leave(threadId)
      yield* Effect.repeat(client.call("thread/read", { threadId }), {
        schedule: closingWait,
        until: ({ thread }) => thread.status.type === "notLoaded",
      })
    }),
  }
}

export type Subscriptions = ReturnType<typeof makeSubscriptions>
