// Questions for a host that gives up on long calls. The card outlives the call, and a late answer becomes a message.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import type { Closure, Verdict } from "@c3/core/ports/Prompt"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Clock, Deferred, Duration, Effect } from "effect"

type Spec = Parameters<Prompts["Type"]["open"]>[0]

/** A card with this key does not close when its call ends. */
const PREFIX = "lasting:"
const CARD_LIFE = Duration.hours(24)

const makeQueueAnswer = Effect.map(InboxRepo, (inbox) =>
  Effect.fnUntraced(function* ({ route, request }: Spec, outcome: Verdict | Closure) {
    if (typeof outcome === "string" || request.kind !== "questions") return true
    const text = outcome.choice === "answer" ? outcome.answers.flat().join(", ") : "I skip this question."
    const sender = { id: 0, name: "operator", role: "operator" } as const
    const replyTo = { author: "you", text: request.questions[0].text }
    yield* inbox.add(route, [{ id: 0, sender, text, replyTo, sentAt: yield* Clock.currentTimeMillis }])
    return true
  }),
)

/** Returns "later" if no answer has come within `limit`. Only an operator may answer. */
export const askWithin = Effect.fnUntraced(function* (limit: Duration.Duration, spec: Spec) {
  const queueAnswer = yield* makeQueueAnswer
  const result = yield* Deferred.make<Verdict | Closure | "later">()
  const stopWaiting = Deferred.succeed(result, "later")
  const lasting = { ...spec, key: PREFIX + spec.key, expiresAfter: CARD_LIFE, forMembers: false }
  yield* (yield* Prompts).open(lasting, (outcome) =>
    Effect.flatMap(Deferred.succeed(result, outcome), (taken) =>
      taken ? Effect.succeed(true) : queueAnswer(spec, outcome),
    ),
  )
  yield* Effect.ensuring(Effect.timeoutOption(Deferred.await(result), limit), stopWaiting)
  return yield* Deferred.await(result)
})

/** Goes on waiting for the answers to the last broker's cards. */
export const resumeLateAnswers = Effect.gen(function* () {
  const [prompts, queueAnswer] = yield* Effect.all([Prompts, makeQueueAnswer])
  for (const { owner, key, route, request } of yield* prompts.unclosed) {
    const spec = { owner, key, route, request }
    if (key.startsWith(PREFIX)) yield* prompts.open(spec, (outcome) => queueAnswer(spec, outcome))
  }
})
