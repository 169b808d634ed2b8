// Sends the outbox's rows until they arrive, in an order that lets no row hold up a more urgent one.
import { afterOtherInput, LARGE_TEXT } from "@c3/util/EventLoop"
import { Duration, Effect, Either, Schedule } from "effect"
import { PRIORITIES, type Priority, SendFailed } from "../ports/Channel.ts"
import type { OutboxId } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { isDiskFault } from "../runtime/DiskFaults.ts"
import { logAbout, makeWorkers, type Next } from "../runtime/Workers.ts"
import { Store } from "../store/Store.ts"
import { untilStored } from "../store/StoreFaults.ts"
import { Channels } from "./Channels.ts"
import type { Claimed, Due, Head, OutboxRepo } from "./OutboxRepo.ts"

/** After a send that certainly did not happen. A rate limit's own wait comes on top, from the channel. */
const sendBackoff = Schedule.exponential("250 millis").pipe(Schedule.union(Schedule.spaced("15 seconds")))

/** After this many sends with an unknown outcome a row is paused, and later ones pass it, since the fault may be its own. */
const TRIES_IN_PLACE = 4
/** Each of those may have arrived, so the pauses grow: after 4 seconds, then 8, and at last once an hour. */
const pauseAfter = (tries: number): Duration.Duration =>
  Duration.min(Duration.millis(250 * 2 ** Math.min(tries, 20)), Duration.hours(1))
const MAX_CRASHES = 3
const UNREADABLE = "c3 cannot read what it had stored."
export const CRASHED = "a fault in c3 stopped it. The broker's log has the details."
/** A notice that is already on its way keeps its place for this long. */
const NOTICE_HEAD_START = Duration.millis(500)

interface SenderEvents {
  /** The row was sent, edited or given up. */
  readonly settled: (id: OutboxId) => Effect.Effect<void>
  /** This message is a repeat of a row that was adopted as its first copy meanwhile. */
  readonly sentTwice: (route: Route, messageId: number) => Effect.Effect<void>
  readonly uploaded: (paths: ReadonlyArray<string>) => Effect.Effect<void>
  readonly gaveUp: (row: Head, reason: string) => Effect.Effect<void>
  readonly unreachable: (route: Route, failure: SendFailed) => Effect.Effect<void>
}

const LANES = ["send", "notice", "upload", "edit"] as const
type Lane = readonly [channel: string, chat: number, call: (typeof LANES)[number]]

/** The lane of a new message with no files. */
export const laneFor = (priority: number): Lane[2] =>
  priority <= PRIORITIES.indexOf("answer") ? "send" : "notice"

/**
 * Sends what is due. A chat has one fiber for cards and answers, and one for edits, since their limits differ.
 * Notices and files have one each, so that a slow one holds up neither a card nor another topic.
 */
