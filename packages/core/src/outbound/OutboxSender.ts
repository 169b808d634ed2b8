import { Duration, Effect, Either, Schedule } from "effect"
import { PRIORITIES, type Priority, SendFailed } from "../ports/Channel.ts"
import type { Route } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
// Sends the outbox's rows until they arrive, in an order that lets no row hold up a more urgent one.
import { isDiskFault } from "../runtime/DiskFaults.ts"
import { makeWorkers, type Next } from "../runtime/Workers.ts"
import { Store } from "../store/Store.ts"
import { untilStored } from "../store/StoreFaults.ts"
import { Channels } from "./Channels.ts"

/** After a send that certainly did not happen. A rate limit's own wait comes on top, from the channel. */
const sendBackoff = Schedule.exponential("250 millis").pipe(Schedule.union(Schedule.spaced("15 seconds")))

/** After this many sends with an unknown outcome a row steps aside, since the fault may be its own. */
const TRIES_IN_PLACE = 4
/** Each of those may have arrived, so the repeats thin out: after 4 seconds, then 8, and at last once an hour. */
const pauseAfter = (tries: number): Duration.Duration =>
  Duration.min(Duration.millis(250 * 2 ** Math.min(tries, 20)), Duration.hours(1))
const MAX_CRASHES = 3
export const CRASHED = "a fault in c3 stopped it. The broker's log has the details."
/** A notice that is already on its way keeps its place for this long. */
const NOTICE_HEAD_START = Duration.millis(500)

export interface OutboxRow {
  readonly id: number
  readonly route: number
  readonly first_part: number | null
  readonly priority: number
  readonly by_agent: number
  readonly silent: number
  readonly reply_to: number | null
  readonly part: string
  readonly revision: number
  readonly sent_revision: number
  readonly message_id: number | null
  readonly unknown_sends: number
  readonly failure: string | null
  /** JSON: the paths that it uploads. */
  readonly files: string | null
  /** JSON: its buttons and poll. */
  readonly controls: string | null
  /** JSON: its content with only c3's own secrets masked. */
  readonly unmasked: string | null
  readonly stored_at: number
}

type Due = Pick<OutboxRow, "id" | "route" | "priority" | "files">

const filesOf = ({ files }: Pick<OutboxRow, "files">): ReadonlyArray<string> =>
  JSON.parse(files ?? "[]") as ReadonlyArray<string>

