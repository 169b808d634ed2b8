import { afterPendingWork } from "@c3/util/EventLoop"
import { Clock, Context, Duration, Effect, Layer } from "effect"
// The record of each turn: the messages it took in, all that it said, what it used and how it ended.
import { type Message } from "../ports/Message.ts"
import type { SessionInfo } from "../ports/Session.ts"
import { type Asker, type Turn } from "../ports/SessionState.ts"
import { type Usage } from "../ports/Usage.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Store } from "../store/Store.ts"

/** `due` waits to be posted. `private` was said at the desk. */
export type PassageState = "due" | "private" | "posted"

export interface Passage {
  readonly id: number
  /** A `reply` is what the agent posted with the tool of that name. */
  readonly kind: "passage" | "reply"
  readonly key: string | null
  readonly text: string
  readonly state: PassageState
  /** Where a reply went. */
  readonly route: number | null
}

/** An inbox row that the turn took in. */
export interface TakenRow {
  readonly id: number
  readonly route: number
  readonly message: Message
}

/** What the turns of one account used. A sum that no host reported is null. */
export interface Spent {
  readonly account: string
  readonly turns: number
  /** Turns with no cost. */
  readonly unpriced: number
  /** Turns whose figures are an estimate. */
  readonly estimated: number
  readonly inputTokens: number | null
  readonly outputTokens: number | null
  readonly cachedTokens: number | null
  readonly costUsd: number | null
}

/** Whose turn it is. */
interface Speaker {
  readonly info: SessionInfo
  readonly conversation: string | null
  readonly route: number | null
}

const KEEP_WORDS = Duration.days(30)
const KEEP_ENTRIES = 100_000
const KEEP_SPENDING = Duration.days(730)
/** Rows are deleted this many at a time, so that other topics go on meanwhile. */
const DELETE_AT_ONCE = 500

type StoredTurn = Omit<Turn, "askers"> & { readonly askers: string }

const toTurns = (rows: ReadonlyArray<StoredTurn>): ReadonlyArray<Turn> =>
  rows.map((row) => ({ ...row, askers: JSON.parse(row.askers) as ReadonlyArray<Asker> }))

const whole = (amount: number | undefined): number | null =>
  amount === undefined ? null : Math.round(amount)

/** Every method joins the caller's transaction. Only `Turns` writes. */
export class TurnRecords extends Context.Tag("c3/core/TurnRecords")<
  TurnRecords,
  {
    /** A session's turns that have not ended, oldest first. */
    readonly open: (session: string) => Effect.Effect<ReadonlyArray<Turn>>
    readonly get: (id: number) => Effect.Effect<Turn | undefined>
    readonly findByHostId: (session: string, hostId: string) => Effect.Effect<Turn | undefined>
    readonly begin: (
      speaker: Speaker,
      turn: Pick<Turn, "hostId" | "origin" | "askers">,
    ) => Effect.Effect<Turn>
    readonly save: (turn: Turn) => Effect.Effect<void>
    /** `usage` is all that the turn has used so far. A figure that it lacks stays as it was. */
    readonly setUsage: (turn: number, usage: Usage) => Effect.Effect<void>
    readonly addTaken: (turn: number, rows: ReadonlyArray<TakenRow>) => Effect.Effect<void>
    readonly taken: (turn: number) => Effect.Effect<ReadonlyArray<TakenRow>>
    readonly addPassage: (turn: number, passage: Omit<Passage, "id">) => Effect.Effect<void>
    /** In the order they were said. */
    readonly passages: (turn: number) => Effect.Effect<ReadonlyArray<Passage>>
    readonly hasDue: (turn: number) => Effect.Effect<boolean>
    readonly hasKey: (turn: number, key: string) => Effect.Effect<boolean>
    readonly markPosted: (passages: ReadonlyArray<Passage>) => Effect.Effect<void>
    /** By account, the dearest first. It counts running turns too. */
    readonly spentSince: (since: number) => Effect.Effect<ReadonlyArray<Spent>>
  }
>() {
  static readonly layer = Layer.effect(
    TurnRecords,
    Effect.suspend(() => makeTurnRecords()),
  )
}

