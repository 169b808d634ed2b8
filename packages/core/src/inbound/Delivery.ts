// Moves each route's inbox to its holder, one batch at a time, or says that it is held.
import { unlessAlarmed } from "@c3/util/Alarm"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { Clock, Context, Deferred, Duration, Effect, Either, FiberId, Layer } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Outbox } from "../outbound/Outbox.ts"
import { say } from "../ports/Content.ts"
import { quotable } from "../ports/Message.ts"
import type { RouteId } from "../ports/Route.ts"
import { type Batch, MAX_BATCH, type Session } from "../ports/Session.ts"
import { isPushable, limitAt, type SessionState } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { routeChoice } from "../routes/RouteSettings.ts"
import { Config } from "../runtime/Config.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Lifecycle } from "../runtime/Lifecycle.ts"
import { makeWorkers, type Next } from "../runtime/Workers.ts"
import { AutoStart } from "../sessions/AutoStart.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { FIRST_RETRY, ReachEvent } from "../sessions/ReachState.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { limitText } from "../sessions/TurnText.ts"
import { Store } from "../store/Store.ts"
import { Transaction } from "../store/Transaction.ts"
import { frameEnd, frameMessages } from "./Framing.ts"
import { backlogSubject, HELD_POST, makeHeldNotice, pastHeldNotice } from "./HeldNotice.ts"
import { InboxRepo, type Row } from "./InboxRepo.ts"
import { QueueLimits } from "./QueueLimits.ts"
import {
  type Attempt,
  type Fetch,
  fetchesOf,
  IDLE,
  type Push,
  pushOf,
  type RouteState,
  tokensOf,
  without,
} from "./RouteState.ts"

/** Hosts replace a much larger tool result with a file path, which loses the receipt. */
const MAX_BATCH_CHARACTERS = 40_000
export const FETCH_RESERVATION = Duration.seconds(60)
/** How long the Held notice waits for a session that is starting or reconnecting. */
const START_GRACE = Duration.seconds(10)
/** Messages that come this soon after the notice of a usage limit get no Held notice on top. */
const LIMIT_NOTICE_LASTS = Duration.minutes(10)
const MAX_GATHERING = Duration.seconds(10)

/** Which Held notice the route has had for its present backlog. */
export const HELD_NOTICE = routeChoice("held", ["told", "degraded"], undefined)

const fitting = (rows: ReadonlyArray<Row>): ReadonlyArray<Row> => {
  let size = 0
  return rows.filter(({ message }, index) => {
    size += message.text.length + (message.replyTo?.text.length ?? 0) + 200
    return index === 0 || size <= MAX_BATCH_CHARACTERS
  })
}

/** A member's text never reaches a session that runs tools without asking. */
export const mayRead = (session: SessionState, { message }: Row): boolean =>
  message.sender.role !== "member" || !session.autoApproves

