// Follows c3's prompts through Grok's queue, to their receipts.
import type { Batch } from "@c3/core/ports/Session"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Deferred, Duration, Effect, Stream, SubscriptionRef } from "effect"
import { promptIdOf, tokenOf } from "../protocol/Protocol.ts"
import type { JoinedConversation } from "./Join.ts"

export const TRANSPORT = "leader socket"
/** Grok lists a prompt in its queue at once. It may then wait there for as long as the running turn takes. */
const QUEUE_DEADLINE = Duration.seconds(20)
/** The result of a very short turn can come before the update that shows its prompt. */
const RECEIPT_LAG = Duration.seconds(2)

interface Queued {
  readonly waiting: ReadonlyArray<string>
  readonly running: string | undefined
}

export const makePushes = Effect.fnUntraced(function* (joined: JoinedConversation) {
  const { sessionId, leader, report } = joined
  const queue = yield* SubscriptionRef.make<Queued | undefined>(undefined)
  const receipts = new Map<string, Deferred.Deferred<void>>()
  let confirmed: string | undefined

  const remove = (token: string): Effect.Effect<void> =>
    leader.notify("_x.ai/queue/remove", { sessionId, id: promptIdOf(token), expectedVersion: 0 })
  const queueShows = (matches: (queue: Queued) => boolean): Effect.Effect<unknown, Refusal> =>
    Stream.runHead(Stream.filter(queue.changes, (now) => now !== undefined && matches(now))).pipe(
      Effect.timeoutFail({
        duration: QUEUE_DEADLINE,
        onTimeout: () => refuse("Grok did not queue it within 20 seconds"),
      }),
    )
  yield* Effect.addFinalizer(() => Effect.forEach([...receipts.keys()], remove))

  return {
    deliver: Effect.fnUntraced(function* ({ token, text }: Batch) {
      const promptId = promptIdOf(token)
      const receipt = yield* Deferred.make<void>()
      receipts.set(token, receipt)
      const listed = queueShows(({ waiting, running }) => running === promptId || waiting.includes(promptId))
      // The result comes at the end of the turn, so one with no receipt means that the prompt never ran.
      const result = leader
        .request("session/prompt", { sessionId, prompt: [{ type: "text", text }], _meta: { promptId } })
        .pipe(
          Effect.zipRight(Effect.sleep(RECEIPT_LAG)),
          Effect.zipRight(refuse("it was removed from Grok's queue, or a hook blocked it")),
          Effect.tapError(() => joined.caughtUp),
        )
      yield* Deferred.await(receipt).pipe(
        Effect.raceFirst(Effect.zipRight(listed, Effect.never)),
        Effect.raceFirst(result),
        Effect.ensuring(Effect.suspend(() => (receipts.delete(token) ? remove(token) : Effect.void))),
      )
    }),

    queueChanged: (now: Queued) => SubscriptionRef.set(queue, now),

    /** Text has entered the conversation. It held these tokens, and belongs to the running prompt. */
    entered: Effect.fnUntraced(function* (tokens: ReadonlyArray<string>) {
      // Grok may shorten a long prompt, and the token is at its end.
      const running = tokenOf((yield* queue.get)?.running)
      for (const token of new Set(running && running !== confirmed ? [running, ...tokens] : tokens)) {
        const receipt = receipts.get(token)
        receipts.delete(token)
        yield* report({ _tag: "Received", token, transport: TRANSPORT })
        if (receipt) yield* Deferred.succeed(receipt, undefined)
      }
      confirmed = running
      // Wakes `withdraw`, which also waits for `confirmed`.
      yield* SubscriptionRef.update(queue, (now) => now)
    }),

    /** Takes back what an earlier connection left waiting, so that core may offer it again with no repeat. */
    withdraw: Effect.fnUntraced(function* (tokens: ReadonlyArray<string>) {
      if (tokens.length === 0) return
      // Grok answers each removal with its queue, even when nothing was removed.
      yield* Effect.forEach(tokens, remove)
      const isLeft = (id?: string): boolean => tokens.includes(tokenOf(id) ?? "")
      const settled = ({ waiting, running }: Queued): boolean =>
        !waiting.some(isLeft) && (!isLeft(running) || tokenOf(running) === confirmed)
      yield* Effect.ignore(queueShows(settled))
    }),
  }
})

export type Pushes = Effect.Effect.Success<ReturnType<typeof makePushes>>
