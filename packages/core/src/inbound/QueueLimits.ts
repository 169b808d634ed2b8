import { count } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { code, say, type Span } from "../ports/Content.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Store } from "../store/Store.ts"
import { Inbox, type Row } from "./Inbox.ts"

export const MAX_QUEUED = 1000
export const MAX_AGE = Duration.days(90)
/** Within this time a notice is updated rather than repeated. */
const NOTICE_REUSE = Duration.minutes(10)

/** How long before their deletion set-aside rows are announced. */
const WARNING = Duration.days(7)

const countByRoute = (rows: ReadonlyArray<{ readonly route: number }>): ReadonlyMap<number, number> => {
  const amounts = new Map<number, number>()
  for (const { route } of rows) amounts.set(route, (amounts.get(route) ?? 0) + 1)
  return amounts
}

/** Sets rows aside, which always tells the route. A restored row is exempt from both limits. */
export class QueueLimits extends Context.Tag("c3/core/QueueLimits")<
  QueueLimits,
  {
    readonly enforceCount: (...routes: ReadonlyArray<number>) => Effect.Effect<void>
    /** `reason` completes "… set aside because". */
    readonly setAside: (route: number, rows: ReadonlyArray<Row>, reason: string) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.effect(
    QueueLimits,
    Effect.gen(function* () {
      const { sql, transaction, afterCommit } = yield* Store
      const inbox = yield* Inbox
      const outbox = yield* Outbox
      const routes = yield* Routes
      const hooks = yield* Hooks
      const notices = new Map<number, { id: number; at: number; total: number; reason: string }>()

      const restoreCommand = (route: number): Span =>
        code(`c3 queue restore ${JSON.stringify(routes.get(route).name)}`)

      const announce = Effect.fnUntraced(function* (route: number, amount: number, reason: string) {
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
        const id =
          recent?.id ?? (yield* outbox.post(route, content, { priority: "notice", alert: true })).last
        yield* afterCommit(
          Effect.sync(() => notices.set(route, { id, at: recent?.at ?? now, total, reason })),
        )
      })

      const warnOfDeletion = Effect.fnUntraced(function* (now: number) {
        const due = yield* sql<{ route: number }>`
          update inbox set warned_at = ${now} where state = 'aside' and warned_at is null
            and aside_at < ${now - Duration.toMillis(MAX_AGE) + Duration.toMillis(WARNING)} returning route`
        for (const [route, amount] of countByRoute(due)) {
          const content = say(
            `📦 ${count(amount, "set-aside message")} will be deleted in 7 days. Until then this brings them back: `,
            restoreCommand(route),
          )
          yield* outbox.post(route, content, { priority: "notice", alert: true })
        }
      })

      const enforceAge = Effect.gen(function* () {
        const now = yield* Clock.currentTimeMillis
        const cutoff = now - Duration.toMillis(MAX_AGE)
        yield* warnOfDeletion(now)
        // The broker may have been off, so the wait after the warning is counted by itself.
        const dropped = yield* sql<{ route: number }>`
          delete from inbox where state = 'aside' and aside_at < ${cutoff}
            and warned_at <= ${now - Duration.toMillis(WARNING)} returning route`
        for (const route of new Set(dropped.map((row) => row.route)))
          yield* afterCommit(hooks.emit("routeChanged", { route }))
        const expired = yield* sql<{ route: number }>`
          update inbox set state = 'aside', aside_at = ${now}
          where state = 'queued' and restored = 0 and stored_at < ${cutoff} returning route`
        for (const [route, amount] of countByRoute(expired)) {
          yield* announce(route, amount, "they waited 90 days")
          yield* afterCommit(hooks.emit("routeChanged", { route }))
        }
      })
      yield* hooks.on("housekeeping", () => transaction(enforceAge))

      const trim = Effect.fnUntraced(function* (route: number) {
        const oldest = yield* sql`
            update inbox set state = 'aside', aside_at = ${yield* Clock.currentTimeMillis}
            where id in (select id from inbox where route = ${route} and state = 'queued' and restored = 0
              order by id desc limit -1 offset ${MAX_QUEUED})
            returning id`
        yield* announce(
          route,
          oldest.length,
          `a queue holds ${count(MAX_QUEUED, "message")} at most, and these were the oldest`,
        )
      }, transaction)

      return QueueLimits.of({
        enforceCount: (...ids) =>
          Effect.flatMap(
            sql<{ route: number }>`
              select value as route from json_each(${JSON.stringify(ids)})
              where exists (select 1 from inbox where route = value and state = 'queued' limit 1 offset cast(${MAX_QUEUED} as integer))`,
            Effect.forEach(({ route }) => trim(route), { discard: true }),
          ),
        setAside: (route, rows, reason) =>
          transaction(Effect.zipRight(inbox.setState(rows, "aside"), announce(route, rows.length, reason))),
      })
    }),
  )
}
