// Returns to the hub the messages that wait on a member in a route that it has lost.
import { InboxRepo, type Row } from "@c3/core/inbound/InboxRepo"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import type { RouteId } from "@c3/core/ports/Route"
import { Store } from "@c3/core/store/Store"
import type { Refusal } from "@c3/util/Refusal"
import { Array as Arrays, Effect } from "effect"
import { Membership } from "./Membership.ts"

const AT_ONCE = 500
/** Stands for a session in the rows that are on their way back. */
const HUB = "the hub"
/** Their tokens, which say whether a session here may have had them. */
const [OFFERED, UNTOUCHED] = ["offered", "untouched"]
const MOVED = "this topic has moved to another machine"

type Numbers = ReadonlyArray<number>
const numbersOf = (rows: ReadonlyArray<Row>): Numbers => rows.flatMap(({ message }) => message.relay ?? [])

/** `tell` names the messages to the hub, and returns those that it has no copy of. */
export const makeHandBack = Effect.fnUntraced(function* (
  tell: (relays: Numbers, offered: Numbers) => Effect.Effect<Numbers, Refusal>,
) {
  const [{ transaction }, inbox, limits, membership] = yield* Effect.all([
    Store,
    InboxRepo,
    QueueLimits,
    Membership,
  ])
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  /**
   * They leave the queue first. The hub may take them and its answer be lost, and then they must never be delivered
   * here, whoever holds the route in the end. Those that this machine made itself, such as a schedule's, stay on it.
   */
  const withdraw = Effect.fnUntraced(function* (route: RouteId) {
    if (membership.holderOf(route) === undefined) return
    const queued = yield* inbox.list(route, "queued")
    const [own, relayed] = Arrays.partition(queued, ({ message }) => message.relay !== undefined)
    const [untouched, offered] = Arrays.partition(relayed, ({ possibleRepeat }) => possibleRepeat)
    yield* inbox.offer(untouched, UNTOUCHED, HUB)
    yield* inbox.offer(offered, OFFERED, HUB)
    yield* inbox.setState(relayed, "aside")
    yield* limits.setAside(route, own, MOVED)
  }, transaction)

  const finish = Effect.fnUntraced(function* (rows: ReadonlyArray<Row>, unknown: ReadonlySet<unknown>) {
    const [taken, kept] = Arrays.partition(rows, ({ message }) => unknown.has(message.relay))
    yield* inbox.remove(taken)
    yield* inbox.offer(kept, OFFERED, "")
    for (const route of new Set(kept.map((row) => row.route)))
      yield* limits.setAside(
        route,
        kept.filter((row) => row.route === route),
        MOVED,
      )
  }, transaction)

  const handBack = Effect.gen(function* () {
    yield* Effect.forEach(yield* inbox.routesWith("queued"), withdraw)
    for (const rows of Arrays.chunksOf(yield* inbox.offeredTo(HUB), AT_ONCE)) {
      const offered = rows.filter(({ token }) => token === OFFERED)
      yield* finish(rows, new Set(yield* tell(numbersOf(rows), numbersOf(offered))))
    }
  })
  return { handBack: oneAtATime(handBack) }
})
