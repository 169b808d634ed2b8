// `/clear_queue`.
import { Delivery } from "@c3/core/inbound/Delivery"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { say } from "@c3/core/ports/Content"
import { type Invocation, requireAlone } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import { Effect } from "effect"

export const clearQueue = chatCommand({
  name: "clear_queue",
  section: "queue",
  summary: "Set aside the messages that wait here",
  run: Effect.fnUntraced(
    function* (invocation: Invocation) {
      yield* requireAlone("clear_queue", invocation)
      const [inbox, delivery, limits] = yield* Effect.all([InboxRepo, Delivery, QueueLimits])
      const { id } = invocation.route
      const last = invocation.message.event ? Number(invocation.shown ?? 0) : Infinity
      const rows = (yield* inbox.list(id, "queued")).filter((row) => row.id <= last)
      const waiting = rows.filter(
        ({ token }) => token === null || !delivery.inFlightTokens(id).includes(token),
      )
      if (waiting.length === 0)
        return say(
          last === Infinity ? "Nothing is queued." : "Those messages no longer wait, so nothing was cleared.",
        )
      return yield* Effect.as(limits.setAside(id, waiting, "an operator cleared the queue"), undefined)
    },
    (clear) => Effect.flatMap(Store, ({ transaction }) => transaction(clear)),
  ),
})