const makeTurnRecords = Effect.fnUntraced(function* () {
  const { sql } = yield* Store

  const inSteps = (deleteSome: Effect.Effect<ReadonlyArray<unknown>>): Effect.Effect<unknown> =>
    Effect.repeat(Effect.zipLeft(deleteSome, afterPendingWork), { until: (rows) => rows.length === 0 })

  yield* (yield* Hooks).on(
    "housekeeping",
    Effect.fnUntraced(function* () {
      const now = yield* Clock.currentTimeMillis
      const wordsCutoff = now - Duration.toMillis(KEEP_WORDS)
      yield* inSteps(sql`
        delete from turn_entries where id in (
          select entry.id from turn_entries as entry cross join turns on turns.id = turn
          where ended_at < ${wordsCutoff}
            or (ended_at is not null and entry.id <= (select max(id) from turn_entries) - ${KEEP_ENTRIES})
          limit cast(${DELETE_AT_ONCE} as integer))
        returning 1`)
      yield* inSteps(sql`
        delete from turns where id in (
          select id from turns where ended_at < iif(account is null, ${wordsCutoff}, ${now - Duration.toMillis(KEEP_SPENDING)})
          limit cast(${DELETE_AT_ONCE} as integer))
        returning 1`)
    }),
  )

  return TurnRecords.of({
    open: (session) =>
      Effect.map(
        sql<StoredTurn>`
          select id, host_id as hostId, origin, askers, buzzed_at as buzzedAt, outcome, note
          from turns indexed by turns_open where session = ${session} and outcome is null order by id`,
        toTurns,
      ),
    get: (id) =>
      Effect.map(
        sql<StoredTurn>`
          select id, host_id as hostId, origin, askers, buzzed_at as buzzedAt, outcome, note from turns where id = ${id}`,
        (rows) => toTurns(rows)[0],
      ),
    findByHostId: (session, hostId) =>
      Effect.map(
        sql<StoredTurn>`
          select id, host_id as hostId, origin, askers, buzzed_at as buzzedAt, outcome, note
          from turns where session = ${session} and host_id = ${hostId}`,
        (rows) => toTurns(rows)[0],
      ),
    begin: Effect.fnUntraced(function* ({ info, conversation, route }, turn) {
      const [row] = yield* sql<{ id: number }>`
        insert into turns (session, host, conversation, account, route, host_id, origin, askers, started_at)
        values (${info.id}, ${info.host}, ${conversation}, ${info.account ?? null}, ${route ?? info.reportsTo ?? null},
          ${turn.hostId}, ${turn.origin}, ${JSON.stringify(turn.askers)}, ${yield* Clock.currentTimeMillis})
        returning id`
      return { ...turn, id: row?.id as number, buzzedAt: null, outcome: null, note: null }
    }),
    save: Effect.fnUntraced(function* ({ id, hostId, origin, askers, buzzedAt, outcome, note }) {
      const endedAt = outcome === null ? null : yield* Clock.currentTimeMillis
      yield* sql`
        update turns set host_id = ${hostId}, origin = ${origin}, askers = ${JSON.stringify(askers)},
          buzzed_at = ${buzzedAt}, outcome = ${outcome}, note = ${note}, ended_at = coalesce(ended_at, ${endedAt})
        where id = ${id}`
    }),
    setUsage: (turn, { inputTokens, outputTokens, cachedTokens, costUsd, estimated }) =>
      Effect.asVoid(sql`
        update turns set input_tokens = coalesce(${whole(inputTokens)}, input_tokens),
          output_tokens = coalesce(${whole(outputTokens)}, output_tokens),
          cached_tokens = coalesce(${whole(cachedTokens)}, cached_tokens),
          estimated = iif(${costUsd ?? null} is null and cost_usd is not null, estimated, ${estimated ? 1 : 0}),
          cost_usd = coalesce(${costUsd ?? null}, cost_usd)
        where id = ${turn}`),
    addTaken: (turn, rows) =>
      Effect.asVoid(sql`
        insert into turn_entries (turn, kind, text, state) values (${turn}, 'messages', ${JSON.stringify(rows)}, 'posted')`),
    taken: (turn) =>
      Effect.map(
        sql<{
          text: string
        }>`select text from turn_entries where turn = ${turn} and kind = 'messages' order by id`,
        (rows) => rows.flatMap(({ text }) => JSON.parse(text) as ReadonlyArray<TakenRow>),
      ),
    addPassage: (turn, { kind, key, text, state, route }) =>
      Effect.asVoid(sql`
        insert into turn_entries (turn, kind, key, text, state, route)
        values (${turn}, ${kind}, ${key}, ${text}, ${state}, ${route})`),
    passages: (turn) =>
      sql<Passage>`
        select id, kind, key, text, state, route from turn_entries where turn = ${turn} and kind <> 'messages' order by id`,
    hasDue: (turn) =>
      Effect.map(
        sql`select 1 from turn_entries where turn = ${turn} and state = 'due' limit 1`,
        (rows) => rows.length > 0,
      ),
    hasKey: (turn, key) =>
      Effect.map(
        sql`select 1 from turn_entries where turn = ${turn} and key = ${key}`,
        (rows) => rows.length > 0,
      ),
    markPosted: (passages) =>
      Effect.asVoid(sql`
        update turn_entries set state = 'posted'
        where id in (select value from json_each(${JSON.stringify(passages.map(({ id }) => id))}))`),
    spentSince: (since) =>
      sql<Spent>`
        select account, count(*) as turns, count(*) - count(cost_usd) as unpriced, sum(estimated) as estimated,
          sum(input_tokens) as inputTokens, sum(output_tokens) as outputTokens, sum(cached_tokens) as cachedTokens,
          sum(cost_usd) as costUsd
        from turns where account is not null and started_at >= ${since}
          and (outcome = 'answered' or coalesce(input_tokens, output_tokens, cost_usd) is not null)
        group by account order by costUsd desc, account`,
  })
})
