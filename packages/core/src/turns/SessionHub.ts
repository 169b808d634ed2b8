// Connects sessions to core: routes their events to the right service, and ends those that have gone.
import { isAlive } from "@c3/util/Processes"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import type { Session, SessionEvent, SessionInfo } from "../ports/Session.ts"
import type { Connection, SessionState } from "../ports/SessionState.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { makeWorkers, type Next } from "../runtime/Workers.ts"
import { ReachEvent } from "../sessions/ReachState.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { TurnRepo } from "../sessions/TurnRepo.ts"
import { untilStored, withEachWriteStored } from "../store/StoreFaults.ts"
import { Claims } from "./Claims.ts"
import { makePromptRelay } from "./PromptRelay.ts"
import { Turns } from "./Turns.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** Core has handled this event. A listener's writes wait out a full disk. */
    readonly sessionEvent: { readonly session: SessionState; readonly event: SessionEvent }
    /** A session is about to end. Its driver may still report what the host did unseen, as from a transcript. */
    readonly sessionEnding: { readonly session: SessionState; readonly report: Connection["report"] }
    readonly sessionEnded: { readonly session: SessionState }
  }
}

/** A living process proves little: it may have lost its adapter, or be another with the same pid. */
const AWAY_LIMIT = Duration.seconds(60)
const AWAY_CHECK = Duration.seconds(1)

