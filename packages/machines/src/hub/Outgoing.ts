// Sends members what people write and tap, at least once and in order, and says so when a member is away.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Outbox } from "@c3/core/outbound/Outbox"
import { code, say } from "@c3/core/ports/Content"
import { type Message, quotable } from "@c3/core/ports/Message"
import type { RouteId } from "@c3/core/ports/Route"
import { MAX_BATCH } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { routeSetting } from "@c3/core/routes/RouteSettings"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { ago } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { preview } from "@c3/util/Text"
import { clockTime } from "@c3/util/Zone"
import { Clock, Context, Duration, Effect, Layer, Schema, Struct } from "effect"
import type { Addressed, Item } from "../link/Wire.ts"
import { Members } from "./Members.ts"
import { postRepo } from "./PostRepo.ts"
import { type NewItem, type Queued, queueRepo } from "./QueueRepo.ts"

/** A link that drops usually comes back within this time, which is not worth a notice. */
const RECONNECT_GRACE = Duration.seconds(15)
/** A command such as /stop or /sh would be a surprise long after it was sent. */
const COMMAND_LASTS = Duration.minutes(10)
const RETRY_AFTER = Duration.seconds(5)
const MAX_BATCH_BYTES = 2_000_000
/** Past this, messages stay in the hub's inbox, which has limits of its own, and taps and commands are refused. */
const MAX_DUE = 1000

/** The start of the absence that the route has been told of. */
const TOLD_AWAY = routeSetting("told_machine_away", Schema.NumberFromString, undefined)