export interface SenderEvents {
  /** The row was sent, edited or given up. */
  readonly settled: (id: number) => Effect.Effect<void>
  /** This message is a repeat of a row that was adopted as its first copy meanwhile. */
  readonly sentTwice: (route: Route, messageId: number) => Effect.Effect<void>
  readonly uploaded: (paths: ReadonlyArray<string>) => Effect.Effect<void>
  readonly gaveUp: (row: OutboxRow, reason: string) => Effect.Effect<void>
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
export const makeSender = Effect.fnUntraced(function* (events: SenderEvents) {
  const { sql, transaction } = yield* Store
  const routes = yield* Routes
  const channels = yield* Channels
  const scope = yield* Effect.scope
  /** For each row that is still due: its tries with an unknown outcome, and the crashes among those. */
  const setbacks = new Map<number, { readonly tries: number; readonly crashes: number }>()
  /** Rows that have stepped aside for now. */
  const paused = new Set<number>()
  /** By channel and chat. */
  const noticesInFlight = new Map<string, Effect.Latch>()

  const giveUp = Effect.fnUntraced(function* (row: OutboxRow, reason: string) {
    // A card whose file did not arrive would ask for approval of something unseen.
    const whole = PRIORITIES[row.priority] === "card" && !row.by_agent ? (row.first_part ?? row.id) : null
    const failed = yield* sql<{ id: number }>`
      update outbox set failure = ${reason}, in_flight = 0
      where id = ${row.id} or (first_part = ${whole} and message_id is null) returning id`
    yield* events.gaveUp(row, reason)
    return failed
  }, transaction)

  const pause = (row: OutboxRow, tries: number): Effect.Effect<unknown> => {
    paused.add(row.id)
    return Effect.sleep(pauseAfter(tries)).pipe(
      Effect.zipRight(Effect.sync(() => paused.delete(row.id))),
      // The row may have moved to another route meanwhile.
      Effect.zipRight(sql<{ route: number }>`select route from outbox where id = ${row.id}`),
      Effect.flatMap(Effect.forEach(({ route }) => wake(routes.get(route)))),
      Effect.forkIn(scope),
    )
  }

  const handleFailure = Effect.fnUntraced(function* (row: OutboxRow, route: Route, failure: SendFailed) {
    const editing = row.message_id !== null
    const unknown = failure.kind === "unknown"
    const before = setbacks.get(row.id) ?? { tries: 0, crashes: 0 }
    const tries = before.tries + (unknown ? 1 : 0)
    const crashes = before.crashes + (failure.message === CRASHED ? 1 : 0)
    if (
      failure.kind === "rejected" ||
      crashes >= MAX_CRASHES ||
      (editing && failure.kind === "unreachable")
    ) {
      setbacks.delete(row.id)
      for (const { id } of yield* giveUp(row, failure.message)) yield* events.settled(id)
      return
    }
    yield* sql`update outbox set in_flight = 0, unknown_sends = unknown_sends + ${unknown && !editing ? 1 : 0} where id = ${row.id}`
    if (unknown) setbacks.set(row.id, { tries, crashes })
    if (failure.kind === "unreachable") return yield* events.unreachable(route, failure)
    if (unknown && tries >= TRIES_IN_PLACE) return yield* Effect.asVoid(pause(row, tries))
    return yield* failure
  })

  const handleSuccess = Effect.fnUntraced(function* (row: OutboxRow, route: Route, messageId: number) {
    setbacks.delete(row.id)
    const [after] = yield* sql<Pick<OutboxRow, "revision" | "message_id">>`
      update outbox set message_id = coalesce(message_id, ${messageId}), in_flight = 0,
        sent_revision = iif(message_id <> ${messageId}, sent_revision, ${row.revision})
      where id = ${row.id} returning revision, message_id`
    if (after && after.message_id !== messageId) yield* events.sentTwice(route, messageId)
    yield* events.settled(row.id)
    if (after && after.revision > row.revision) yield* wake(route, "edit")
    if (row.files !== null) yield* events.uploaded(filesOf(row))
  })

  const pausedIds = (): string => JSON.stringify([...paused])

  const nextEdit = (channel: string, chat: number) => sql<Due>`
    select outbox.id, route, priority, null as files from outbox indexed by outbox_due cross join routes on routes.id = outbox.route
    where sent_revision < revision and failure is null and message_id is not null
      and channel = ${channel} and chat = ${chat} and unreachable is null
      and outbox.id not in (select value from json_each(${pausedIds()}))
    order by priority, outbox.id limit 1`

  /**
   * A file overtakes nothing in its route. Only the rest of its post, and an agent's next words, wait for it.
   * Only the rest of its post waits for a row that is paused.
   */
  const nextPost = (channel: string, chat: number, hasFiles: 0 | 1) => sql<Due>`
    select outbox.id, route, priority, files from outbox indexed by outbox_due cross join routes on routes.id = outbox.route
    where sent_revision < revision and failure is null and message_id is null and (files is not null) = ${hasFiles}
      and channel = ${channel} and chat = ${chat} and unreachable is null
      and outbox.id not in (select value from json_each(${pausedIds()}))
      and not exists (
        select 1 from outbox as earlier indexed by outbox_due
        where earlier.sent_revision < earlier.revision and earlier.failure is null and earlier.message_id is null
          and earlier.priority <= outbox.priority and earlier.id < outbox.id and earlier.route = outbox.route
          and (coalesce(earlier.first_part, earlier.id) = outbox.first_part
            or ((outbox.files is not null or (earlier.by_agent and outbox.by_agent))
              and earlier.id not in (select value from json_each(${pausedIds()})))))
    order by priority, outbox.id limit 1`

  /** A crash may have come after the request left, so its outcome is unknown. */
  const callChannel = (row: OutboxRow, route: Route): Effect.Effect<number, SendFailed> =>
    Effect.suspend(() => {
      const [channel, part] = [channels.of(route), JSON.parse(row.part) as unknown]
      if (row.message_id !== null) return Effect.as(channel.edit(route, row.message_id, part), row.message_id)
      return channel.send(route, part, {
        priority: PRIORITIES[row.priority] as Priority,
        replyTo: row.reply_to ?? undefined,
        silent: row.silent === 1,
        repeat: row.unknown_sends > 0,
        key: row.id,
        byAgent: row.by_agent === 1,
      })
    }).pipe(
      Effect.catchAllDefect((defect) =>
        isDiskFault(defect)
          ? new SendFailed({ kind: "later", message: defect.message })
          : Effect.zipRight(
              Effect.logError(`Sending outbox row ${row.id} crashed`, defect),
              new SendFailed({ kind: "unknown", message: CRASHED }),
            ),
      ),
    )

  const send = Effect.fnUntraced(function* (due: Due, [name, chat, lane]: Lane) {
    const priority = PRIORITIES[due.priority] as Priority
    const wait = yield* channels
      .of({ channel: name })
      .delay(chat, lane === "edit" ? lane : "send", priority, filesOf(due).length || 1)
    if (wait > 0) return Duration.millis(wait)

    // Committed first, so that after a crash in mid-send the repeat is marked as one.
    const [row] = yield* sql<OutboxRow>`update outbox set in_flight = 1 where id = ${due.id} returning *`
    if (!row) return "again"
    const route = routes.get(row.route)
    const result = yield* Effect.either(callChannel(row, route))
    yield* untilStored(
      Either.isLeft(result)
        ? handleFailure(row, route, result.left)
        : handleSuccess(row, route, result.right),
    )
    // Another lane may have been waiting for this row.
    if (lane !== "edit") yield* wake(route, lane === "upload" ? "send" : "upload")
    return "again"
  })

  const sendNext = Effect.fnUntraced(function* (key: Lane): Effect.fn.Return<Next, SendFailed> {
    const [name, chat, lane] = key
    const [due] = yield* lane === "edit"
      ? nextEdit(name, chat)
      : nextPost(name, chat, lane === "upload" ? 1 : 0)
    if (!due) return "idle"
    if (lane === "edit" || lane === "upload") return yield* send(due, key)
    // The two lanes of text share one order, and each leaves the other's row to it.
    if (lane !== laneFor(due.priority))
      return yield* Effect.as(wake(routes.get(due.route), laneFor(due.priority)), "idle" as const)
    const place = `${name}:${chat}`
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

  const workers = yield* makeWorkers("The sender for", (lane: string): Effect.Effect<Next> =>
    Effect.orDie(
      Effect.retry(
        Effect.suspend(() => sendNext(JSON.parse(lane) as Lane)),
        sendBackoff,
      ),
    ),
  )
  const wake = (route: Route, ...calls: ReadonlyArray<Lane[2]>): Effect.Effect<void> =>
    Effect.forEach(
      calls.length > 0 ? calls : LANES,
      (call) => workers.wake(JSON.stringify([route.channel, route.chat, call])),
      { discard: true },
    )

  return { wake, idle: workers.idle }
})
