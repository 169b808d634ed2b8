import { unlessAlarmed } from "@c3/util/Alarm"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Clock, Context, Deferred, Duration, Effect, Either, FiberId, Layer } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Outbox } from "../outbound/Outbox.ts"
import { say } from "../ports/Content.ts"
import { quotable } from "../ports/Message.ts"
import type { Batch, Session } from "../ports/Session.ts"
import { isPushable, limitAt, type SessionState } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { routeChoice } from "../routes/RouteSettings.ts"
import { Config } from "../runtime/Config.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Lifecycle } from "../runtime/Lifecycle.ts"
import { makeWorkers, type Next } from "../runtime/Workers.ts"
import { AutoStart } from "../sessions/AutoStart.ts"
import { FIRST_RETRY, ReachEvent } from "../sessions/ReachState.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { limitText } from "../sessions/TurnText.ts"
import { Store } from "../store/Store.ts"
import { Transaction } from "../store/Transaction.ts"
import { frameEnd, frameMessages } from "./Framing.ts"
import { Inbox, type Row } from "./Inbox.ts"
import { QueueLimits } from "./QueueLimits.ts"

export const MAX_BATCH = 50
/** Hosts replace a much larger tool result with a file path, which loses the receipt. */
const MAX_BATCH_CHARACTERS = 40_000
export const FETCH_RESERVATION = Duration.seconds(60)
/** How long the Held notice waits for a session that is starting or reconnecting. */
export const START_GRACE = Duration.seconds(10)
/** Messages that come this soon after the notice of a usage limit get no Held notice on top. */
const LIMIT_NOTICE_LASTS = Duration.minutes(10)
const MAX_GATHERING = Duration.seconds(10)

/** Which Held notice the route has had for its present backlog. */
export const HELD_NOTICE = routeChoice("held", ["told", "degraded"], undefined)

interface Attempt {
  readonly token: string
  readonly session: SessionState
  readonly port: Session | undefined
  /** A fetch lapses then. A push lasts as long as its driver says. */
  readonly lapsesAt?: number
  readonly abandoned?: Deferred.Deferred<void>
}

interface Push extends Attempt {
  readonly port: Session
  readonly abandoned: Deferred.Deferred<void>
}

interface Offer {
  readonly attempt: Push
  readonly batch: Batch
  committed: boolean
}

/** Messages that wait for more to come. */
interface Gathering {
  readonly began: number
  readonly until: number
  readonly amount: number
  /** When the route's fiber will look again by itself. */
  looksAt: number
}

export interface Fetched {
  /** Undefined when nothing was reserved. */
  readonly batch: Batch | undefined
  readonly remaining: number
  /** Rows that a push or an earlier fetch has in hand. */
  readonly onTheirWay: number
}

/** Moves each route's inbox to its holder, one batch at a time, or says that it is held. */
export class Delivery extends Context.Tag("c3/core/Delivery")<
  Delivery,
  {
    /** Reserves the oldest rows until their receipt, or for 60 s. */
    readonly fetch: (session: SessionState, route: number, limit: number) => Effect.Effect<Fetched>
    /** The rows that `fetch` would give, without reserving them. */
    readonly peek: (session: SessionState, route: number, limit: number) => Effect.Effect<ReadonlyArray<Row>>
    /** Ends an attempt, whether or not its rows were retired. */
    readonly finish: (route: number, token: string) => Effect.Effect<void>
    /**
     * The transaction has stored all of its messages. Unless more are expected, this offers them in the same
     * commit, so that only one sync stands between a message and its push.
     */
    readonly arrived: (
      route: number,
      amount: number,
      expectMoreMs: number,
    ) => Effect.Effect<void, never, Transaction>
    /** That transaction failed. */
    readonly withdraw: Effect.Effect<void>
    /** The tokens of the route's live attempts. */
    readonly inFlightTokens: (route: number) => ReadonlyArray<string>
    readonly isFetch: (route: number, token: string) => boolean
    /** Keeps the route's messages back until `resume`. A push that is under way goes on. */
    readonly pause: (route: number) => void
    readonly isPaused: (route: number) => boolean
    readonly resume: (route: number) => Effect.Effect<void>
    /** Delivers what the last run left queued. */
    readonly recover: Effect.Effect<void>
    readonly idle: Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.scoped(
    Delivery,
    Effect.suspend(() => makeDelivery()),
  )
}