/** Only a person's own words can be a command, or answer a card. */
const isTyped = ({ sender, attachments = [], forwardedFrom, movedFrom, event }: Message): boolean =>
  (sender.role === "operator" || sender.role === "member") &&
  attachments.every(({ quoted }) => quoted) &&
  (forwardedFrom ?? movedFrom ?? event) === undefined

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const members = yield* Members
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const routes = yield* Routes
  const config = yield* Config
  const hooks = yield* Hooks
  const queue = queueRepo(sql)
  const posts = postRepo(sql)
  const startedAt = yield* Clock.currentTimeMillis
  /** For each machine, the routes whose inboxes may have messages for it. */
  const waiting = new Map<string, Set<RouteId>>()
  const locks = new Map<string, Effect.Semaphore>()
  const lockOf = (machine: string): Effect.Semaphore =>
    locks.get(machine) ?? (locks.set(machine, Effect.unsafeMakeSemaphore(1)).get(machine) as Effect.Semaphore)
  /** Routes that are changing hands. */
  const paused = new Set<RouteId>()

  const awaySince = (machine: string): string => {
    const { seenAt } = members.get(machine) ?? {}
    return seenAt === undefined
      ? `${machine} has not connected yet`
      : `${machine} has been away since ${clockTime(seenAt, config.zone())}`
  }

  /** A member knows a long post of its own by the id of its last part. */
  const asMemberKnows = Effect.fnUntraced(function* (route: RouteId, message: Message) {
    const { channel, chat } = routes.get(route)
    const sent =
      message.replyTo?.id !== undefined && (yield* outbox.findSent(channel, chat, message.replyTo.id))
    const id = sent && (yield* posts.findByRow(sent.id))?.message_id
    return id && message.replyTo ? { ...message, replyTo: { ...message.replyTo, id } } : message
  })

  /** Returns true when the route may have more. */
  const takeFromInbox = Effect.fnUntraced(function* (machine: string, route: RouteId) {
    if (members.holderOf(route) !== machine || paused.has(route)) return false
    const rows = yield* inbox.ready(route, MAX_BATCH, [])
    if (rows.length === 0) return false
    const items: Array<NewItem> = []
    for (const { id, message } of rows) {
      const known = yield* asMemberKnows(route, message)
      items.push({
        inboxId: id,
        item: { _tag: "Message", message: known, typed: isTyped(message), key: randomId() },
      })
    }
    yield* queue.add(machine, route, items)
    yield* inbox.remove(rows)
    return rows.length === MAX_BATCH
  }, transaction)

  /** The member gets a file by its id, since the hub's path means nothing there. */
  const addressed = ({ id, route, item }: Queued): Addressed => {
    const { chat, thread, kind, name } = routes.get(route)
    const place = { chat, thread, kind, name }
    if (item._tag !== "Message") return { place, item }
    const attachments = item.message.attachments?.map((file) => Struct.omit(file, "path", "channel"))
    return { place, item: { ...item, message: { ...item.message, attachments, relay: id } } }
  }

  const dropOldCommands = Effect.fnUntraced(function* (machine: string) {
    for (const { route, item } of yield* queue.takeOldCommands(machine, yield* ago(COMMAND_LASTS))) {
      if (item._tag !== "Message") continue
      const why = ` was not run, because ${machine} stayed away. Send it again if you still want it.`
      const content = say("⚠️ ", code(preview(item.message.text)), why)
      yield* outbox.post(route, content, { priority: "notice", replyTo: quotable(item.message) })
    }
  }, transaction)

  const tellAway = Effect.fnUntraced(function* (machine: string, since: number) {
    const due = yield* queue.routesDue(machine)
    for (const route of new Set([...due, ...(waiting.get(machine) ?? [])])) {
      if (routes.setting(route, TOLD_AWAY) === since) continue
      if (!due.includes(route) && (yield* inbox.countQueued(route)) === 0) continue
      const text = `📨 Held — nothing lost. ${awaySince(machine)}. It gets this when it is back.`
      yield* outbox.post(route, say(text), { priority: "notice" })
      yield* routes.setSetting(route, TOLD_AWAY, since)
    }
    return due.length > 0
  }, transaction)

  const whileAway = Effect.fnUntraced(function* (machine: string): Effect.fn.Return<Next> {
    const since = members.get(machine)?.seenAt ?? 0
    const left =
      Math.max(since, startedAt) + Duration.toMillis(RECONNECT_GRACE) - (yield* Clock.currentTimeMillis)
    if (left > 0) return Duration.millis(left)
    yield* dropOldCommands(machine)
    return (yield* tellAway(machine, since)) ? COMMAND_LASTS : "idle"
  })

  const sendNext = Effect.fnUntraced(function* (machine: string): Effect.fn.Return<Next> {
    const link = members.linkTo(machine)
    if (!link) return members.get(machine) ? yield* whileAway(machine) : "idle"
    let rows = yield* queue.due(machine, MAX_BATCH)
    const pending = waiting.get(machine) ?? new Set()
    if (rows.length === 0 && pending.size > 0) {
      const taking = [...pending]
      pending.clear()
      const more = Effect.filter(taking, (route) => takeFromInbox(machine, route))
      const keepAll = Effect.sync(() => taking.forEach((route) => pending.add(route)))
      for (const route of yield* Effect.onError(transaction(more), () => keepAll)) pending.add(route)
      rows = yield* queue.due(machine, MAX_BATCH)
    }
    if (rows.length === 0) return "idle"
    let size = 0
    const batch = rows.filter(
      ({ item }, at) => (size += 3 * JSON.stringify(item).length) < MAX_BATCH_BYTES || at === 0,
    )
    const result = yield* Effect.exit(link.client.Receive({ items: batch.map(addressed) }))
    if (result._tag === "Failure") return members.linkTo(machine) === link ? RETRY_AFTER : "again"
    yield* queue.markSent(batch)
    return "again"
  })
  const workers = yield* makeWorkers("Sending to machine", (machine: string) =>
    lockOf(machine).withPermits(1)(sendNext(machine)),
  )

  const wakeRoute = (route: RouteId): Effect.Effect<void> =>
    Effect.suspend(() => {
      const machine = members.holderOf(route)
      if (machine === undefined) return Effect.void
      waiting.set(machine, (waiting.get(machine) ?? new Set()).add(route))
      return workers.wake(machine)
    })

  /** Puts messages back in the hub's inbox, each in the place that it had. */
  const returnToInbox = Effect.fnUntraced(function* (rows: ReadonlyArray<Queued>) {
    for (const { route, item, inboxId } of rows.toSorted((one, other) => one.id - other.id)) {
      if (item._tag !== "Message") continue
      if (inboxId === undefined) yield* inbox.add(route, [item.message])
      else yield* inbox.putBack([{ id: inboxId, route, message: item.message }])
    }
  })

  yield* hooks.on("machineChanged", ({ name }) => workers.wake(name))
  yield* hooks.on("housekeeping", () => queue.deleteOld)

  return {
    awaySince,
    wakeRoute,
    dropOldCommands,
    /** Stores an item for a machine, behind the route's earlier messages. Returns false if too much waits already. */
    add: Effect.fnUntraced(function* (machine: string, route: RouteId, item: Item, isCommand = false) {
      if ((yield* queue.countDue(machine)) >= MAX_DUE) return false
      // A card's tap must not wait behind messages that its session takes in only afterwards.
      if (isCommand) yield* takeFromInbox(machine, route)
      yield* queue.add(machine, route, [{ item, isCommand }])
      if (members.holderOf(route) !== machine) yield* members.noteAsked(route, machine)
      yield* afterCommit(workers.wake(machine))
      return true
    }, transaction),
    /** Runs `move` while nothing of the route is on its way to its holder. */
    whilePaused: <A, E>(route: RouteId, move: Effect.Effect<A, E>): Effect.Effect<A, E> =>
      Effect.suspend(() => {
        const machine = members.holderOf(route)
        paused.add(route)
        const resume = Effect.suspend(() => (paused.delete(route), wakeRoute(route)))
        return Effect.ensuring(machine === undefined ? move : lockOf(machine).withPermits(1)(move), resume)
      }),
    /** The machine no longer holds the route, so what has yet to reach it returns to the inbox. */
    recall: (machine: string, route: RouteId) =>
      Effect.flatMap(queue.takeUnsent(machine, route), returnToInbox),
    /** Takes back messages that the machine had. Returns the numbers of those that the hub no longer has. */
    takeBack: Effect.fnUntraced(function* (machine: string, ids: ReadonlyArray<number>) {
      yield* returnToInbox(yield* queue.takeBack(machine, ids))
      return yield* queue.unknown(machine, ids)
    }, transaction),
    recover: Effect.suspend(() => Effect.forEach(members.all(), ({ name }) => workers.wake(name))),
  }
})

export class Outgoing extends Context.Tag("c3/machines/Outgoing")<
  Outgoing,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Outgoing, make)
}
