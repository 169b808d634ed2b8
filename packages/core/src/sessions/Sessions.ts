import { Clock, Context, Effect, Layer } from "effect"
import type { Session, SessionInfo } from "../ports/Session.ts"
// The sessions that core knows. This module alone changes them; everyone else reads.
import {
  type Carryover,
  type Durable,
  ReachState,
  type SessionState,
  type Snapshot,
  type Transient,
  type Turn,
} from "../ports/SessionState.ts"
import { Store } from "../store/Store.ts"
import { nextReach, ReachEvent } from "./ReachState.ts"
import { TurnRecords } from "./TurnRecords.ts"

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

const NOTHING_CARRIED: Carryover = { followUp: [], lastId: null }

export class Sessions extends Context.Tag("c3/core/Sessions")<
  Sessions,
  {
    readonly get: (id: string) => SessionState | undefined
    readonly all: () => ReadonlyArray<SessionState>
    readonly holder: (route: number) => SessionState | undefined
    readonly isOpenInTerminal: (conversation: string | undefined) => boolean
    /** A known session keeps its claim and its turn. */
    readonly register: (info: SessionInfo, port: Session) => Effect.Effect<SessionState>
    /** Moves its reach on, at once. */
    readonly signal: (session: SessionState, event: ReachEvent) => Effect.Effect<void>
    /** Takes effect once the caller's transaction commits. */
    readonly note: (session: SessionState, change: Partial<Transient>) => Effect.Effect<void>
    /** The same, and stored. Only `Claims` changes `route`. */
    readonly save: (session: SessionState, change: Partial<Durable>) => Effect.Effect<void>
    /** The turn has read a member's words with no receipt, as in the answer to a question. */
    readonly noteMember: (session: SessionState) => Effect.Effect<void>
    readonly forget: (session: SessionState) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.effect(
    Sessions,
    Effect.suspend(() => makeSessions()),
  )
}

const makeSessions = Effect.fnUntraced(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const records = yield* TurnRecords
  const byId = new Map<string, SessionState>()
  const byRoute = new Map<number, SessionState>()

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
  for (const { id, info, conversation, route, turn } of yield* sql<
    Omit<Durable, "turn"> & { id: string; info: string; turn: string | null }
  >`select id, info, conversation, route, turn from sessions`)
    remember(
      JSON.parse(info) as SessionInfo,
      { conversation, route, turn: turn === null ? NOTHING_CARRIED : (JSON.parse(turn) as Carryover) },
      started,
      // A desk turn may have ended unseen meanwhile, so it counts as running only once the host says so again.
      (yield* records.open(id)).findLast(({ askers }) => askers.length > 0),
    )

  const signal: Sessions["Type"]["signal"] = (session, event) =>
    Effect.map(Clock.currentTimeMillis, (now) =>
      update(session, { state: nextReach(session.state, event, now) }),
    )

  const save = Effect.fnUntraced(function* (session: SessionState, change: Partial<Durable>) {
    const { id } = session.info
    if (change.conversation !== undefined)
      yield* sql`update sessions set conversation = ${change.conversation} where id = ${id}`
    if (change.route !== undefined) yield* sql`update sessions set route = ${change.route} where id = ${id}`
    if (change.turn) yield* sql`update sessions set turn = ${JSON.stringify(change.turn)} where id = ${id}`
    yield* afterCommit(
      Effect.sync(() => {
        dropClaim(session)
        update(session, change)
        if (session.route !== null && byId.get(id) === session) byRoute.set(session.route, session)
      }),
    )
  })

  return Sessions.of({
    get: (id) => byId.get(id),
    all: () => [...byId.values()],
    holder: (route) => byRoute.get(route),
    isOpenInTerminal: (conversation) =>
      [...byId.values()].some((it) => !it.info.managed && it.conversation === conversation),
    register: Effect.fnUntraced(function* (info, port) {
      yield* sql`
        insert into sessions (id, info) values (${info.id}, ${JSON.stringify(info)})
        on conflict do update set info = excluded.info`
      const fresh = { conversation: null, route: null, turn: NOTHING_CARRIED }
      const session = byId.get(info.id) ?? remember(info, fresh, yield* Clock.currentTimeMillis)
      update(session, { info })
      yield* signal(session, ReachEvent.Connected({ port }))
      return session
    }),
    signal,
    note: (session, change) => afterCommit(Effect.sync(() => update(session, change))),
    save,
    noteMember: (session) =>
      transaction(Effect.suspend(() => save(session, { turn: { ...session.turn, heardMember: true } }))),
    forget: Effect.fnUntraced(function* (session) {
      yield* sql`delete from sessions where id = ${session.info.id}`
      yield* afterCommit(
        Effect.suspend(() => {
          dropClaim(session)
          byId.delete(session.info.id)
          return signal(session, ReachEvent.Disconnected({ untilExit: false }))
        }),
      )
    }),
  })
})
