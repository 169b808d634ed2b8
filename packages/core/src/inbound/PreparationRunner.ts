import { Clock, Context, Duration, Effect, Layer } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { type Message, quotable } from "../ports/Message.ts"
import { isPushable } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { makeWorkers, type Next } from "../runtime/Workers.ts"
import { AutoStart } from "../sessions/AutoStart.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { idsOf } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import { HELD_NOTICE } from "./Delivery.ts"
import { Inbox, type RowState } from "./Inbox.ts"
import { Preparation, type Prepared } from "./Preparation.ts"

interface Pending {
  readonly route: number
  readonly state: RowState
  readonly message: string
  readonly pass_at: number | null
}

/** Finishes pending rows, off their routes' fibers. */
export class PreparationRunner extends Context.Tag("c3/core/PreparationRunner")<
  PreparationRunner,
  {
    /** Resumes the rows that the last run left pending. */
    readonly recover: Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.scoped(
    PreparationRunner,
    Effect.suspend(() => makePreparationRunner()),
  )
}

const makePreparationRunner = Effect.fnUntraced(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const preparation = yield* Preparation
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const routes = yield* Routes
  const sessions = yield* Sessions
  const hooks = yield* Hooks
  const autoStart = yield* AutoStart

  const resolve = Effect.fnUntraced(function* (id: number, row: Pending, { message, announce }: Prepared) {
    // An edit or a drain may have changed the row meanwhile.
    const resolved = yield* sql`
      update inbox set message = ${JSON.stringify(message)}, pending = null, pass_at = null
      where id = ${id} and message = ${row.message} returning id`
    if (resolved.length === 0) return
    yield* afterCommit(hooks.emit("routeChanged", { route: row.route }))
    if (!announce) return
    const isHeld = row.state === "queued" && !isPushable(sessions.holder(row.route))
    const held = isHeld ? yield* inbox.countQueued(row.route) : undefined
    const willStart = held !== undefined && !sessions.holder(row.route) && autoStart.expectsSession(row.route)
    yield* outbox.post(row.route, announce(willStart ? undefined : held), {
      priority: "notice",
      replyTo: quotable(message),
    })
    if (held !== undefined && !willStart) yield* routes.setSetting(row.route, HELD_NOTICE, "told")
  }, transaction)

  const workers = yield* makeWorkers(
    "Preparing row",
    Effect.fnUntraced(function* (id: number): Effect.fn.Return<Next> {
      const [row] =
        yield* sql<Pending>`select route, state, message, pass_at from inbox where id = ${id} and pending is not null`
      if (!row) return "idle"
      const message = JSON.parse(row.message) as Message
      const preparing = preparation.preparerFor(message)?.prepare(routes.get(row.route), message)
      const letLaterOnesPass = Effect.gen(function* () {
        if (row.pass_at === null) return yield* Effect.never
        yield* Effect.sleep(Duration.millis(row.pass_at - (yield* Clock.currentTimeMillis)))
        yield* hooks.emit("routeChanged", { route: row.route })
        return yield* Effect.never
      })
      yield* resolve(id, row, preparing ? yield* Effect.raceFirst(preparing, letLaterOnesPass) : { message })
      return "again"
    }),
  )

  const recover = Effect.flatMap(
    idsOf(sql`select id from inbox where pending is not null order by id`),
    Effect.forEach(workers.wake, { discard: true }),
  )
  yield* hooks.on("rowsPending", () => recover)
  return PreparationRunner.of({ recover })
})
