// Keeps one pinned message in each chat that has topics, edited to show what waits, works and has finished.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { untilOverdue } from "@c3/core/outbound/SpareRoom"
import type { ProgressView } from "@c3/core/ports/Channel"
import { say } from "@c3/core/ports/Content"
import { NO_THREAD, type Route, type RouteId } from "@c3/core/ports/Route"
import { visibleFrom } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { routeChoice, routeSetting } from "@c3/core/routes/RouteSettings"
import { Config } from "@c3/core/runtime/Config"
import { key, section } from "@c3/core/runtime/ConfigKeys"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { shortHash } from "@c3/util/ShortHash"
import { Clock, Context, Duration, Effect, Either, Layer, Schema } from "effect"
import { type Entry, readActivities } from "../Activities.ts"
import { boardContent } from "./BoardText.ts"

/** What lasts less than this, as a short turn does, costs no edit. */
const SETTLE = Duration.toMillis("5 seconds")
/** The least time between two edits, which leaves most of the spare rate to turns' progress. */
const EDIT_GAP = Duration.toMillis("15 seconds")
const YIELD_TO_OUTBOX = Duration.toMillis("1 second")
const AFTER_FAILURE = Duration.toMillis("30 seconds")
/** A board that may have arrived is not posted again soon. */
const AFTER_UNKNOWN_POST = Duration.toMillis("10 minutes")

const CANNOT_PIN = "This is not pinned. To fix that, let the bot pin messages, then send /board."

export const boardSection = section(
  Schema.Struct({
    board: key(
      Schema.Boolean,
      true,
      "Keep a pinned board in each chat that has topics. `/board` sets it for one chat.",
    ),
  }),
)

export const BOARD_CHOICE = routeChoice("board", ["on", "off"], undefined)

const Posted = Schema.Struct({
  id: Schema.Number,
  /** A chat that has moved gives its messages other ids. */
  chat: Schema.Number,
  digest: Schema.String,
  pin: Schema.Literal("due", "done", "refused"),
})
type Posted = typeof Posted.Type
const POSTED = routeSetting("board_message", Schema.parseJson(Posted), undefined)

/** A group sees its own topics, and the terminals that have none. */
export const entriesFor = (
  routes: Routes["Type"],
  here: Route,
  entries: ReadonlyArray<Entry>,
): ReadonlyArray<Entry> =>
  entries.filter(({ route }) => route === null || visibleFrom(here, [routes.get(route)]).length > 0)