const fitting = (rows: ReadonlyArray<Row>): ReadonlyArray<Row> => {
  let size = 0
  return rows.filter(({ message }, index) => {
    size += message.text.length + (message.replyTo?.text.length ?? 0) + 200
    return index === 0 || size <= MAX_BATCH_CHARACTERS
  })
}

const backlogSubject = (route: number): string => `backlog ${route}`

/** A member's text never reaches a session that runs tools without asking. */
export const mayRead = (session: SessionState, { message }: Row): boolean =>
  message.sender.role !== "member" || !session.autoApproves

const makeDelivery = Effect.fnUntraced(function* () {
  const { transaction, afterCommit, inMemory } = yield* Store
  const lifecycle = yield* Lifecycle
  const channels = yield* Channels
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const limits = yield* QueueLimits
  const routes = yield* Routes
  const sessions = yield* Sessions
  const hooks = yield* Hooks
  const autoStart = yield* AutoStart
  const config = yield* Config
  const paused = new Set<number>()
  const attempts = new Map<number, ReadonlyArray<Attempt>>()
  const gathering = new Map<number, Gathering>()
  /** Batches that intake has offered, for the route's fiber to push. */
  const offers = new Map<number, Offer>()

  const attemptsOn = (route: number): ReadonlyArray<Attempt> => attempts.get(route) ?? []
  const inFlightTokens = (route: number): ReadonlyArray<string> => attemptsOn(route).map(({ token }) => token)
  const keepAttempts = (route: number, keep: (attempt: Attempt) => boolean): void => {
    const kept = attemptsOn(route).filter(keep)
    if (kept.length > 0) attempts.set(route, kept)
    else attempts.delete(route)
  }

  /** One transaction picks and marks the rows, so that no row is ever in two attempts. */
  const begin = Effect.fnUntraced(function* (route: number, limit: number, attempt: Attempt) {
    const { session, token } = attempt
    // Only a fetch may overtake, and only another fetch: anything else could change the order.
    const blocked = attemptsOn(route).some((other) => other.abandoned ?? attempt.abandoned)
    if (blocked || sessions.holder(route) !== session) return undefined
    let ready = yield* inbox.ready(route, limit, inFlightTokens(route))
    while (ready.some((row) => !mayRead(session, row))) {
      yield* limits.setAside(
        route,
        ready.filter((row) => !mayRead(session, row)),
        "only operators may write to a session that runs tools without asking",
      )
      ready = yield* inbox.ready(route, limit, inFlightTokens(route))
    }
    const rows = fitting(ready.slice(0, attempt.abandoned && attempt.port?.batchSize?.(ready)))
    if (rows.length === 0) return undefined
    yield* inbox.offer(rows, token, session.info.id)
    attempts.set(route, [...attemptsOn(route), attempt])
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
    !paused.has(session.route as number) &&
    lifecycle.phase() === "running"
  const newPush = (session: SessionState & { port: Session }): Push => ({
    token: randomId(),
    session,
    port: session.port,
    abandoned: Deferred.unsafeMake(FiberId.none),
  })

  const dropOffer = (route: number): void => {
    keepAttempts(route, (attempt) => attempt !== offers.get(route)?.attempt)
    offers.delete(route)
  }

  /** False when there was nothing to push. */
  const push = Effect.fnUntraced(
    function* (route: number, attempt: Push, offered?: Batch) {
      const { session, port } = attempt
      const live = (): boolean => attemptsOn(route).includes(attempt)
      const batch = offered ?? (yield* begin(route, MAX_BATCH, attempt))
      if (!batch || !live()) return batch !== undefined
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
      if (live()) {
        const reason = Either.isLeft(result) ? result.left.message : "it gave no receipt"
        yield* sessions.signal(session, ReachEvent.PushFailed({ reason }))
        yield* Effect.logWarning(`Delivery to ${routes.get(route).name} failed: ${reason}`)
      }
      return true
    },
    (pushing, route, attempt) =>
      Effect.ensuring(
        pushing,
        Effect.sync(() => keepAttempts(route, (other) => other !== attempt)),
      ),
  )

  /** Once per backlog episode, which ends when the queue is empty. */
  const tellHeld = Effect.fnUntraced(function* (route: number, why?: string) {
    const told = inMemory ? "degraded" : "told"
    if ([told, "degraded"].includes(routes.setting(route, HELD_NOTICE) ?? "")) return
    const waiting = yield* inbox.ready(route, MAX_BATCH, inFlightTokens(route))
    // A reaction or a vote expects no answer, so it is not worth a notice.
    if (waiting.every(({ message }) => message.event && message.event.kind !== "tap")) return
    const total = yield* inbox.countQueued(route, inFlightTokens(route))
    const shows = { subject: backlogSubject(route), version: "1" }
    const buttons = (sessions.holder(route) ? [] : autoStart.buttons(route)).map((it) => ({
      ...it,
      shows,
    }))
    const notice = say(
      (inMemory ? channels.of(routes.get(route)).heldUpstream : undefined) ??
        why ??
        `📨 Held — nothing lost. ${count(total, "message")} queued. Send /status to check.`,
    )
    yield* outbox.post(route, buttons.length > 0 ? { ...notice, buttons: [buttons] } : notice, {
      priority: "notice",
      replyTo: waiting.map(({ message }) => quotable(message)).find((id) => id !== undefined),
    })
    yield* routes.setSetting(route, HELD_NOTICE, told)
  }, transaction)

  const endBacklog = (route: number): Effect.Effect<void> =>
    transaction(
      Effect.zipRight(
        outbox.retireButtons(backlogSubject(route)),
        routes.setSetting(route, HELD_NOTICE, undefined),
      ),
    )

  const step = Effect.fnUntraced(function* (route: number): Effect.fn.Return<Next> {
    const offer = offers.get(route)
    if (offer && !offer.committed) return "idle"
    if (offer && offers.delete(route))
      return yield* Effect.as(push(route, offer.attempt, offer.batch), "again" as const)
    const now = yield* Clock.currentTimeMillis
    keepAttempts(route, ({ lapsesAt = Infinity }) => lapsesAt > now)
    const gathered = gathering.get(route)
    if (gathered && gathered.until > now) return Duration.millis((gathered.looksAt = gathered.until) - now)
    gathering.delete(route)
    if (
      routes.setting(route, HELD_NOTICE) !== undefined &&
      (yield* inbox.list(route, "queued", 1)).length === 0
    )
      yield* endBacklog(route)

    if (lifecycle.phase() !== "running") return "idle"
    const session = sessions.holder(route)
    const reserved = attemptsOn(route)[0]?.lapsesAt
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
    const state = session?.state
    if (state?._tag === "Away" || state?._tag === "Starting") {
      const graceEnds = state.since + Duration.toMillis(START_GRACE)
      if (graceEnds > now) return Duration.millis(graceEnds - now)
    }
    if (session && state?._tag === "BackingOff") {
      if (state.retryAt <= now)
        return yield* Effect.as(sessions.signal(session, ReachEvent.RetryDue()), "again" as const)
      yield* tellHeld(route)
      return wakeAt(state.retryAt)
    }
    if (session || !autoStart.expectsSession(route)) yield* tellHeld(route)
    else if ((yield* inbox.ready(route, 1, [])).length > 0) yield* hooks.emit("sessionWanted", { route })
    return rest
  })

  const workers = yield* makeWorkers("Route", step)

  yield* hooks.on("routeChanged", ({ route }) =>
    Effect.suspend(() => {
      keepAttempts(route, ({ session, port, abandoned }) => {
        const valid = sessions.holder(route) === session && session.port === port
        if (!valid && abandoned) Deferred.unsafeDone(abandoned, Effect.void)
        return valid
      })
      const gathered = gathering.get(route)
      return gathered && gathered.looksAt <= gathered.until ? Effect.void : workers.wake(route)
    }),
  )

  return Delivery.of({
    fetch: Effect.fnUntraced(function* (session, route, limit) {
      const lapsesAt = (yield* Clock.currentTimeMillis) + Duration.toMillis(FETCH_RESERVATION)
      const attempt = { token: randomId(), session, port: session.port, lapsesAt }
      const batch = yield* begin(route, Math.min(limit, MAX_BATCH), attempt)
      const remaining = yield* inbox.countQueued(route, inFlightTokens(route))
      const onTheirWay = (yield* inbox.countQueued(route)) - remaining - (batch?.items.length ?? 0)
      yield* workers.wake(route)
      return { batch, remaining, onTheirWay }
    }, transaction),
    peek: (session, route, limit) =>
      Effect.map(inbox.ready(route, Math.min(limit, MAX_BATCH), inFlightTokens(route)), (rows) =>
        fitting(rows.filter((row) => mayRead(session, row))),
      ),
    finish: (route, token) =>
      afterCommit(
        Effect.suspend(() => {
          keepAttempts(route, (attempt) => attempt.token !== token)
          return workers.wake(route)
        }),
      ),
    arrived: Effect.fnUntraced(function* (route, added, expectMoreMs) {
      const now = yield* Clock.currentTimeMillis
      const { began = now, amount = 0, looksAt = Infinity } = gathering.get(route) ?? {}
      const cap = began + Math.max(expectMoreMs, Duration.toMillis(MAX_GATHERING))
      const until = amount + added >= MAX_BATCH ? now : Math.min(now + expectMoreMs, cap)
      const session = sessions.holder(route)
      // A new message brings the next try forward.
      if (
        session?.state._tag === "BackingOff" &&
        now - session.state.failedAt >= Duration.toMillis(FIRST_RETRY)
      )
        yield* sessions.signal(session, ReachEvent.RetryDue())
      if (until > now) return void gathering.set(route, { began, until, looksAt, amount: amount + added })
      gathering.delete(route)
      if (offers.get(route)?.committed === false) dropOffer(route)
      if (!takesPush(session, now)) return
      const attempt = newPush(session)
      const batch = yield* begin(route, MAX_BATCH, attempt)
      if (!batch) return
      const offer = { attempt, batch, committed: false }
      offers.set(route, offer)
      yield* (yield* Transaction).afterCommit(
        Effect.suspend(() => ((offer.committed = true), workers.wake(route))),
      )
    }),
    withdraw: Effect.suspend(() => {
      const routesWithOffers = [...offers].filter(([, { committed }]) => !committed).map(([route]) => route)
      routesWithOffers.forEach(dropOffer)
      return Effect.forEach(routesWithOffers, workers.wake, { discard: true })
    }),
    inFlightTokens,
    isFetch: (route, token) => attemptsOn(route).some((it) => it.token === token && !it.abandoned),
    pause: (route) => void paused.add(route),
    isPaused: (route) => paused.has(route),
    resume: (route) => Effect.suspend(() => (paused.delete(route), workers.wake(route))),
    recover: Effect.flatMap(inbox.routesWithQueue, Effect.forEach(workers.wake, { discard: true })),
    idle: workers.idle,
  })
})
