// The sessions that core knows. This module alone changes them; everyone else reads.
import { Clock, Context, Effect, Layer } from "effect"
import type { RouteId } from "../ports/Route.ts"
import type { Session, SessionInfo } from "../ports/Session.ts"
import {
  type Durable,
  ReachState,
  type SessionState,
  type Snapshot,
  type Transient,
  type Turn,
} from "../ports/SessionState.ts"
import type { LogContext } from "../runtime/Workers.ts"
import { Store } from "../store/Store.ts"
import { nextReach, ReachEvent } from "./ReachState.ts"
import { NOTHING_CARRIED, sessionRepo } from "./SessionRepo.ts"
import { TurnRepo } from "./TurnRepo.ts"

const derived = ({ state, running, info }: Snapshot): Omit<SessionState, keyof Snapshot> => ({
  port: state._tag === "Away" ? undefined : state.port,
  working:
    running !== undefined && (running.origin !== null || (info.reportsAnswers && running.askers.length > 0)),
})

/** The one place where a session changes. */
const update = (session: SessionState, change: Partial<Snapshot>): void => {
  Object.assign(session, change)
  Object.assign(session, derived(session))
}

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const repo = sessionRepo(sql)
  const records = yield* TurnRepo
  const byId = new Map<string, SessionState>()
  const byRoute = new Map<RouteId, SessionState>()

  const remember = (info: SessionInfo, stored: Durable, since: number, running?: Turn): SessionState => {
    const snapshot: Snapshot = {
      ...stored,
      info,
      state: ReachState.Away({ since, untilExit: false }),
      confirmed: undefined,
      autoApproves: true,
      running,
      acted: running !== undefined,
      retrying: undefined,
      facts: {},
      waitingSince: undefined,
    }
    const session = { ...snapshot, ...derived(snapshot) }
    byId.set(info.id, session)
    if (stored.route !== null) byRoute.set(stored.route, session)
    return session
  }
  const dropClaim = (session: SessionState): void => {
    if (session.route !== null && byRoute.get(session.route) === session) byRoute.delete(session.route)
  }

  const started = yield* Clock.currentTimeMillis
  for (const { info, ...stored } of yield* repo.all) {
    // A desk turn may have ended unseen meanwhile, so it counts as running only once the host says so again.
    const running = (yield* records.open(info.id)).findLast(({ askers }) => askers.length > 0)
    remember(info, stored, started, running)
  }

  const signal = (session: SessionState, event: ReachEvent): Effect.Effect<void> =>
    Effect.map(Clock.currentTimeMillis, (now) =>
      update(session, { state: nextReach(session.state, event, now) }),
    )

  const save = Effect.fnUntraced(function* (session: SessionState, change: Partial<Durable>) {
    const { id } = session.info
    yield* repo.update(id, change)
    yield* afterCommit(
      Effect.sync(() => {
        dropClaim(session)
        update(session, change)
        if (session.route !== null && byId.get(id) === session) byRoute.set(session.route, session)
      }),
    )
  })

  return {
    get: (id: string) => byId.get(id),
    all: (): ReadonlyArray<SessionState> => [...byId.values()],
    holder: (route: RouteId) => byRoute.get(route),
    /** For the log lines of work on this route. */
    logContext: (route: RouteId): LogContext => ({ route, session: byRoute.get(route)?.info.id }),
    isOpenInTerminal: (conversation: string | undefined) =>
      [...byId.values()].some((it) => !it.info.managed && it.conversation === conversation),
    /** A known session keeps its claim and its turn. */
    register: Effect.fnUntraced(function* (info: SessionInfo, port: Session) {
      yield* repo.add(info)
      const fresh = { conversation: null, route: null, turn: NOTHING_CARRIED }
      const session = byId.get(info.id) ?? remember(info, fresh, yield* Clock.currentTimeMillis)
      update(session, { info })
      yield* signal(session, ReachEvent.Connected({ port }))
      return session
    }),
    /** Applies the event to its `ReachState`, at once. */
    signal,
    /** Takes effect once the caller's transaction commits. */
    note: (session: SessionState, change: Partial<Transient>) =>
      afterCommit(Effect.sync(() => update(session, change))),
    /** The same, and stored. Only `Claims` changes `route`. */
    save,
    /** The turn has read a member's words with no receipt, as in the answer to a question. */
    noteMember: (session: SessionState) =>
      transaction(Effect.suspend(() => save(session, { turn: { ...session.turn, heardMember: true } }))),
    forget: Effect.fnUntraced(function* (session: SessionState) {
      yield* repo.remove(session.info.id)
      yield* afterCommit(
        Effect.suspend(() => {
          dropClaim(session)
          byId.delete(session.info.id)
          return signal(session, ReachEvent.Disconnected({ untilExit: false }))
        }),
      )
    }),
  }
})

export class Sessions extends Context.Tag("c3/core/Sessions")<
  Sessions,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Sessions, make)
}
