// Prepares pending inbox rows, each on a fiber of its own.
import { Clock, Duration, Effect } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { type InboxId, quotable } from "../ports/Message.ts"
import { isPushable } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { logAbout, makeWorkers, type Next } from "../runtime/Workers.ts"
import { AutoStart } from "../sessions/AutoStart.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Store } from "../store/Store.ts"
import { HELD_NOTICE } from "./Delivery.ts"
import { makeHeldNotice } from "./HeldNotice.ts"
import { InboxRepo, type PendingRow } from "./InboxRepo.ts"
import { Preparation, type Prepared } from "./Preparation.ts"

export const makePreparationRunner = Effect.gen(function* () {
  const { transaction } = yield* Store
  const preparation = yield* Preparation
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const routes = yield* Routes
  const sessions = yield* Sessions
  const hooks = yield* Hooks
  const autoStart = yield* AutoStart
  const machines = yield* OtherMachines
  const heldNotice = yield* makeHeldNotice

  const finish = Effect.fnUntraced(function* (row: PendingRow, { message, announce }: Prepared) {
    if (!(yield* inbox.finishPending(row, message)) || !announce) return
    const { route } = row
    const holder = sessions.holder(route)
    const isTaken = holder
      ? isPushable(holder)
      : autoStart.expectsSession(route) || machines.holderOf(route) !== undefined
    const isHeld = row.state === "queued" && !isTaken
    const content = announce(isHeld ? yield* inbox.countQueued(route) : undefined)
    const { buttons } = isHeld ? heldNotice(route, 0) : {}
    yield* outbox.post(
      route,
      { ...content, ...(buttons && { buttons }) },
      { priority: "notice", replyTo: quotable(message) },
    )
    if (isHeld) yield* routes.setSetting(route, HELD_NOTICE, "told")
  }, transaction)

  const letLaterRowsPass = Effect.fnUntraced(function* ({ route, pass_at }: PendingRow) {
    if (pass_at === null) return
    yield* Effect.sleep(Duration.millis(pass_at - (yield* Clock.currentTimeMillis)))
    yield* hooks.emit("routeChanged", { route })
  }, Effect.andThen(Effect.never))

  const step = Effect.fnUntraced(function* (id: InboxId): Effect.fn.Return<Next> {
    const found = yield* inbox.findPending(id)
    if (!found) return "idle"
    const { stored, message } = found
    yield* logAbout(sessions.logContext(stored.route))
    const preparing = preparation.preparerFor(message)?.prepare(routes.get(stored.route), message)
    yield* finish(
      stored,
      preparing ? yield* Effect.raceFirst(preparing, letLaterRowsPass(stored)) : { message },
    )
    return "again"
  })

  const recover = (yield* makeWorkers("Preparing row", step)).wakeAll(inbox.allPending)
  yield* hooks.on("rowsPending", () => recover)
  return { recover }
})