const make = Effect.gen(function* () {
  const { transaction, afterCommit, inMemory } = yield* Store
  const lifecycle = yield* Lifecycle
  const channels = yield* Channels
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const limits = yield* QueueLimits
  const routes = yield* Routes
  const sessions = yield* Sessions
  const hooks = yield* Hooks
  const autoStart = yield* AutoStart
  const config = yield* Config
  const machines = yield* OtherMachines
  const heldNotice = yield* makeHeldNotice
  const states = new Map<RouteId, RouteState>()

  const stateOf = (route: RouteId): RouteState => {
    if (!states.has(route)) states.set(route, { flight: IDLE })
    return states.get(route) as RouteState
  }
  const inFlightTokens = (route: RouteId): ReadonlyArray<string> => tokensOf(stateOf(route).flight)
  const endAttempts = (route: RouteId, hasEnded: (attempt: Push | Fetch) => boolean): void => {
    const state = stateOf(route)
    state.flight = without(state.flight, hasEnded)
  }

  /** Picks rows and marks them as offered. The transaction makes sure that no row is ever in two attempts. */
  const pick = Effect.fnUntraced(function* (
    route: RouteId,
    limit: number,
    attempt: Push | Fetch,
    next: "Offering" | "Pushing" = "Pushing",
  ) {
    const { session, token } = attempt
    const isPush = "abandoned" in attempt
    const { _tag } = stateOf(route).flight
    if (!(_tag === "Idle" || (_tag === "Reserved" && !isPush)) || sessions.holder(route) !== session)
      return undefined
    let ready = yield* inbox.ready(route, limit, inFlightTokens(route))
    while (ready.some((row) => !mayRead(session, row))) {
      const refused = ready.filter((row) => !mayRead(session, row))
      yield* limits.setAside(
        route,
        refused,
        "only operators may write to a session that runs tools without asking",
      )
      ready = yield* inbox.ready(route, limit, inFlightTokens(route))
    }
    const rows = fitting(ready.slice(0, isPush ? attempt.port.batchSize?.(ready) : undefined))
    if (rows.length === 0) return undefined
    yield* inbox.offer(rows, token, session.info.id)
    const state = stateOf(route)
    state.flight = isPush
      ? { _tag: next, push: attempt }
      : { _tag: "Reserved", fetches: [...fetchesOf(state.flight), attempt] }

    const items = rows.map(({ message, possibleRepeat }) => ({ message, possibleRepeat }))
    let text: string | undefined
    return {
      token,
      items,
      more: rows.length < ready.length || rows.length === limit,
      // Not every driver needs it.
      get text() {
        return (text ??= `${frameMessages(routes.get(route), items)}\n${frameEnd(token, session.info.reportsAnswers)}`)
      },
    } satisfies Batch
  }, transaction)

  const takesPush = (
    session: SessionState | undefined,
    now: number,
  ): session is SessionState & { port: Session } =>
    session?.state._tag === "Ready" &&
    !limitAt(session, now) &&
    !stateOf(session.route as RouteId).isPaused &&
    lifecycle.phase() === "running"
  const newPush = (session: SessionState & { port: Session }): Push => ({
    token: randomId(),
    session,
    port: session.port,
    abandoned: Deferred.unsafeMake(FiberId.none),
  })

  /** Returns false when there was nothing to push. */
  const push = Effect.fnUntraced(
    function* (route: RouteId, attempt: Push, offered?: Batch) {
      const { session, port } = attempt
      const isInFlight = (): boolean => pushOf(stateOf(route).flight) === attempt
      const batch = offered ?? (yield* pick(route, MAX_BATCH, attempt))
      if (!batch || !isInFlight()) return batch !== undefined
      const result = yield* port.deliver(batch).pipe(
        Effect.catchAllDefect((defect) =>
          Effect.zipRight(
            Effect.logError("A driver crashed in mid-delivery", defect),
            refuse("its driver crashed"),
          ),
        ),
        (delivering) => unlessAlarmed(delivering, attempt.abandoned),
        Effect.either,
      )
      if (isInFlight()) {
        const reason = Either.isLeft(result) ? result.left.message : "it gave no receipt"
        yield* sessions.signal(session, ReachEvent.PushFailed({ reason }))
        yield* Effect.logWarning(`Delivery to ${routes.get(route).name} failed: ${reason}`)
      }
      return true
    },
    (pushing, route, attempt) =>
      Effect.ensuring(
        pushing,
        Effect.sync(() => endAttempts(route, (other) => other === attempt)),
      ),
  )

  /** Once per backlog episode, which ends when the queue is empty. */
  const tellHeld = Effect.fnUntraced(function* (route: RouteId, why?: string) {
    const told = inMemory ? "degraded" : "told"
    if ([told, "degraded"].includes(routes.setting(route, HELD_NOTICE) ?? "")) return
    const waiting = yield* inbox.ready(route, MAX_BATCH, inFlightTokens(route))
    // A reaction or a vote expects no answer, so it is not worth a notice.
    if (waiting.every(({ message }) => message.event && message.event.kind !== "tap")) return
    const total = yield* inbox.countQueued(route, inFlightTokens(route))
    const upstream = inMemory ? channels.of(routes.get(route)).heldUpstream : undefined
    const { last } = yield* outbox.post(route, upstream ? say(upstream) : heldNotice(route, total, why), {
      priority: "notice",
      replyTo: waiting.map(({ message }) => quotable(message)).find((id) => id !== undefined),
    })
    yield* routes.setSetting(route, HELD_NOTICE, told)
    yield* routes.setSetting(route, HELD_POST, (upstream ?? why) ? undefined : { post: last, total })
  }, transaction)

  const endBacklog = Effect.fnUntraced(function* (route: RouteId) {
    const notice = routes.setting(route, HELD_POST)
    if (notice) yield* outbox.revise(notice.post, pastHeldNotice(notice.total))
    yield* outbox.retireButtons(backlogSubject(route))
    yield* routes.setSetting(route, HELD_POST, undefined)
    yield* routes.setSetting(route, HELD_NOTICE, undefined)
  }, transaction)

  const endBacklogIfEmpty = Effect.fnUntraced(function* (route: RouteId) {
    if ((yield* inbox.list(route, "queued", 1)).length > 0) return
    yield* endBacklog(route)
  })

  const step = Effect.fnUntraced(function* (route: RouteId): Effect.fn.Return<Next> {
    const state = stateOf(route)
    const { flight } = state
    if (flight._tag === "Offering") return "idle"
    if (flight._tag === "Offered") {
      state.flight = { _tag: "Pushing", push: flight.push }
      yield* push(route, flight.push, flight.batch)
      return "again"
    }
    const now = yield* Clock.currentTimeMillis
    endAttempts(route, (attempt) => "lapsesAt" in attempt && attempt.lapsesAt <= now)
    state.checksAt = state.gathering?.until
    if (state.checksAt !== undefined && state.checksAt > now) return Duration.millis(state.checksAt - now)
    state.gathering = state.checksAt = undefined
    if (routes.setting(route, HELD_NOTICE) !== undefined) yield* endBacklogIfEmpty(route)

    if (lifecycle.phase() !== "running") return "idle"
    const session = sessions.holder(route)
    const relay = !session && machines.holderOf(route) !== undefined && machines.relay()
    if (relay) return yield* Effect.as(relay.wake(route), "idle" as const)
    const reserved = fetchesOf(state.flight)[0]?.lapsesAt
    const rest = reserved === undefined ? "idle" : Duration.millis(reserved - now)
    if (takesPush(session, now)) return (yield* push(route, newPush(session))) ? "again" : rest
    const wakeAt = (time: number): Next => Duration.millis(Math.min(time, reserved ?? Infinity) - now)
    const limit = session && limitAt(session, now)
    if (limit && isPushable(session)) {
      const quietUntil = (limit.toldAt ?? -Infinity) + Duration.toMillis(LIMIT_NOTICE_LASTS)
      const newest = (yield* inbox.list(route, "queued")).at(-1)
      if (newest && newest.storedAt >= quietUntil)
        yield* tellHeld(route, limitText(session.info.label, limit.until, limit.isKnown, config.zone()))
      return newest ? wakeAt(limit.until) : rest
    }
    if (isPushable(session)) return rest
    const reach = session?.state
    if (reach?._tag === "Away" || reach?._tag === "Starting") {
      const graceEnds = reach.since + Duration.toMillis(START_GRACE)
      if (graceEnds > now) return Duration.millis(graceEnds - now)
    }
    if (session && reach?._tag === "BackingOff") {
      if (reach.retryAt <= now)
        return yield* Effect.as(sessions.signal(session, ReachEvent.RetryDue()), "again" as const)
      yield* tellHeld(route)
      return wakeAt(reach.retryAt)
    }
    if (session || !autoStart.expectsSession(route)) yield* tellHeld(route)
    else if ((yield* inbox.ready(route, 1, [])).length > 0) yield* hooks.emit("sessionWanted", { route })
    return rest
  })

  const workers = yield* makeWorkers("Route", step, sessions.logContext)

  yield* hooks.on("routeChanged", ({ route }) => {
    const isStale = ({ session, port }: Attempt): boolean =>
      sessions.holder(route) !== session || session.port !== port
    const { flight, gathering, checksAt = Infinity } = stateOf(route)
    if ("push" in flight && isStale(flight.push)) Deferred.unsafeDone(flight.push.abandoned, Effect.void)
    endAttempts(route, isStale)
    return gathering && checksAt <= gathering.until ? Effect.void : workers.wake(route)
  })

  /** Changes a route's state when the effect runs, and wakes its fiber. */
  const update = (route: RouteId, change: (state: RouteState) => unknown): Effect.Effect<void> =>
    Effect.suspend(() => (change(stateOf(route)), workers.wake(route)))

  return {
    /**
     * Reserves the oldest rows until their receipt, or for 60 s. `batch` is undefined when nothing was reserved, and
     * `onTheirWay` counts the rows of a push or an earlier fetch.
     */
    fetch: Effect.fnUntraced(function* (session: SessionState, route: RouteId, limit: number) {
      const lapsesAt = (yield* Clock.currentTimeMillis) + Duration.toMillis(FETCH_RESERVATION)
      const attempt = { token: randomId(), session, port: session.port, lapsesAt }
      const batch: Batch | undefined = yield* pick(route, Math.min(limit, MAX_BATCH), attempt)
      const remaining = yield* inbox.countQueued(route, inFlightTokens(route))
      const onTheirWay = (yield* inbox.countQueued(route)) - remaining - (batch?.items.length ?? 0)
      yield* workers.wake(route)
      return { batch, remaining, onTheirWay }
    }, transaction),
    /** The rows that `fetch` would return, without reserving them. */
    peek: (session: SessionState, route: RouteId, limit: number) =>
      Effect.map(inbox.ready(route, Math.min(limit, MAX_BATCH), inFlightTokens(route)), (rows) =>
        fitting(rows.filter((row) => mayRead(session, row))),
      ),
    /** Ends an attempt, whether or not its rows were retired. */
    finish: (route: RouteId, token: string) =>
      afterCommit(update(route, () => endAttempts(route, (attempt) => attempt.token === token))),
    /**
     * The transaction has stored all of its messages. Unless more are expected, this offers them in the same
     * commit, so that only one sync stands between a message and its push.
     */
    arrived: Effect.fnUntraced(function* (route: RouteId, added: number, expectMoreMs: number) {
      const state = stateOf(route)
      const now = yield* Clock.currentTimeMillis
      const { began = now, amount = 0 } = state.gathering ?? {}
      const cap = began + Math.max(expectMoreMs, Duration.toMillis(MAX_GATHERING))
      const until = amount + added >= MAX_BATCH ? now : Math.min(now + expectMoreMs, cap)
      const session = sessions.holder(route)
      const failedAt = session?.state._tag === "BackingOff" ? session.state.failedAt : Infinity
      // A new message brings the retry forward.
      if (session && now - failedAt >= Duration.toMillis(FIRST_RETRY))
        yield* sessions.signal(session, ReachEvent.RetryDue())
      if (until > now) return void (state.gathering = { began, until, amount: amount + added })
      state.gathering = state.checksAt = undefined
      if (state.flight._tag === "Offering") state.flight = IDLE
      if (!takesPush(session, now)) return
      const push = newPush(session)
      const batch = yield* pick(route, MAX_BATCH, push, "Offering")
      if (!batch) return
      const committed = update(route, ({ flight }) => {
        if (pushOf(flight) === push) state.flight = { _tag: "Offered", push, batch }
      })
      yield* (yield* Transaction).afterCommit(committed)
    }),
    /** That transaction failed. */
    withdraw: Effect.gen(function* () {
      for (const [route, { flight }] of states)
        if (flight._tag === "Offering") yield* update(route, (state) => (state.flight = IDLE))
    }),
    inFlightTokens,
    isFetch: (route: RouteId, token: string) =>
      fetchesOf(stateOf(route).flight).some((it) => it.token === token),
    /** Keeps the route's messages back until `resume`. A push that is in flight goes on. */
    pause: (route: RouteId): void => void (stateOf(route).isPaused = true),
    isPaused: (route: RouteId) => stateOf(route).isPaused === true,
    resume: (route: RouteId) => update(route, (state) => (state.isPaused = false)),
    /** Delivers what the last run left queued. */
    recover: workers.wakeAll(inbox.routesWith("queued")),
    idle: workers.idle,
  }
})

export class Delivery extends Context.Tag("c3/core/Delivery")<
  Delivery,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Delivery, make)
}
