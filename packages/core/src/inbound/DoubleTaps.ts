// Detects the second half of a double tap, which lands on whatever has just moved under the finger.
import { Clock, Effect } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Outbox } from "../outbound/Outbox.ts"
import type { OutboxId } from "../ports/Content.ts"
import type { Sender } from "../ports/Message.ts"
import type { Route } from "../ports/Route.ts"
import type { PromptRow } from "../prompts/PromptRepo.ts"

interface Tap {
  readonly at: number
  /** The card's outbox row, and its revision in the chat at the time. */
  readonly card: OutboxId
  readonly revision: number
  readonly step: number
  readonly action: string
}

/** They are at the two ends of one row, so one finger cannot hit both. */
const areOpposite = (one: string, other: string): boolean => [one, other].sort().join() === "allow,deny"

export const makeDoubleTaps = Effect.gen(function* () {
  const channels = yield* Channels
  const outbox = yield* Outbox
  /** Each person's last tap that counted. */
  const latest = new Map<string, Tap>()

  /** Taps carry no time, so those of a backlog all come at once. Then the chat has not changed between them. */
  const chatChanged = Effect.fnUntraced(function* (last: Tap, card: OutboxId) {
    const [earlier, tapped] = [yield* outbox.sentAs(last.card), yield* outbox.sentAs(card)]
    return (earlier?.revision ?? 0) > last.revision || (tapped?.storedAt ?? 0) > last.at
  })

  /** False for a tap that cannot have been meant for this card, or this step of it. */
  const admit = Effect.fnUntraced(function* (
    route: Route,
    sender: Sender,
    { card, draft }: PromptRow,
    action: string,
  ) {
    const { doubleTapMs } = channels.of(route)
    if (doubleTapMs === undefined || card === undefined) return true
    const at = yield* Clock.currentTimeMillis
    for (const [key, tap] of latest) if (at - tap.at >= doubleTapMs || at < tap.at) latest.delete(key)
    const person = `${route.channel}:${route.chat}:${route.thread}:${sender.id}`
    const last = latest.get(person)
    const step = draft.answers.length
    const isElsewhere =
      last && (last.card !== card || last.step !== step) && !areOpposite(last.action, action)
    if (isElsewhere && (last.card === card || (yield* chatChanged(last, card)))) return false
    latest.set(person, { at, card, step, action, revision: (yield* outbox.sentAs(card))?.revision ?? 0 })
    return true
  })

  return { admit }
})