const make = Effect.gen(function* () {
  const [routes, channels, outbox, hooks, config] = yield* Effect.all([
    Routes,
    Channels,
    Outbox,
    Hooks,
    Config,
  ])
  const { inMemory } = yield* Store
  const read = Effect.provide(
    readActivities,
    yield* Effect.context<Effect.Effect.Context<typeof readActivities>>(),
  )
  const notBefore = new Map<RouteId, number>()
  /** Since when each board has been out of date. */
  const staleSince = new Map<RouteId, number>()
  /** When the boards are next compared with what is so. */
  let dueAt: number | undefined

  const postedIn = (home: Route): Posted | undefined => {
    const posted = routes.setting(home.id, POSTED)
    return posted?.chat === home.chat ? posted : undefined
  }
  const hasTopics = (home: Route): boolean =>
    routes
      .all()
      .some(
        (it) =>
          it.kind === "topic" &&
          it.unreachable === null &&
          it.chat === home.chat &&
          it.channel === home.channel,
      )
  const isOn = (home: Route): boolean => {
    const choice = routes.setting(home.id, BOARD_CHOICE)
    return choice ? choice === "on" : config.read(boardSection).board && hasTopics(home)
  }
  const canHave = (home: Route): boolean => Boolean(channels.of(home).pin && channels.of(home).progress)

  /** Returns how long to wait before the next call, if one is still needed. */
  const takeDown = Effect.fnUntraced(function* (home: Route, port: ProgressView, { id }: Posted) {
    // A bot cannot delete an old message.
    const emptying = port.show(home, say("The board is off. To bring it back, send /board on."), id)
    const result = yield* Effect.either(Effect.orElse(port.remove(home, id), () => emptying))
    if (Either.isLeft(result) && result.left.kind === "later") return AFTER_FAILURE
    return yield* Effect.as(routes.setSetting(home.id, POSTED, undefined), undefined)
  })

  const pin = Effect.fnUntraced(function* (home: Route, posted: Posted) {
    const isPinned = yield* Effect.isSuccess(channels.of(home).pin?.(home, posted.id) ?? Effect.void)
    yield* routes.setSetting(home.id, POSTED, { ...posted, pin: isPinned ? "done" : "refused" })
    return 0
  })

  /** Makes at most one call. Returns how long to wait before the next look, or nothing once the board is current. */
  const update = Effect.fnUntraced(function* (home: Route, entries: ReadonlyArray<Entry>, now: number) {
    const port = channels.of(home).progress as ProgressView
    const posted = postedIn(home)
    const isWanted = isOn(home)
    if (!posted && (!isWanted || entries.every(({ state }) => state === "idle"))) return undefined
    if (posted && !isWanted) return yield* takeDown(home, port, posted)
    if (posted?.pin === "due") return yield* pin(home, posted)
    const content = boardContent(entries, posted?.pin === "refused" ? CANNOT_PIN : "")
    const digest = shortHash(JSON.stringify(content), 16)
    if (digest === posted?.digest) return void staleSince.delete(home.id)
    const since = staleSince.get(home.id) ?? now
    staleSince.set(home.id, since)
    const overdue = yield* untilOverdue(channels.of(home), home.chat, posted ? "edit" : "send", now - since)
    const room = Math.min(yield* port.delay(home, posted?.id), overdue)
    const wait = Math.max((notBefore.get(home.id) ?? 0) - now, room)
    if (wait > 0) return wait
    if (yield* outbox.hasTextDue(home)) return YIELD_TO_OUTBOX

    const result = yield* Effect.either(port.show(home, content, posted?.id))
    if (Either.isRight(result)) {
      notBefore.set(home.id, now + EDIT_GAP)
      staleSince.delete(home.id)
      yield* routes.setSetting(home.id, POSTED, {
        id: result.right,
        chat: home.chat,
        digest,
        pin: posted?.pin ?? "due",
      })
      return posted ? undefined : 0
    }
    const { kind } = result.left
    // Someone has deleted it.
    if (kind === "rejected" && posted)
      return yield* Effect.as(routes.setSetting(home.id, POSTED, undefined), 0)
    const pause = kind === "later" || (kind === "unknown" && posted) ? AFTER_FAILURE : AFTER_UNKNOWN_POST
    notBefore.set(home.id, now + pause)
    return kind === "later" || kind === "unknown" ? pause : undefined
  })

  const step = Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
    const now = yield* Clock.currentTimeMillis
    if (dueAt === undefined) return "idle"
    if (dueAt > now) return Duration.millis(dueAt - now)
    dueAt = undefined
    const homes = routes
      .all()
      .filter(
        (it) =>
          it.thread === NO_THREAD && it.unreachable === null && canHave(it) && (isOn(it) || postedIn(it)),
      )
    const entries = homes.length > 0 ? yield* read : []
    for (const home of homes) {
      // Terminals that belong to no chat are not announced in every group, whose members may be strangers to them.
      const groups = yield* channels.of(home).groups
      const isMain =
        home.kind === "dm" ||
        groups.some(({ chat, isDefault }) => chat === home.chat && (isDefault || groups.length === 1))
      const own = entriesFor(routes, home, entries).filter(({ route }) => isMain || route !== null)
      const wait = yield* update(home, own, now)
      if (wait !== undefined) dueAt = Math.min(dueAt ?? Infinity, now + wait)
    }
    return "again"
  })
  const worker = yield* makeWorkers("The board", step)

  const lookIn = (delay: number): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      // A blank store would forget the board, and leave a second one behind.
      if (inMemory || (dueAt !== undefined && dueAt <= now + delay)) return Effect.void
      dueAt = now + delay
      return worker.wake("")
    })
  for (const event of ["activitiesChanged", "configChanged", "routeReachable"] as const)
    yield* hooks.on(event, () => lookIn(SETTLE))

  return {
    isOn,
    canHave,
    /** Edits and pins the chat's board even if nothing has changed, which also finds out whether it was deleted. */
    refresh: Effect.fnUntraced(function* (home: Route) {
      const posted = postedIn(home)
      if (posted) yield* routes.setSetting(home.id, POSTED, { ...posted, digest: "", pin: "due" })
      notBefore.delete(home.id)
      yield* lookIn(0)
    }),
    /** It waits for terminals to reconnect. */
    recover: lookIn(EDIT_GAP),
  }
})

export class Board extends Context.Tag("c3/away/Board")<Board, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Board, make)
}
