// The sessions that core knows. This module alone changes them; everyone else reads.
import { Clock, Context, Effect, Layer } from "effect"
import type { Session, SessionInfo } from "../ports/Session.ts"
import { Store } from "../store/Store.ts"
import { nextReach, ReachEvent, ReachState } from "./ReachState.ts"
import { type Turn, TurnRecords } from "./TurnRecords.ts"

/** What a session's turns leave for later ones. Stored as JSON, so new fields must be optional. */
export interface Carryover {
  /** Routes whose turns left background work running. */
  readonly followUp: ReadonlyArray<number>
  /** The host's id for the last turn that ended. A driver catches up from there. */
  readonly lastId: string | null
  /** The most `hops` among what the last chat turn took in. */
  readonly hops?: number
  /** Whether it took in the words of someone who is not an operator. */
  readonly heardMember?: boolean
  /** A usage limit holds messages back. `isKnown` says that the host gave the time. */
  readonly limit?: UsageLimit | undefined
}

export interface UsageLimit {
  readonly until: number
  readonly isKnown: boolean
  /** When the route was told. */
  readonly toldAt?: number
}

/** What is not worth storing. */
interface Passing {
  /** The last receipt. */
  readonly confirmed: { readonly transport: string; readonly at: number } | undefined
  /** It runs tools without asking anyone. */
  readonly unchecked: boolean
  /** The turn that is running, from its record. */
  readonly running: Turn | undefined
  /** The running turn has called a tool. */
  readonly acted: boolean
  /** Why the host is retrying a request to its model. */
  readonly retrying: string | undefined
}

interface Stored {
  readonly conversation: string | null
  readonly route: number | null
  readonly turn: Carryover
}

interface Snapshot extends Passing, Stored {
  readonly info: SessionInfo
  readonly state: ReachState
}

/** A read-only view of a session. It is the same object until the session ends, and each field is immutable. */
export interface SessionState extends Snapshot {
  /** Undefined while it is away. */
  readonly port: Session | undefined
  /** The host has reported a turn's start, or has taken in a message whose answer it will report. */
  readonly working: boolean
}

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
    /** A known session keeps its claim and its turn. */
    readonly register: (info: SessionInfo, port: Session) => Effect.Effect<SessionState>
    /** Moves its reach on, at once. */
    readonly signal: (session: SessionState, event: ReachEvent) => Effect.Effect<void>
    /** Takes effect once the caller's transaction commits. */
    readonly note: (session: SessionState, change: Partial<Passing>) => Effect.Effect<void>
    /** The same, and stored. Only `Claims` changes `route`. */
    readonly save: (session: SessionState, change: Partial<Stored>) => Effect.Effect<void>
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

  const remember = (info: SessionInfo, stored: Stored, since: number, running?: Turn): SessionState => {
    const snapshot: Snapshot = {
      ...stored,
      info,
      state: ReachState.Away({ since, untilExit: false }),
      confirmed: undefined,
      unchecked: true,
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
    Omit<Stored, "turn"> & { id: string; info: string; turn: string | null }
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

  const save = Effect.fnUntraced(function* (session: SessionState, change: Partial<Stored>) {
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

/** Whether pushes reach it, now or after its turn. */
export const isPushable = (session: SessionState | undefined): boolean =>
  session?.state._tag === "Ready" || session?.state._tag === "Busy"

/** The routes that wait for the running turn's answer, the latest last. */
export const askingRoutes = ({ running }: SessionState): ReadonlyArray<number> =>
  running?.askers.map(({ route }) => route) ?? []

/** The usage limit that holds its messages back at this time, if any. */
export const limitAt = ({ turn: { limit } }: SessionState, now: number): UsageLimit | undefined =>
  limit && limit.until > now ? limit : undefined
