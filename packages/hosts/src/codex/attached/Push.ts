// A batch waits in Codex's queue, from which it can be withdrawn. When the running turn is between tools the batch
// moves into that turn, so that the model need not finish first. Only the thread's worker calls Codex.
import { slashCommandIn } from "@c3/core/ports/HostCommands"
import type { Batch } from "@c3/core/ports/Session"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Deferred, Effect } from "effect"
import { type Client, readPages } from "../protocol/Client.ts"
import { clientIdOf, inputOf, tokenIn } from "../protocol/Follower.ts"
import { findCommand, type HostCommand } from "../protocol/Skills.ts"

/** How long an idle Codex may leave a message in its queue. Outside the shared server it looks every 10 s. */
const PICK_UP_DEADLINE_MS = 30_000
const NUDGE_AFTER_MS = 1000

/** What the thread is doing, as far as a push cares. */
interface ThreadActivity {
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
  /** What the batch asks Codex to run, once that has been looked up. */
  command?: { readonly found: HostCommand | undefined }
  sent?: { readonly queued: string } | { readonly steered: string } | { readonly reviews: true } | undefined
  idleSince?: number | undefined
}

interface Thread {
  readonly id: string
  readonly cwd: string
  readonly wake: Effect.Effect<void>
  /** Makes the start of the next review the receipt for this token. */
  readonly expectReview: (token: string | undefined) => void
}

/** With `inherits`, an earlier broker may have left messages in Codex's queue. */
export const makePush = ({ id: threadId, cwd, wake, expectReview }: Thread, inherits: boolean) => {
  let attempt: Attempt | undefined
  let leftovers = inherits

  const settle = (own: Attempt, result: Effect.Effect<void, Refusal>): void => {
    if (attempt === own) attempt = undefined
    if (own.sent && "reviews" in own.sent) expectReview(undefined)
    Deferred.unsafeDone(own.done, result)
  }
  const giveUp = (own: Attempt, reason: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      if (attempt !== own) return Effect.void
      leftovers = true
      settle(own, refuse(reason))
      return wake
    })

  const commandIn = ({ items: [first, second] }: Batch, client: Client) => {
    const typed = first && !second ? slashCommandIn(first.message) : undefined
    return typed ? findCommand(client, cwd, typed) : Effect.succeed(undefined)
  }

  const send = Effect.fnUntraced(function* (client: Client, own: Attempt, activity: ThreadActivity) {
    const { batch, sent } = own
    const { found } = (own.command ??= { found: yield* commandIn(batch, client) })
    // A review would end the running turn, and only the server that has the thread can start one.
    if (found && "review" in found && activity.queue !== "elsewhere") {
      if (sent || activity.busy) return
      expectReview(batch.token)
      own.sent = { reviews: true }
      return yield* Effect.asVoid(client.call("review/start", { threadId, target: found.review }))
    }
    const skill = found && "skill" in found ? found.skill : undefined
    const input = skill
      ? [...inputOf({ ...batch, text: `$${skill.name}\n${batch.text}` }), skill]
      : inputOf(batch)
    const message = { threadId, input, clientUserMessageId: clientIdOf(batch.token) }
    // A skill gets a turn of its own.
    if (sent && "queued" in sent && !skill && activity.betweenTools && activity.turn) {
      const { deleted } = yield* client.call("thread/queue/delete", {
        threadId,
        queuedSubmissionId: sent.queued,
      })
      if (!deleted) return
      const steer = client.call("turn/steer", { ...message, expectedTurnId: activity.turn })
      own.sent = (yield* Effect.isSuccess(steer)) ? { steered: activity.turn } : undefined
    }
    // A turn that is interrupted drops what was steered into it.
    if (!own.sent || ("steered" in own.sent && own.sent.steered !== activity.turn))
      own.sent = { queued: (yield* client.call("thread/queue/add", message)).queuedSubmission.id }
  })

  const advance = Effect.fnUntraced(function* (client: Client, own: Attempt, activity: ThreadActivity) {
    yield* send(client, own, activity)
    const now = yield* Clock.currentTimeMillis
    own.idleSince = activity.busy ? undefined : (own.idleSince ?? now)
    if (own.idleSince === undefined || !own.sent || "steered" in own.sent) return
    const waited = now - own.idleSince
    if (waited >= PICK_UP_DEADLINE_MS) return yield* giveUp(own, "Codex did not take the message")
    if (!("queued" in own.sent)) return
    if (activity.queue === "stopped" || (activity.queue === "running" && waited >= NUDGE_AFTER_MS))
      yield* Effect.ignore(
        client.call("thread/queue/start", { threadId, queuedSubmissionId: own.sent.queued }),
      )
  })

  return {
    /** Fails the delivery in flight, if there is one. */
    abandon: (reason: string) => Effect.suspend(() => (attempt ? giveUp(attempt, reason) : Effect.void)),
    /** The batch in flight, unless it has joined a turn. */
    withdrawable: () => (attempt?.sent && !("queued" in attempt.sent) ? undefined : attempt?.batch),
    /** Ends that delivery with no failure. `withdraw` then takes it out of Codex's queue. */
    takeBack: Effect.suspend(() => {
      leftovers ||= attempt?.sent !== undefined
      if (attempt) settle(attempt, Effect.void)
      return wake
    }),
    /** Whether anything of c3's is in Codex's queue, or is about to be. */
    pending: () => attempt !== undefined || leftovers,
    received: (token: string) => {
      if (attempt?.batch.token === token) settle(attempt, Effect.void)
    },
    deliver: Effect.fnUntraced(function* (batch: Batch) {
      const own: Attempt = { batch, done: yield* Deferred.make<void, Refusal>() }
      attempt = own
      yield* Effect.zipRight(wake, Deferred.await(own.done)).pipe(
        Effect.onInterrupt(() => giveUp(own, "it was withdrawn")),
      )
    }),
    /** Takes back what c3 has queued and no longer wants delivered. */
    withdraw: Effect.fnUntraced(
      function* (client: Client) {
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
    advance: (client: Client, activity: ThreadActivity) =>
      Effect.suspend(() => {
        const own = attempt
        return own
          ? Effect.catchAll(advance(client, own, activity), ({ message }) => giveUp(own, message))
          : Effect.void
      }),
  }
}
