// The prompts table. Its JSON is stored, so new fields must be optional.
import { Clock, Duration, Effect, Schema } from "effect"
import { OutboxId } from "../ports/Content.ts"
import { Closure, PromptRequest, Verdict } from "../ports/Prompt.ts"
import { RouteId } from "../ports/Route.ts"
import { TurnId } from "../ports/SessionState.ts"
import type { AnyRow } from "../ports/Tables.ts"
import {
  ago,
  hasRows,
  JsonColumn,
  LenientColumn,
  OptionalColumn,
  rowsOf,
  textsOf,
  toJson,
} from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

const KEEP_CLOSED = Duration.days(7)

/** A half-answered question card. */
const Draft = Schema.Struct({
  answers: Schema.Array(Schema.Array(Schema.String)),
  /** Indexes of the ticked options of the current question. */
  ticked: Schema.Array(Schema.Number),
})
export type Draft = typeof Draft.Type

/** Times are milliseconds since the epoch. */
const Options = Schema.Struct({
  postAt: Schema.Number,
  expiresAt: Schema.optional(Schema.Number),
  forMembers: Schema.optional(Schema.Boolean),
  outlivesTurn: Schema.optional(Schema.Boolean),
  /** The turn that "Allow this turn" would cover. Only a routine call has it. */
  turn: Schema.optional(TurnId),
  /** Work that is not the topic's own conversation, such as a task, and the folder that it runs in. */
  about: Schema.optional(Schema.Struct({ subject: Schema.String, folder: Schema.String })),
})

const PromptRow = Schema.Struct({
  id: Schema.String,
  owner: Schema.String,
  key: Schema.String,
  route: RouteId,
  request: JsonColumn(PromptRequest),
  options: JsonColumn(Options),
  state: Schema.Literal("open", "decided", "handing", "closed"),
  /** It is null until the first tap. */
  draft: LenientColumn(JsonColumn(Draft), { answers: [], ticked: [] }),
  verdict: OptionalColumn(JsonColumn(Verdict)),
  decidedBy: Schema.propertySignature(OptionalColumn(Schema.String)).pipe(Schema.fromKey("decided_by")),
  /** With a verdict, it means that the verdict came too late. */
  closure: OptionalColumn(Closure),
  /** The outbox row of its card, once that is posted. */
  card: OptionalColumn(OutboxId),
})
export type PromptRow = typeof PromptRow.Type
const rows = rowsOf("prompts", PromptRow)

/** A row that does not decode is cancelled and gives up its key, so that the same call can ask again. */
export const promptRepo = (sql: Sql, onCancelled: (id: string) => Effect.Effect<void>) => {
  const cancel = Effect.fnUntraced(function* ({ id = null }: AnyRow) {
    yield* sql`
      update prompts set state = 'closed', closure = 'cancelled', key = id,
        closed_at = coalesce(closed_at, ${yield* Clock.currentTimeMillis})
      where id = ${id}`
    yield* onCancelled(String(id))
  })
  const all = (query: Effect.Effect<ReadonlyArray<unknown>>) => rows.all(query, cancel)
  const first = (query: Effect.Effect<ReadonlyArray<unknown>>) => Effect.map(all(query), (found) => found[0])

  return {
    find: (id: string) => first(sql`select * from prompts where id = ${id}`),
    findByKey: (owner: string, key: string) =>
      first(sql`select * from prompts where owner = ${owner} and key = ${key}`),
    findByCard: (card: OutboxId) => first(sql`select * from prompts where card = ${card}`),
    waiting: all(sql`select * from prompts where state <> 'closed' and verdict is null`),
    unclosed: all(sql`select * from prompts where state <> 'closed'`),
    unclosedOf: (owner: string) =>
      all(sql`select * from prompts indexed by prompts_waiting where owner = ${owner} and state <> 'closed'`),
    handedTo: (owner: string) =>
      all(sql`select * from prompts where owner = ${owner} and state = 'closed' and closure is null`),
    /** Whether an operator has tapped "Allow this turn" in this turn, and not too late. */
    isTurnAllowed: (owner: string, turn: TurnId) =>
      hasRows(sql`
        select 1 from prompts where owner = ${owner} and closure is null and json_valid(options) and json_valid(verdict)
          and options ->> 'turn' = ${turn} and verdict ->> 'forTurn' limit 1`),
    withoutClosure: (kind: PromptRequest["kind"]) =>
      all(
        sql`select * from prompts where closure is null and json_valid(request) and request ->> 'kind' = ${kind}`,
      ),
    add: (row: Pick<PromptRow, "id" | "owner" | "key" | "route" | "request" | "options">, now: number) => sql`
      insert into prompts (id, owner, key, route, request, options, state, opened_at)
      values (${row.id}, ${row.owner}, ${row.key}, ${row.route}, ${toJson(row.request)}, ${toJson(row.options)}, 'open', ${now})`,
    save: Effect.fnUntraced(function* ({ id, state, draft, verdict, decidedBy, closure, card }: PromptRow) {
      yield* sql`
        update prompts set state = ${state}, draft = ${toJson(draft)}, verdict = ${toJson(verdict)},
          decided_by = ${decidedBy ?? null}, closure = ${closure ?? null}, card = ${card ?? null},
          closed_at = ${state === "closed" ? yield* Clock.currentTimeMillis : null}
        where id = ${id}`
    }),
    /** Returns the ids of the owner's prompts whose cards were waiting for their time. */
    bringForward: (owner: string) =>
      textsOf(sql`
        update prompts set options = json_set(options, '$.postAt', 0)
        where owner = ${owner} and state = 'open' and card is null and json_valid(options) returning id as text`),
    freeKey: (id: string) => sql`update prompts set key = id where id = ${id}`,
    /** Returns the ids of the unclosed prompts whose cards the outbox no longer has. */
    forgetLostCards: textsOf(sql`
      update prompts set card = null where state <> 'closed' and card not in (select id from outbox) returning id as text`),
    deleteOld: Effect.flatMap(
      ago(KEEP_CLOSED),
      (cutoff) => sql`delete from prompts where closed_at < ${cutoff}`,
    ),
  }
}
