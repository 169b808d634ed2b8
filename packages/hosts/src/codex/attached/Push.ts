import type { Batch } from "@c3/core/ports/Session"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Deferred, Duration, Effect } from "effect"
import { type Client, readPages } from "../protocol/Client.ts"
import { clientIdOf, inputOf, tokenIn } from "../protocol/Follower.ts"

/** How long an idle Codex may leave a message in its queue. Outside the shared server it looks every 10 s. */
export const PICK_UP_DEADLINE = Duration.seconds(30)
const NUDGE_AFTER = Duration.seconds(1)

/** What the thread is doing, as far as a push cares. */
export interface Moment {
  readonly turn: string | undefined
  readonly busy: boolean
  /** A tool has just ended, and no dialog is open. */
  readonly betweenTools: boolean
  /** An interrupt stops Codex's queue until someone starts it. */
  readonly queue: "running" | "stopped" | "elsewhere"
}

interface Attempt {
  readonly batch: Batch
  readonly done: Deferred.Deferred<void, Refusal>
  place?: { readonly queued: string } | { readonly steered: string } | undefined
  idleSince?: number | undefined
}

export interface Push {
  readonly deliver: (batch: Batch) => Effect.Effect<void, Refusal>
  readonly received: (token: string) => void
  /** Fails the delivery under way, if there is one. */
  readonly abandon: (reason: string) => Effect.Effect<void>
  /** The batch under way, unless it has joined a turn. */
  readonly withdrawable: () => Batch | undefined
  /** Ends that delivery with no failure. `withdraw` then takes it out of Codex's queue. */
  readonly takeBack: Effect.Effect<void>
  /** Whether anything of c3's is in Codex's queue, or is about to be. */
  readonly pending: () => boolean
  /** Takes back what c3 has queued and no longer wants delivered. */
  readonly withdraw: (client: Client) => Effect.Effect<void, Refusal>
  readonly advance: (client: Client, moment: Moment) => Effect.Effect<void, Refusal>
}

/**
 * A batch waits in Codex's queue, from which it can be withdrawn. When the running turn is between tools the batch
 * moves into that turn, so that the model need not finish first. Only the thread's worker calls Codex.
 */
export const makePush = (threadId: string, wake: Effect.Effect<void>, inherits: boolean): Push => {
  let attempt: Attempt | undefined
  let leftovers = inherits

  const settle = (own: Attempt, result: Effect.Effect<void, Refusal>): void => {
    if (attempt === own) attempt = undefined
    Deferred.unsafeDone(own.done, result)
  }
  const giveUp = (own: Attempt, reason: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      if (attempt !== own) return Effect.void
      leftovers = true
      settle(own, refuse(reason))
      return wake
    })

  const advance = Effect.fnUntraced(function* (client: Client, own: Attempt, moment: Moment) {
    const message = { threadId, input: inputOf(own.batch), clientUserMessageId: clientIdOf(own.batch) }
    const { place } = own
    if (place && "queued" in place && moment.betweenTools && moment.turn) {
      const { deleted } = yield* client.call("thread/queue/delete", {
        threadId,
        queuedSubmissionId: place.queued,
      })
      if (!deleted) return
      const steer = client.call("turn/steer", { ...message, expectedTurnId: moment.turn })
      own.place = (yield* Effect.isSuccess(steer)) ? { steered: moment.turn } : undefined
    }
    // A turn that is interrupted drops what was steered into it.
    if (!own.place || ("steered" in own.place && own.place.steered !== moment.turn))
      own.place = { queued: (yield* client.call("thread/queue/add", message)).queuedSubmission.id }

    const now = yield* Clock.currentTimeMillis
    own.idleSince = moment.busy ? undefined : (own.idleSince ?? now)
    if (own.idleSince === undefined || !("queued" in own.place)) return
    const waited = Duration.millis(now - own.idleSince)
    if (Duration.greaterThanOrEqualTo(waited, PICK_UP_DEADLINE))
      return yield* giveUp(own, "Codex did not take the message from its queue")
    if (
      moment.queue === "stopped" ||
      (moment.queue === "running" && Duration.greaterThanOrEqualTo(waited, NUDGE_AFTER))
    )
      yield* Effect.ignore(
        client.call("thread/queue/start", { threadId, queuedSubmissionId: own.place.queued }),
      )
  })

  return {
    abandon: (reason) => Effect.suspend(() => (attempt ? giveUp(attempt, reason) : Effect.void)),
    withdrawable: () => (attempt?.place && "steered" in attempt.place ? undefined : attempt?.batch),
    takeBack: Effect.suspend(() => {
      leftovers ||= attempt?.place !== undefined
      if (attempt) settle(attempt, Effect.void)
      return wake
    }),
    pending: () => attempt !== undefined || leftovers,
    received: (token) => {
      if (attempt?.batch.token === token) settle(attempt, Effect.void)
    },
    deliver: Effect.fnUntraced(function* (batch) {
      const own: Attempt = { batch, done: yield* Deferred.make<void, Refusal>() }
      attempt = own
      yield* Effect.zipRight(wake, Deferred.await(own.done)).pipe(
        Effect.onInterrupt(() => giveUp(own, "it was withdrawn")),
      )
    }),
    withdraw: Effect.fnUntraced(
      function* (client) {
        if (!leftovers) return
        leftovers = false
        const queue = yield* readPages((cursor) => client.call("thread/queue/list", { threadId, cursor }))
        for (const { id, clientUserMessageId } of queue) {
          const token = tokenIn(clientUserMessageId)
          if (token && token !== attempt?.batch.token)
            yield* client.call("thread/queue/delete", { threadId, queuedSubmissionId: id })
        }
      },
      Effect.onError(() => Effect.sync(() => (leftovers = true))),
    ),
    advance: (client, moment) =>
      Effect.suspend(() => {
        const own = attempt
        return own
          ? Effect.catchAll(advance(client, own, moment), ({ message }) => giveUp(own, message))
          : Effect.void
      }),
  }
}