const make = Effect.gen(function* () {
  const sessions = yield* Sessions
  const claims = yield* Claims
  const turns = yield* Turns
  const records = yield* TurnRepo
  const prompts = yield* Prompts
  const hooks = yield* Hooks
  const relay = yield* makePromptRelay

  const changed = ({ route }: SessionState): Effect.Effect<void> =>
    route === null ? Effect.void : hooks.emit("routeChanged", { route })

  const isLatest = (session: SessionState, hostId: string): Effect.Effect<boolean> =>
    Effect.map(records.findByHostId(session.info.id, hostId), (turn) => !turn?.outcome)

  const handle = Effect.fnUntraced(function* (session: SessionState, event: SessionEvent) {
    const { id } = session.info
    switch (event._tag) {
      case "ReachChanged":
        yield* sessions.signal(session, ReachEvent.Reported({ reach: event.reach }))
        return yield* changed(session)
      case "Identified":
        return yield* claims.identify(session, event.conversation, event.switched ?? false)
      case "ApprovalChanged":
        return yield* sessions.note(session, { autoApproves: event.autoApproves })
      case "FactsChanged":
        return yield* sessions.note(session, { facts: { ...session.facts, ...event.facts } })
      case "Received":
        return yield* turns.received(session, event)
      case "TurnStarted":
        return yield* turns.started(session, event)
      case "ToolStarted":
        return yield* turns.active(session, "tool")
      case "TextStreamed":
        return yield* turns.active(session, "text")
      case "Said":
        yield* turns.said(session, event)
        yield* turns.active(session, "text")
        // The host reported it after the card that it explains, which the person is reading now.
        if ((yield* prompts.waiting).some(({ owner }) => owner === id)) yield* turns.flush(session)
        return
      case "Used":
        return yield* turns.used(session, event)
      case "Retrying":
        return yield* turns.retrying(session, event.reason)
      case "PromptOpened":
        yield* turns.active(session, "tool")
        return yield* relay.opened(session, event)
      case "PromptSettled":
        return yield* relay.settled(session, event.key, event.closure)
      case "WaitingAtDesk":
        yield* turns.flush(session)
        return yield* relay.waitingAtDesk(session, event)
      case "WaitEnded":
        return yield* relay.waitEnded(session)
      case "TurnFinished":
        // The open cards belong to a later turn if this end is reported late, or again.
        if (yield* isLatest(session, event.turnId)) yield* relay.turnEnded(session)
        return yield* turns.finished(session, event)
      // Only observers use these.
      case "DeskUsed":
      case "TypedAtDesk":
      case "EditComing":
      case "FileEdited":
      case "BackgroundProgress":
        return
    }
  })

  const report = (session: SessionState, event: SessionEvent): Effect.Effect<void> =>
    Effect.zipRight(
      untilStored(handle(session, event)),
      withEachWriteStored(hooks.emit("sessionEvent", { session, event })),
    )

  const ending = new WeakSet<SessionState>()
  const end = Effect.fnUntraced(function* (session: SessionState) {
    ending.add(session)
    yield* sessions.signal(session, ReachEvent.Disconnected({ untilExit: false }))
    yield* hooks.emit("sessionEnding", { session, report: (event) => report(session, event) })
    yield* relay.forgetAll(session)
    yield* prompts.settle(session.info.id, () => true, "cancelled")
    yield* turns.cutOff(session)
    yield* claims.drop(session)
    yield* hooks.emit("sessionEnded", { session })
  }, Effect.uninterruptible)

  const locks = new WeakMap<SessionState, Effect.Semaphore>()

  /** A session that came back in the middle of its end would be forgotten while connected. */
  const oneAtATime = <A>(id: string, work: () => Effect.Effect<A>): Effect.Effect<A> =>
    Effect.suspend(() => {
      const session = sessions.get(id)
      if (!session) return work()
      const lock = locks.get(session) ?? Effect.unsafeMakeSemaphore(1)
      locks.set(session, lock)
      return lock.withPermits(1)(Effect.suspend(work))
    })

  const endIfGone = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Next> {
    const session = sessions.get(id)
    if (session?.state._tag !== "Away") return "idle"
    const { since, untilExit } = session.state
    const mayReturn =
      !ending.has(session) &&
      (untilExit || (yield* Clock.currentTimeMillis) - since < Duration.toMillis(AWAY_LIMIT))
    if (mayReturn && isAlive(session.info.pid)) return AWAY_CHECK
    yield* end(session)
    return "idle"
  })
  const check = (id: string): Effect.Effect<Next> => oneAtATime(id, () => endIfGone(id))
  const watchers = yield* makeWorkers("The watch on session", check, (session) => ({ session }))

  return {
    /** Watches the last run's sessions, each of which returns or ends. */
    recover: Effect.suspend(() => Effect.forEach(sessions.all(), ({ info }) => watchers.wake(info.id))),
    /** Ends the absent sessions whose processes are gone, without waiting for the next check. */
    sweep: Effect.suspend(() =>
      Effect.forEach(
        sessions.all().filter(({ port }) => !port),
        ({ info }) => check(info.id),
      ),
    ),
    endIfAway: ({ info: { id } }: SessionState): Effect.Effect<void> =>
      oneAtATime(id, () => {
        const session = sessions.get(id)
        return session?.state._tag === "Away" ? end(session) : Effect.void
      }),
    connect: Effect.fn("SessionHub.connect")(function* (
      info: SessionInfo,
      port: Session,
    ): Effect.fn.Return<Connection> {
      const session = yield* oneAtATime(info.id, () => sessions.register(info, port))
      ending.delete(session)
      yield* relay.forgetAll(session)
      yield* changed(session)
      const whileCurrent = (action: () => Effect.Effect<unknown>): Effect.Effect<void> =>
        Effect.suspend(() => (session.port === port ? Effect.asVoid(action()) : Effect.void))
      const leave = (untilExit: boolean): Effect.Effect<unknown> =>
        Effect.all([
          sessions.signal(session, ReachEvent.Disconnected({ untilExit })),
          changed(session),
          watchers.wake(info.id),
        ])
      // If the store fails in mid-way, the watcher finishes the job.
      const endNow = whileCurrent(() => Effect.onError(end(session), () => leave(false)))
      return {
        session,
        report: (event) => whileCurrent(() => report(session, event)),
        disconnect: whileCurrent(() => leave(false)),
        disconnectUntilExit: whileCurrent(() => leave(true)),
        end: whileCurrent(() => oneAtATime(info.id, () => endNow)),
      }
    }),
  }
})

export class SessionHub extends Context.Tag("c3/core/SessionHub")<
  SessionHub,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(SessionHub, make)
}
