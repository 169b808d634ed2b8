// Sets rows aside, which always tells the route. A restored row is exempt from both limits.
import { count } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { code, type OutboxId, say, type Span } from "../ports/Content.ts"
import type { RouteId } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { ago } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import { InboxRepo, type Row } from "./InboxRepo.ts"

export const MAX_QUEUED = 1000
const MAX_AGE = Duration.days(90)
/** Within this time a notice is updated rather than repeated. */
const NOTICE_REUSE = Duration.minutes(10)

/** How long before their deletion set-aside rows are announced. */
const WARNING = Duration.days(7)
const ALERT = { priority: "notice", alert: true } as const
const UNREADABLE =
  "⚠️ c3 cannot read a message that it had stored here, so it set that aside. Please send it again."

const countEach = (routes: ReadonlyArray<RouteId>): ReadonlyMap<RouteId, number> => {
  const amounts = new Map<RouteId, number>()
  for (const route of routes) amounts.set(route, (amounts.get(route) ?? 0) + 1)
  return amounts
}

const make = Effect.gen(function* () {
  const { transaction, afterCommit } = yield* Store
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const routes = yield* Routes
  const hooks = yield* Hooks
  const notices = new Map<RouteId, { id: OutboxId; at: number; total: number; reason: string }>()

  const restoreCommand = (route: RouteId): Span =>
    code(`c3 queue restore ${JSON.stringify(routes.get(route).name)}`)

  const announce = Effect.fnUntraced(function* (route: RouteId, amount: number, reason: string) {
    if (amount === 0) return
    const now = yield* Clock.currentTimeMillis
    const last = notices.get(route)
    const recent =
      last?.reason === reason && now - last.at < Duration.toMillis(NOTICE_REUSE) ? last : undefined
    const total = amount + (recent?.total ?? 0)
    const content = say(
      `📦 ${count(total, "message")} set aside because ${reason}. For 90 days this brings them back: `,
      restoreCommand(route),
    )
    if (recent) yield* outbox.revise(recent.id, content)
    const id = recent?.id ?? (yield* outbox.post(route, content, ALERT)).last
    yield* afterCommit(Effect.sync(() => notices.set(route, { id, at: recent?.at ?? now, total, reason })))
  })

  const enforceAge = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    const cutoff = yield* ago(MAX_AGE)
    for (const [route, amount] of countEach(
      yield* inbox.markWarned(cutoff + Duration.toMillis(WARNING), now),
    )) {
      const text = `📦 ${count(amount, "set-aside message")} will be deleted in 7 days. Until then this brings them back: `
      yield* outbox.post(route, say(text, restoreCommand(route)), ALERT)
    }
    // The broker may have been off, so the wait after the warning is counted by itself.
    yield* inbox.deleteWarned(cutoff, yield* ago(WARNING))
    for (const [route, amount] of countEach(yield* inbox.setAsideOlder(cutoff, now)))
      yield* announce(route, amount, "they waited 90 days")
  })
  yield* hooks.on("housekeeping", () => transaction(enforceAge))
  yield* hooks.on("rowUnreadable", ({ route }) => outbox.post(route, say(UNREADABLE), ALERT))

  const trim = Effect.fnUntraced(function* (route: RouteId) {
    const { length } = yield* inbox.setAsideExcess(route, MAX_QUEUED, yield* Clock.currentTimeMillis)
    const reason = `a queue holds ${count(MAX_QUEUED, "message")} at most, and these were the oldest`
    yield* announce(route, length, reason)
  }, transaction)

  return {
    enforceCount: (...ids: ReadonlyArray<RouteId>) =>
      Effect.flatMap(inbox.longerThan(MAX_QUEUED, ids), Effect.forEach(trim, { discard: true })),
    /** `reason` completes "… set aside because". */
    setAside: (route: RouteId, rows: ReadonlyArray<Row>, reason: string) =>
      transaction(Effect.zipRight(inbox.setState(rows, "aside"), announce(route, rows.length, reason))),
  }
})

export class QueueLimits extends Context.Tag("c3/core/QueueLimits")<
  QueueLimits,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(QueueLimits, make)
}
