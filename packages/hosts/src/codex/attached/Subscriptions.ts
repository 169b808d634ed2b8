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

    /**
     * Subscribing to a thread that has closed would open it again, with nobody at it, so this does not. One with no
     * turn yet is `blank`, and takes a subscriber only once it is on disk. `saves` puts it there.
     */
    join: Effect.fnUntraced(function* (threadId: string, { closeIfAlone = false, saves = false } = {}) {
      const { thread } = yield* client.call("thread/read", { threadId })
      note(threadId, thread.status)
      if (thread.status.type === "notLoaded") return { is: "closed" } as const
      const config = closeIfAlone ? CLOSE_IF_ALONE : undefined
      const resume = Effect.catchIf(
        client.call("thread/resume", { threadId, excludeTurns: true, config }),
        ({ message }) => message.includes("no rollout found"),
        () => Effect.succeed(undefined),
      )
      let opened = yield* resume
      // Codex saves a thread before it reads out its turns.
      if (!opened && saves)
        opened = yield* Effect.zipRight(
          Effect.ignore(client.call("thread/read", { threadId, includeTurns: true })),
          resume,
        )
      if (!opened) return { is: "blank", thread } as const
      joined.add(threadId)
      // Its status is not noted: after a review it says "active" until the next turn.
      return { is: "joined", opened } as const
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
