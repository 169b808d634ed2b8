// The record of each turn: the messages it took in, all that it said, what it used and how it ended.
import { afterPendingWork } from "@c3/util/EventLoop"
import { Clock, Context, Duration, Effect, Layer, Schema } from "effect"
import { InboxId, Message } from "../ports/Message.ts"
import { RouteId } from "../ports/Route.ts"
import { type SessionState, Turn, TurnId } from "../ports/SessionState.ts"
import type { Usage } from "../ports/Usage.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { ago, hasRows, idsOf, JsonColumn, LenientColumn, rowsOf, textsOf } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"

const Passage = Schema.Struct({
  id: Schema.Number,
  /** A `reply` is what the agent posted with the tool of that name. */
  kind: Schema.Literal("passage", "reply"),
  key: Schema.NullOr(Schema.String),
  text: Schema.String,
  /** `due` waits to be posted. `private` was said at the desk. */
  state: Schema.Literal("due", "private", "posted"),
  /** Where a reply went. */
  route: Schema.NullOr(RouteId),
})
export type Passage = typeof Passage.Type

/** An inbox row that the turn took in. */
const TakenRow = Schema.Struct({ id: InboxId, route: RouteId, message: Message })
export type TakenRow = typeof TakenRow.Type

/** What the turns of one account used. A sum that no host reported is null. */
const Spent = Schema.Struct({
  account: Schema.String,
  turns: Schema.Number,
  /** Turns with no cost. */
  unpriced: Schema.Number,
  /** Turns whose figures are an estimate. */
  estimated: Schema.Number,
  inputTokens: Schema.NullOr(Schema.Number),
  outputTokens: Schema.NullOr(Schema.Number),
  cachedTokens: Schema.NullOr(Schema.Number),
  costUsd: Schema.NullOr(Schema.Number),
})
type Spent = typeof Spent.Type

const PastRow = Schema.Struct({
  id: TurnId,
  session: Schema.String,
  route: Schema.NullOr(RouteId),
  origin: Turn.fields.origin,
  outcome: Turn.fields.outcome,
  startedAt: Schema.Number,
  endedAt: Schema.NullOr(Schema.Number),
})
export type PastRow = typeof PastRow.Type

const pastRows = rowsOf("turns", PastRow)
const turns = rowsOf(
  "turns",
  Schema.Struct({ ...Turn.fields, askers: LenientColumn(JsonColumn(Turn.fields.askers), []) }),
)
const passages = rowsOf("turn_entries", Passage)
const takenRows = rowsOf("turn_entries", Schema.Struct({ text: JsonColumn(Schema.Array(TakenRow)) }))
const spending = rowsOf("turns", Spent)

const KEEP_WORDS = Duration.days(30)
const KEEP_ENTRIES = 100_000
const KEEP_SPENDING = Duration.days(730)
/** Rows are deleted this many at a time, so that other topics go on meanwhile. */
const DELETE_AT_ONCE = 500
/** No index covers a look at the latest turns, so it goes back only this many. */
const LOOK_BACK = 5000

const whole = (amount: number | undefined): number | null =>
  amount === undefined ? null : Math.round(amount)

