// Shows topics' queues to a host that reads them through the `observe` tool or an inbox panel.
import { Delivery } from "@c3/core/inbound/Delivery"
import { frameMessages } from "@c3/core/inbound/Framing"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import type { Queues } from "@c3/core/ports/HostLink"
import type { InboxTopic } from "@c3/core/ports/InboxView"
import { MAX_BATCH } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { heldRoute } from "@c3/core/runtime/Tools"
import type { RouteStatus } from "@c3/core/status/Api"
import { Status } from "@c3/core/status/Status"
import { Store } from "@c3/core/store/Store"
import { Turns } from "@c3/core/turns/Turns"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Effect } from "effect"
import { allowedKey, makeObserve, mayObserve } from "../tools/Observe.ts"

const toTopic = ({ id, name, group, kind, thread, holder, queued }: RouteStatus, own: string): InboxTopic => {
  const isDm = kind === "dm" && !group
  return {
    id,
    name,
    group,
    waiting: queued,
    holder: holder && holder.id !== own ? `${holder.label} in ${holder.cwd}` : null,
    mine: holder?.id === own,
    address: isDm ? { target: "dm" } : kind === "topic" ? { topic_id: thread, group } : { name, group },
  }
}

export const makeQueues = Effect.gen(function* () {
  const [status, routes, store, delivery, turns] = yield* Effect.all([Status, Routes, Store, Delivery, Turns])
  const [observe, inbox] = yield* Effect.all([makeObserve, InboxRepo])
  yield* (yield* Hooks).on("sessionEnded", ({ session }) => store.remove(allowedKey(session)))

  return {
    describe: Effect.fnUntraced(function* (session, request, key) {
      const seen = yield* observe(session, request, key)
      if (seen.status !== "ok") return yield* refuse(seen.message)
      const { route, holder } = seen
      const rows = yield* delivery.peek(session, route.id, Math.max(request.limit ?? MAX_BATCH, 0))
      const queued = yield* inbox.countQueued(route.id, delivery.inFlightTokens(route.id))
      const other = holder ? `${holder.info.label} (pid ${holder.info.pid})` : "nobody"
      const held = `${route.name} is held by ${holder === session ? "this session" : other}.`
      const shown = `Showing ${rows.length} of ${count(queued, "waiting message")}, left in the queue.`
      return `${held} ${shown}\n${frameMessages(route, rows)}`.trim()
    }),

    view: Effect.fnUntraced(function* (session, wanted, key) {
      const { routes: all } = yield* status.read
      const topics = all.map((route) => toTopic(route, session.info.id))
      const shown = all.find(({ id }) => id === (wanted ?? session.route))?.id ?? null
      if (shown === null || !(key || (yield* mayObserve(store, session, shown))))
        return { topics, shown, messages: null }
      if (key) yield* observe(session, routes.get(shown), key)
      const rows = yield* delivery.peek(session, shown, MAX_BATCH)
      const messages = rows.map(({ id, message: it }) => ({
        id,
        from: it.sender.name,
        sentAt: it.sentAt,
        text: it.text,
      }))
      return { topics, shown, messages }
    }),

    reserve: Effect.fnUntraced(function* (session) {
      const { batch } = yield* delivery.fetch(session, yield* heldRoute(session), MAX_BATCH)
      return batch ? { token: batch.token, text: batch.text, count: batch.items.length } : null
    }),

    confirm: (session, token) => turns.received(session, { _tag: "Received", token, transport: "panel" }),
  } satisfies Queues
})
