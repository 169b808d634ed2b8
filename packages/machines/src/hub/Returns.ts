// Puts messages that were meant for a member back in the hub's inbox, when their route moves.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import type { RouteId } from "@c3/core/ports/Route"
import { Store } from "@c3/core/store/Store"
import { Effect } from "effect"
import { makeRepeats } from "../Repeats.ts"
import { type Queued, queueRepo } from "./QueueRepo.ts"

const inOrder = (rows: ReadonlyArray<Queued>): ReadonlyArray<Queued> =>
  rows.toSorted((one, other) => one.id - other.id)

export const makeReturns = Effect.gen(function* () {
  const [{ sql, transaction }, inbox, limits] = yield* Effect.all([Store, InboxRepo, QueueLimits])
  const queue = queueRepo(sql)
  const repeats = yield* makeRepeats

  /** Each gets the place that it had. */
  const putBack = Effect.fnUntraced(function* (
    rows: ReadonlyArray<Queued>,
    mayRepeat: (row: Queued) => boolean,
  ) {
    for (const row of inOrder(rows)) {
      const { route, item, inboxId } = row
      if (item._tag !== "Message") continue
      const { message } = item
      const isMarked = item.possibleRepeat === true || mayRepeat(row)
      if (inboxId === undefined) yield* (isMarked ? repeats : inbox).add(route, [message])
      else {
        yield* inbox.putBack([{ id: inboxId, route, message }])
        const stored = isMarked && (yield* inbox.get(inboxId, "queued"))
        if (stored) yield* repeats.mark([stored])
      }
    }
  })

  /** These wait for the person's word, or a member could replay an operator's old orders to another machine. */
  const setAside = Effect.fnUntraced(function* (machine: string, rows: ReadonlyArray<Queued>) {
    for (const route of new Set(rows.map((row) => row.route))) {
      const own = inOrder(rows).filter((row) => row.route === route)
      const added = yield* repeats.add(
        route,
        own.flatMap(({ item }) => (item._tag === "Message" ? item.message : [])),
      )
      yield* limits.setAside(route, added, `${machine} gave them back after this topic had moved`)
    }
  })

  return {
    recall: (machine: string, route: RouteId, mayRepeat: (row: Queued) => boolean): Effect.Effect<void> =>
      Effect.flatMap(queue.takeUnsent(machine, route), (rows) => putBack(rows, mayRepeat)),
    takeBack: Effect.fnUntraced(function* (
      machine: string,
      ids: ReadonlyArray<number>,
      offered: ReadonlySet<number>,
    ) {
      const rows = yield* queue.takeBack(machine, ids, false)
      yield* putBack(rows, ({ id }) => offered.has(id))
      yield* setAside(machine, yield* queue.takeBack(machine, ids, true))
      return { routes: rows.map(({ route }) => route), unknown: yield* queue.unknown(machine, ids) }
    }, transaction),
  }
})