const make = Effect.gen(function* () {
  const { sql } = yield* Store

  const inSteps = (deleteSome: Effect.Effect<ReadonlyArray<unknown>>): Effect.Effect<unknown> =>
    Effect.repeat(Effect.zipLeft(deleteSome, afterPendingWork), { until: (rows) => rows.length === 0 })

  yield* (yield* Hooks).on(
    "housekeeping",
    Effect.fnUntraced(function* () {
      const wordsCutoff = yield* ago(KEEP_WORDS)
      yield* inSteps(sql`
        delete from turn_entries where id in (
          select entry.id from turn_entries as entry cross join turns on turns.id = turn
          where ended_at < ${wordsCutoff}
            or (ended_at is not null and entry.id <= (select max(id) from turn_entries) - ${KEEP_ENTRIES})
          limit cast(${DELETE_AT_ONCE} as integer))
        returning 1`)
      yield* inSteps(sql`
        delete from turns where id in (
          select id from turns where ended_at < iif(account is null, ${wordsCutoff}, ${yield* ago(KEEP_SPENDING)})
          limit cast(${DELETE_AT_ONCE} as integer))
        returning 1`)
    }),
  )

  return {
    /** A session's turns that have not ended, oldest first. */
    open: (session: string) =>
      turns.all(sql`
          select id, host_id as hostId, origin, askers, buzzed_at as buzzedAt, outcome, note
          from turns indexed by turns_open where session = ${session} and outcome is null order by id`),
    get: (id: TurnId) =>
      turns.first(sql`
          select id, host_id as hostId, origin, askers, buzzed_at as buzzedAt, outcome, note from turns where id = ${id}`),
    findByHostId: (session: string, hostId: string) =>
      turns.first(sql`
          select id, host_id as hostId, origin, askers, buzzed_at as buzzedAt, outcome, note
          from turns where session = ${session} and host_id = ${hostId}`),
    begin: Effect.fnUntraced(function* (
      { info, conversation, route }: SessionState,
      turn: Pick<Turn, "hostId" | "origin" | "askers">,
    ) {
      const [id] = yield* idsOf(sql`
        insert into turns (session, host, conversation, account, route, host_id, origin, askers, started_at)
        values (${info.id}, ${info.host}, ${conversation}, ${info.account ?? null}, ${route ?? info.reportsTo ?? null},
          ${turn.hostId}, ${turn.origin}, ${JSON.stringify(turn.askers)}, ${yield* Clock.currentTimeMillis})
        returning id`)
      return { ...turn, id, buzzedAt: null, outcome: null, note: null } as Turn
    }),
    save: Effect.fnUntraced(function* ({ id, hostId, origin, askers, buzzedAt, outcome, note }: Turn) {
      const endedAt = outcome === null ? null : yield* Clock.currentTimeMillis
      yield* sql`
        update turns set host_id = ${hostId}, origin = ${origin}, askers = ${JSON.stringify(askers)},
          buzzed_at = ${buzzedAt}, outcome = ${outcome}, note = ${note}, ended_at = coalesce(ended_at, ${endedAt})
        where id = ${id}`
    }),
    /** `usage` is all that the turn has used so far. A figure that it lacks stays as it was. */
    setUsage: (turn: TurnId, { inputTokens, outputTokens, cachedTokens, costUsd, estimated }: Usage) =>
      Effect.asVoid(sql`
        update turns set input_tokens = coalesce(${whole(inputTokens)}, input_tokens),
          output_tokens = coalesce(${whole(outputTokens)}, output_tokens),
          cached_tokens = coalesce(${whole(cachedTokens)}, cached_tokens),
          estimated = iif(${costUsd ?? null} is null and cost_usd is not null, estimated, ${estimated ? 1 : 0}),
          cost_usd = coalesce(${costUsd ?? null}, cost_usd)
        where id = ${turn}`),
    addTaken: (turn: TurnId, rows: ReadonlyArray<TakenRow>) =>
      Effect.asVoid(sql`
        insert into turn_entries (turn, kind, text, state) values (${turn}, 'messages', ${JSON.stringify(rows)}, 'posted')`),
    taken: (turn: TurnId) =>
      Effect.map(
        takenRows.all(
          sql`select text from turn_entries where turn = ${turn} and kind = 'messages' order by id`,
        ),
        (rows) => rows.flatMap(({ text }) => text),
      ),
    addPassage: (turn: TurnId, { kind, key, text, state, route }: Omit<Passage, "id">) =>
      Effect.asVoid(sql`
        insert into turn_entries (turn, kind, key, text, state, route)
        values (${turn}, ${kind}, ${key}, ${text}, ${state}, ${route})`),
    /** In the order they were said. */
    passages: (turn: TurnId) =>
      passages.all(sql`
        select id, kind, key, text, state, route from turn_entries where turn = ${turn} and kind in ('passage', 'reply') order by id`),
    /** Only the first counts, since a driver repeats it after a reconnect. Returns whether this was the first. */
    addTyped: (turn: TurnId, text: string) =>
      hasRows(sql`
        insert into turn_entries (turn, kind, text, state) select ${turn}, 'typed', ${text}, 'private'
        where not exists (select 1 from turn_entries where turn = ${turn} and kind = 'typed') returning 1`),
    /** What was typed at the desk for this turn. */
    typed: (turn: TurnId) =>
      Effect.map(
        textsOf(sql`select text from turn_entries where turn = ${turn} and kind = 'typed'`),
        (texts): string | undefined => texts[0],
      ),
    /** The last turns of a session or of its conversation, newest first. */
    latestOf: ({ info, conversation }: SessionState, most: number) =>
      pastRows.all(sql`
        select id, session, route, origin, outcome, started_at as startedAt, ended_at as endedAt from turns
        where id > (select max(id) from turns) - ${LOOK_BACK}
          and (session = ${info.id} or (host = ${info.host} and conversation = ${conversation}))
        order by id desc limit cast(${most} as integer)`),
    /** The last turns of the route's own conversations, newest first. A task's turns have no asker, so they are left out. */
    latestIn: (route: RouteId, most: number) =>
      pastRows.all(sql`
        select id, session, route, origin, outcome, started_at as startedAt, ended_at as endedAt from turns
        where id > (select max(id) from turns) - ${LOOK_BACK}
          and ((route = ${route} and origin is 'keyboard')
            or (json_valid(askers) and exists (select 1 from json_each(askers) where value ->> 'route' = ${route})))
        order by id desc limit cast(${most} as integer)`),
    /** Each session's last turn, if that ended after this time. The latest is first. */
    lastEnded: (since: number) =>
      pastRows.all(sql`
        select max(id) as id, session, route, origin, outcome, started_at as startedAt, ended_at as endedAt from turns
        where id > (select max(id) from turns) - ${LOOK_BACK}
        group by session having ended_at > ${since} order by ended_at desc`),
    markDue: (due: ReadonlyArray<Passage>) =>
      Effect.asVoid(sql`
        update turn_entries set state = 'due'
        where id in (select value from json_each(${JSON.stringify(due.map(({ id }) => id))}))`),
    hasDue: (turn: TurnId) =>
      hasRows(sql`select 1 from turn_entries where turn = ${turn} and state = 'due' limit 1`),
    hasKey: (turn: TurnId, key: string) =>
      hasRows(sql`select 1 from turn_entries where turn = ${turn} and key = ${key}`),
    markPosted: (posted: ReadonlyArray<Passage>) =>
      Effect.asVoid(sql`
        update turn_entries set state = 'posted'
        where id in (select value from json_each(${JSON.stringify(posted.map(({ id }) => id))}))`),
    /** By account, the most expensive first. It counts running turns too. */
    spentSince: (since: number) =>
      spending.all(sql`
        select account, count(*) as turns, count(*) - count(cost_usd) as unpriced, sum(estimated) as estimated,
          sum(input_tokens) as inputTokens, sum(output_tokens) as outputTokens, sum(cached_tokens) as cachedTokens,
          sum(cost_usd) as costUsd
        from turns where account is not null and started_at >= ${since}
          and (outcome = 'answered' or coalesce(input_tokens, output_tokens, cost_usd) is not null)
        group by account order by costUsd desc, account`),
  }
})

/** Every method joins the caller's transaction. Only `Turns` writes. */
export class TurnRepo extends Context.Tag("c3/core/TurnRepo")<
  TurnRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TurnRepo, make)
}
