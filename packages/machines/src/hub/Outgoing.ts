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
import type { Connection } from "../link/Connection.ts"
import type { MemberClient } from "../link/Rpcs.ts"
import type { Addressed, Item } from "../link/Wire.ts"
import { makeDirectory } from "./Directory.ts"
import { makeLocks } from "./Locks.ts"
import { Members } from "./Members.ts"
import { postRepo } from "./PostRepo.ts"
import { type NewItem, type Queued, queueRepo } from "./QueueRepo.ts"
import { makeReturns } from "./Returns.ts"

/** A link that drops usually comes back within this time, which is not worth a notice. */
const RECONNECT_GRACE = Duration.seconds(15)
/** A command such as /stop or /sh would be a surprise long after it was sent. */
const COMMAND_LASTS = Duration.minutes(10)
const RETRY_AFTER = Duration.seconds(5)
/** A member that takes longer to commit has hung, though its link may still beat. */
const ANSWER_DEADLINE = Duration.minutes(1)
/** A member remembers for 7 days what it has had. */
const SURELY_REMEMBERED = Duration.days(6)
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

type Link = Connection<MemberClient>

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const members = yield* Members
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const routes = yield* Routes
  const config = yield* Config
  const hooks = yield* Hooks
  const directory = yield* makeDirectory
  const returns = yield* makeReturns
  const queue = queueRepo(sql)
  const posts = postRepo(sql)
  const startedAt = yield* Clock.currentTimeMillis
  /** For each machine, the routes whose inboxes may have messages for it. */
  const waiting = new Map<string, Set<RouteId>>()
  const oneAtATime = makeLocks<string>()
  /** Links that have carried the directory as it is now. */
  const upToDate = new WeakSet<Link>()
  /** Routes that are changing hands. */
  const paused = new Set<RouteId>()

  const awaySince = (machine: string): string => {
    const { seenAt } = members.get(machine) ?? {}
    return seenAt === undefined
      ? `${machine} has not connected yet`
      : `${machine} has been away since ${clockTime(seenAt, config.zone())}`
  }

  /** False only for a row that was stored after the machine's last link had ended. */
  const mayHaveArrived = (machine: string, { storedAt }: Queued): boolean =>
    members.linkTo(machine) !== undefined ||
    storedAt <= Math.max(members.get(machine)?.seenAt ?? 0, startedAt)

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
    for (const { id, message, possibleRepeat } of rows) {
      const known = yield* asMemberKnows(route, message)
      items.push({
        inboxId: id,
        item: { _tag: "Message", message: known, typed: isTyped(message), key: randomId(), possibleRepeat },
      })
    }
    yield* queue.add(machine, route, items)
    yield* inbox.remove(rows)
    return rows.length === MAX_BATCH
  }, transaction)

  /** The member gets a file by its id, since the hub's path means nothing there. */
  const addressed = ({ id, route, item, storedAt }: Queued, rememberedFrom: number): Addressed => {
    const { chat, thread, kind, name } = routes.get(route)
    const head = { place: { chat, thread, kind, name }, key: `${id}:${storedAt}` }
    if (item._tag !== "Message") return { ...head, item }
    const attachments = item.message.attachments?.map((file) => Struct.omit(file, "path", "channel"))
    const possibleRepeat = storedAt < rememberedFrom || item.possibleRepeat
    return {
      ...head,
      item: { ...item, possibleRepeat, message: { ...item.message, attachments, relay: id } },
    }
  }

  const dropOldCommands = Effect.fnUntraced(function* (machine: string) {
    for (const row of yield* queue.takeOldCommands(machine, yield* ago(COMMAND_LASTS))) {
      if (row.item._tag !== "Message") continue
      const { message } = row.item
      const why = mayHaveArrived(machine, row)
        ? ` may not have run, because the link to ${machine} dropped.`
        : ` was not run, because ${machine} stayed away.`
      const content = say("⚠️ ", code(preview(message.text)), why, " Send it again if you still want it.")
      yield* outbox.post(row.route, content, { priority: "notice", replyTo: quotable(message) })
    }
  }, transaction)

  const tellUnreadable = (machine: string, { route, item }: Queued): Effect.Effect<unknown> =>
    outbox.post(
      route,
      say(
        `⚠️ c3 on ${machine} is too old to take this. There, run `,
        code("c3 update"),
        ". Then send it again.",
      ),
      {
        priority: "notice",
        alert: true,
        replyTo: item._tag === "Message" ? quotable(item.message) : item.messageId,
      },
    )

  const tellHeld = Effect.fnUntraced(function* (machine: string, why: string) {
    const since = members.get(machine)?.seenAt ?? 0
    const due = yield* queue.routesDue(machine)
    for (const route of new Set([...due, ...(waiting.get(machine) ?? [])])) {
      if (routes.setting(route, TOLD_AWAY) === since) continue
      if (!due.includes(route) && (yield* inbox.countQueued(route)) === 0) continue
      const text = `📨 Held — nothing lost. ${why}`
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
    const hasDue = yield* tellHeld(machine, `${awaySince(machine)}. It gets this when it is back.`)
    return hasDue ? COMMAND_LASTS : "idle"
  })

  /** Undefined if the call failed. */
  const ask = <A, E>(
    link: Link,
    call: Effect.Effect<A, E>,
  ): Effect.Effect<{ readonly value: A } | undefined> =>
    Effect.map(Effect.exit(Effect.timeoutOption(call, ANSWER_DEADLINE)), (exit) => {
      if (exit._tag === "Failure") return undefined
      if (exit.value._tag === "Some") return exit.value
      link.close("the other end has stopped answering")
      return undefined
    })

  const afterFailure = Effect.fnUntraced(function* (machine: string, link: Link): Effect.fn.Return<Next> {
    if (members.linkTo(machine) !== link) return "again"
    if (link.isOpen())
      yield* tellHeld(machine, `c3 on ${machine} cannot take messages now. To see why, run there: c3 status`)
    return RETRY_AFTER
  })

  /** It goes before any message, or the member would hand back those of a route that it has just got. */
  const sendDirectory = Effect.fnUntraced(function* (machine: string, link: Link): Effect.fn.Return<Next> {
    upToDate.add(link)
    if (yield* ask(link, link.client.Update({ directory: yield* directory.describe(machine) })))
      return yield* Effect.as(queue.close(machine, members.routesOf(machine)), "again" as const)
    upToDate.delete(link)
    return yield* afterFailure(machine, link)
  })

  const sendNext = Effect.fnUntraced(function* (machine: string): Effect.fn.Return<Next> {
    const link = members.linkTo(machine)
    if (!link) return members.get(machine) ? yield* whileAway(machine) : "idle"
    if (!upToDate.has(link)) return yield* sendDirectory(machine, link)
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
    const rememberedFrom = yield* ago(SURELY_REMEMBERED)
    if (!upToDate.has(link)) return "again"
    const answer = yield* ask(
      link,
      link.client.Receive({ items: batch.map((it) => addressed(it, rememberedFrom)) }),
    )
    if (!answer) return yield* afterFailure(machine, link)
    const unreadable = new Set(answer.value)
    const telling = Effect.forEach(
      batch.filter((_, at) => unreadable.has(at)),
      (row) => tellUnreadable(machine, row),
    )
    yield* transaction(Effect.zipRight(queue.markSent(batch), telling))
    return "again"
  })
  const workers = yield* makeWorkers("Sending to machine", (machine: string) =>
    oneAtATime(machine, sendNext(machine)),
  )

  const resendDirectory = (machine: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      const link = members.linkTo(machine)
      return link ? (upToDate.delete(link), workers.wake(machine)) : Effect.void
    })

  const wakeRoute = (route: RouteId): Effect.Effect<void> =>
    Effect.suspend(() => {
      const machine = members.holderOf(route)
      if (machine === undefined) return Effect.void
      waiting.set(machine, (waiting.get(machine) ?? new Set()).add(route))
      return workers.wake(machine)
    })

  yield* hooks.on("machineChanged", ({ name }) => workers.wake(name))
  for (const event of ["routesChanged", "holderChanged", "configChanged"] as const)
    yield* hooks.on(event, () => Effect.forEach(members.all(), ({ name }) => resendDirectory(name)))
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
        if (machine === undefined) return Effect.ensuring(move, resume)
        // The member may have let go of a route that it keeps after all.
        return Effect.ensuring(oneAtATime(machine, Effect.ensuring(move, resendDirectory(machine))), resume)
      }),
    /** The machine no longer holds the route, so what it has not confirmed returns to the inbox. */
    recall: (machine: string, route: RouteId) =>
      returns.recall(machine, route, (row) => mayHaveArrived(machine, row)),
    /** Takes back messages that the machine had. Returns the numbers of those that the hub no longer has. */
    takeBack: (machine: string, ids: ReadonlyArray<number>, offered: ReadonlyArray<number>) =>
      Effect.tap(returns.takeBack(machine, ids, new Set(offered)), ({ routes: from }) =>
        from.some((route) => members.holderOf(route) === machine) ? resendDirectory(machine) : Effect.void,
      ).pipe(Effect.map(({ unknown }) => unknown)),
    recover: Effect.suspend(() => Effect.forEach(members.all(), ({ name }) => workers.wake(name))),
  }
})

export class Outgoing extends Context.Tag("c3/machines/Outgoing")<
  Outgoing,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Outgoing, make)
}
