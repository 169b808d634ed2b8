// Marks messages that a session on another machine may have had.
import { InboxRepo, type Row } from "@c3/core/inbound/InboxRepo"
import type { Message } from "@c3/core/ports/Message"
import type { RouteId } from "@c3/core/ports/Route"
import { Effect } from "effect"

/** Call these in the transaction that stores the messages, so that no session gets one unmarked. */
export const makeRepeats = Effect.map(InboxRepo, (inbox) => {
  // A row that has a token is offered as a possible repeat.
  const mark = (rows: ReadonlyArray<Row>): Effect.Effect<void> => inbox.offer(rows, "moved", "")
  return {
    mark,
    /** Adds them to the end of the route's queue, and returns their rows. */
    add: Effect.fnUntraced(function* (route: RouteId, messages: ReadonlyArray<Message>) {
      const before = yield* inbox.countQueued(route)
      yield* inbox.add(route, messages)
      return yield* Effect.tap(inbox.list(route, "queued", -1, before), mark)
    }),
  }
})