export const makeSender = Effect.fnUntraced(function* (repo: OutboxRepo, events: SenderEvents) {
  const { transaction } = yield* Store
  const routes = yield* Routes
  const channels = yield* Channels
  const scope = yield* Effect.scope
  /** For each row that is still due: its tries with an unknown outcome, and the crashes among those. */
  const failures = new Map<OutboxId, { readonly tries: number; readonly crashes: number }>()
  /** Rows that later ones may pass for now. */
  const paused = new Set<OutboxId>()
  /** By channel and chat. */
  const noticesInFlight = new Map<string, Effect.Latch>()

  const giveUp = Effect.fnUntraced(function* (row: Head, reason: string) {
    failures.delete(row.id)
    const failing = Effect.zipLeft(repo.markFailed(row.id, reason), events.gaveUp(row, reason))
    for (const id of yield* transaction(failing)) yield* events.settled(id)
  })

  const resumeLater = Effect.fnUntraced(function* (id: OutboxId, tries: number): Effect.fn.Return<void> {
    yield* Effect.sleep(pauseAfter(tries))
    paused.delete(id)
    // The row may have moved to another route meanwhile.
    const row = yield* repo.find(id)
    if (row) yield* wake(routes.get(row.route))
  }, Effect.forkIn(scope))

  const handleFailure = Effect.fnUntraced(function* (row: Claimed, route: Route, failure: SendFailed) {
    const editing = row.message_id !== null
    const unknown = failure.kind === "unknown"
    const before = failures.get(row.id) ?? { tries: 0, crashes: 0 }
    const tries = before.tries + (unknown ? 1 : 0)
    const crashes = before.crashes + (failure.crashed ? 1 : 0)
    const isFinal = failure.kind === "rejected" || (editing && failure.kind === "unreachable")
    if (isFinal || crashes >= MAX_CRASHES) return yield* giveUp(row, failure.message)
    yield* repo.release(row.id, unknown && !editing)
    if (unknown) failures.set(row.id, { tries, crashes })
    if (failure.kind === "unreachable") return yield* events.unreachable(route, failure)
    if (!unknown || tries < TRIES_IN_PLACE) return yield* failure
    paused.add(row.id)
    yield* resumeLater(row.id, tries)
  })

  const handleSuccess = Effect.fnUntraced(function* (row: Claimed, route: Route, messageId: number) {
    failures.delete(row.id)
    const after = yield* repo.markSent(row, messageId)
    if (after && after.message_id !== messageId) yield* events.sentTwice(route, messageId)
    yield* events.settled(row.id)
    if (after && after.revision > row.revision) yield* wake(route, "edit")
    if (row.files !== null) yield* events.uploaded(row.files)
  })

  /** A crash may have come after the request left, so its outcome is unknown. */
  const callChannel = (row: Claimed, route: Route): Effect.Effect<number, SendFailed> =>
    Effect.suspend(() => {
      const channel = channels.of(route)
      const { part } = row
      if (row.message_id !== null) return Effect.as(channel.edit(route, row.message_id, part), row.message_id)
      return channel.send(route, part, {
        priority: PRIORITIES[row.priority] as Priority,
        replyTo: row.reply_to ?? undefined,
        silent: row.silent === 1,
        repeat: row.unknown_sends > 0,
        key: row.id,
        storedAt: row.stored_at,
        byAgent: row.by_agent === 1,
      })
    }).pipe(
      Effect.catchAllDefect((defect) =>
        isDiskFault(defect)
          ? new SendFailed({ kind: "later", message: defect.message })
          : Effect.zipRight(
              Effect.logError(`Sending outbox row ${row.id} crashed`, defect),
              new SendFailed({ kind: "unknown", crashed: true, message: CRASHED }),
            ),
      ),
    )

  const send = Effect.fnUntraced(function* (due: Due, [name, chat, lane]: Lane) {
    if (due.bytes > LARGE_TEXT) yield* afterOtherInput
    const priority = PRIORITIES[due.priority] as Priority
    const wait = yield* channels
      .of({ channel: name })
      .delay(chat, lane === "edit" ? lane : "send", priority, due.files?.length || 1)
    if (wait > 0) return Duration.millis(wait)

    const route = routes.get(due.route)
    yield* logAbout({ route: route.id })
    for (const row of yield* repo.claim(due.id, () => giveUp(due, UNREADABLE))) {
      // The row may have moved to another route since it was picked.
      const to = routes.get(row.route)
      const result = yield* Effect.either(callChannel(row, to))
      yield* untilStored(
        Either.isLeft(result) ? handleFailure(row, to, result.left) : handleSuccess(row, to, result.right),
      )
    }
    // Another lane may have been waiting for this row.
    if (lane !== "edit") yield* wake(route, lane === "upload" ? "send" : "upload")
    return "again"
  })

  const sendNext = Effect.fnUntraced(function* (key: Lane): Effect.fn.Return<Next, SendFailed> {
    const [channel, chat, lane] = key
    const pausedJson = JSON.stringify([...paused])
    const due = yield* lane === "edit"
      ? repo.nextEdit({ channel, chat }, pausedJson)
      : repo.nextPost({ channel, chat }, pausedJson, lane === "upload")
    if (!due) return "idle"
    if (lane === "edit" || lane === "upload") return yield* send(due, key)
    // The two lanes of text share one order, and each leaves the other's row to it.
    if (lane !== laneFor(due.priority))
      return yield* Effect.as(wake(routes.get(due.route), laneFor(due.priority)), "idle" as const)
    const place = `${channel}:${chat}`
    if (lane === "notice") {
      const done = Effect.unsafeMakeLatch()
      noticesInFlight.set(place, done)
      const finish = Effect.sync(() => (noticesInFlight.delete(place), done.unsafeOpen()))
      return yield* Effect.ensuring(send(due, key), finish)
    }
    const notice = noticesInFlight.get(place)
    if (!notice) return yield* send(due, key)
    noticesInFlight.delete(place)
    return yield* Effect.as(Effect.timeoutOption(notice.await, NOTICE_HEAD_START), "again" as const)
  })

  /** Workers need one key for each lane, and equal lists are not the same key. */
  const lanes = new Map<string, Lane>()
  const workers = yield* makeWorkers("The sender for", (lane: Lane): Effect.Effect<Next> =>
    Effect.orDie(Effect.retry(sendNext(lane), sendBackoff)),
  )
  const wake = Effect.fnUntraced(function* (
    { channel, chat }: Route,
    only?: Lane[2],
  ): Effect.fn.Return<void> {
    for (const call of only ? [only] : LANES) {
      const name = `${channel}:${chat}:${call}`
      if (!lanes.has(name)) lanes.set(name, [channel, chat, call])
      yield* workers.wake(lanes.get(name) as Lane)
    }
  })

  return { wake, idle: workers.idle }
})
