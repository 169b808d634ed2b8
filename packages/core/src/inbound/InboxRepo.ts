// The inbox table: each route's queue, oldest first. Every change joins the caller's transaction and wakes the route.
import { Clock, Context, Duration, Effect, Layer, Option, Schema } from "effect"
import { InboxId, Message, type Sender } from "../ports/Message.ts"
import { type Route, RouteId } from "../ports/Route.ts"
import type { Item } from "../ports/Session.ts"
import type { AnyRow } from "../ports/Tables.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import type { TakenRow } from "../sessions/TurnRepo.ts"
import { hasRows, idReader, idsOf, JsonColumn, routeIdsOf, rowsOf, textsOf } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import { makeMessageCache } from "./MessageCache.ts"
import { Preparation } from "./Preparation.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** There are new rows to prepare. */
    readonly rowsPending: void
    /** A row that does not decode has been set aside. */
    readonly rowUnreadable: { readonly route: RouteId }
  }
}

export interface Row extends Item {
  readonly id: InboxId
  readonly route: RouteId
  readonly storedAt: number
  /** The last attempt that offered it. */
  readonly token: string | null
  /** Its placeholder, while it is being prepared. */
  readonly pending: string | null
}

type RowState = "queued" | "aside" | "command" | "urgent" | "running"
type Incoming = Pick<Row, "route" | "message">

const StoredRow = Schema.Struct({
  id: InboxId,
  route: RouteId,
  message: Schema.String,
  stored_at: Schema.Number,
  token: Schema.NullOr(Schema.String),
  pending: Schema.NullOr(Schema.String),
})
type StoredRow = typeof StoredRow.Type
const storedRows = rowsOf("inbox", StoredRow)
const decodeMessage = Schema.decodeOption(JsonColumn(Message))

const PendingRow = Schema.Struct({
  ...StoredRow.fields,
  state: Schema.String,
  /** When later rows stop waiting for it. */
  pass_at: Schema.NullOr(Schema.Number),
})
export type PendingRow = typeof PendingRow.Type
const pendingRows = rowsOf("inbox", PendingRow)

const Tally = Schema.Struct({
  route: RouteId,
  queued: Schema.Number,
  aside: Schema.Number,
  oldestAt: Schema.NullOr(Schema.Number),
})
const tallyRows = rowsOf("inbox", Tally)
const totals = rowsOf("inbox", Schema.Struct({ total: Schema.Number }))

/** Cuts the list at a row that is still being prepared, and before the rest of that row's album. */
const untilPending = (rows: ReadonlyArray<Row>): ReadonlyArray<Row> => {
  const blocker = rows.find(({ pending }) => pending !== null)
  const album = blocker?.message.album
  const end = rows.findIndex((row) => row === blocker || (album !== undefined && row.message.album === album))
  return end < 0 ? rows : rows.slice(0, end)
}

const MIN_CACHED_BATCH = 10

const idList = (rows: ReadonlyArray<Row>): string => JSON.stringify(rows.map(({ id }) => id))
const routesOf = (rows: ReadonlyArray<Incoming>): ReadonlyArray<RouteId> => rows.map(({ route }) => route)

// A bare bound LIMIT makes SQLite plan its statement again on every run, so limits are cast.
const make = Effect.gen(function* () {
  const { sql, afterCommit, transaction } = yield* Store
  const routes = yield* Routes
  const hooks = yield* Hooks
  const preparation = yield* Preparation
  const justAdded = makeMessageCache()
  /** Counting reads every row, so a route is counted again only after it has changed. */
  const tallies = new Map<RouteId, typeof Tally.Type>()
  yield* hooks.on("routeChanged", ({ route }) => Effect.sync(() => tallies.delete(route)))

  const announce = Effect.fnUntraced(function* (ids: ReadonlySet<RouteId>) {
    for (const route of ids) yield* hooks.emit("routeChanged", { route })
  })
  const changed = (ids: ReadonlyArray<RouteId>): Effect.Effect<void> => afterCommit(announce(new Set(ids)))
  /** For a statement that ends in `returning route as id`. Returns the route of each changed row. */
  const change = (query: Effect.Effect<ReadonlyArray<unknown>>) => Effect.tap(routeIdsOf(query), changed)
  const startPreparing = afterCommit(hooks.emit("rowsPending", undefined))

  const setAsideUnreadable = Effect.fnUntraced(function* (id: InboxId) {
    const [route] = yield* change(sql`
      update inbox set state = 'aside', aside_at = ${yield* Clock.currentTimeMillis}, pending = null
      where id = ${id} and (state <> 'aside' or pending is not null) returning route as id`)
    if (route === undefined) return
    yield* Effect.logError(`Cannot read inbox row ${id}, so it was set aside`)
    yield* hooks.emit("rowUnreadable", { route })
  })

  const toRow = ({ id, route, stored_at, token, pending }: StoredRow, message: Message): Row => ({
    id,
    route,
    message,
    storedAt: stored_at,
    token,
    pending,
    possibleRepeat: token !== null,
  })

  /** Oldest first. A row that does not decode is set aside, or it would hold up those behind it. */
  const read = Effect.fnUntraced(function* (query: Effect.Effect<ReadonlyArray<AnyRow>>) {
    const [rows, older]: [Array<Row>, Array<AnyRow>] = [[], []]
    for (const row of yield* query) {
      const message = justAdded.get(Number(row.id))
      if (message) rows.push(toRow(row as StoredRow, message))
      else older.push(row)
    }
    for (const row of older.length > 0 ? yield* storedRows.all(Effect.succeed(older)) : []) {
      const message = decodeMessage(row.message)
      if (Option.isSome(message)) rows.push(toRow(row, message.value))
      else yield* setAsideUnreadable(row.id)
    }
    return rows.sort((left, right) => left.id - right.id) as ReadonlyArray<Row>
  })

  /** The `pending` and `pass_at` columns of a message. */
  const pendingState = (message: Message, now: number): readonly [string | null, number | null] => {
    const { placeholder = null, passAfter } = preparation.preparerFor(message) ?? {}
    return [placeholder, passAfter ? now + Duration.toMillis(passAfter) : null]
  }

  const addAll = Effect.fnUntraced(function* (added: ReadonlyArray<Incoming>, state: RowState = "queued") {
    if (added.length === 0) return
    const now = yield* Clock.currentTimeMillis
    const rows = added.map(({ route, message }) => [
      route,
      message.id,
      message,
      ...pendingState(message, now),
    ])
    yield* sql`
      insert into inbox (route, message_id, message, pending, pass_at, state, stored_at, aside_at)
      select value ->> 0, value ->> 1, value -> 2, value ->> 3, value ->> 4, ${state}, ${now},
        ${state === "aside" ? now : null}
      from jsonb_each(${JSON.stringify(rows)})`
    // Caching a few rows costs more than it saves. After a rollback they could get the ids of cached ones.
    if (added.length < MIN_CACHED_BATCH) justAdded.clear()
    else {
      const [last = 0] = yield* idsOf(sql`select last_insert_rowid() as id`)
      added.forEach(({ message }, index) => justAdded.set(last - added.length + 1 + index, message))
    }
    if (added.some(({ message }) => message.attachments)) yield* startPreparing
    yield* changed(routesOf(added))
  }, transaction)

  const remove = (rows: ReadonlyArray<Row>): Effect.Effect<void> =>
    change(
      sql`delete from inbox where id in (select value from json_each(${idList(rows)})) returning route as id`,
    )

  return {
    add: (route: RouteId, messages: ReadonlyArray<Message>, state?: RowState) =>
      addAll(
        messages.map((message) => ({ route, message })),
        state,
      ),
    /** For several routes in one statement. */
    addAll,
    /** Puts an edit in place of its original, unless that has been offered to a session. */
    replace: Effect.fnUntraced(function* (route: RouteId, message: Message) {
      const [pending, passAt] = pendingState(message, yield* Clock.currentTimeMillis)
      const replaced = yield* hasRows(sql`
        update inbox set message = ${JSON.stringify(message)}, pending = ${pending}, pass_at = ${passAt}
        where token is null and id = (
          select max(id) from inbox where route = ${route} and state = 'queued' and message_id = ${message.id}
            and json_valid(message) and message ->> 'movedFrom' is null and message ->> 'event' is null)
        returning id`)
      justAdded.clear()
      if (pending !== null) yield* startPreparing
      return replaced
    }),
    get: (id: InboxId, state: RowState) =>
      Effect.map(read(sql`select * from inbox where id = ${id} and state = ${state}`), (rows) => rows[0]),
    /** The rows of an album that nothing has been done with yet. */
    album: (route: RouteId, album: string) =>
      read(sql`
        select * from inbox where route = ${route} and state in ('queued', 'command') and token is null
          and json_valid(message) and message ->> 'album' = ${album}`),
    list: (route: RouteId, state: RowState, limit = -1, skip = 0) =>
      read(sql`
        select id, route, message, stored_at, token, pending from inbox where route = ${route} and state = ${state}
        order by id limit cast(${limit} as integer) offset cast(${skip} as integer)`),
    /** Queued rows that no earlier command or pending row holds back, leaving out those under the given tokens. */
    ready: Effect.fnUntraced(function* (route: RouteId, limit: number, except: ReadonlyArray<string>) {
      const rows = yield* read(sql`
        select id, route, message, stored_at, token, pending from inbox where route = ${route} and state = 'queued'
          and id < (select coalesce(min(id), 9e18) from inbox where route = ${route} and state in ('command', 'urgent', 'running'))
          and (token is null or token not in (select value from json_each(${JSON.stringify(except)})))
          and (pass_at is null or pass_at > ${yield* Clock.currentTimeMillis})
        order by id limit cast(${limit} as integer)`)
      return untilPending(rows)
    }),
    countQueued: (route: RouteId, except: ReadonlyArray<string> = []) => {
      // Without tokens to leave out, the index alone has the answer.
      const query =
        except.length === 0
          ? sql`select count(*) as total from inbox where route = ${route} and state = 'queued'`
          : sql`
            select count(*) as total from inbox where route = ${route} and state = 'queued'
              and (token is null or token not in (select value from json_each(${JSON.stringify(except)})))`
      return Effect.map(totals.one(query), ({ total }) => total)
    },
    hasQueuedFrom: (route: RouteId, { role, id }: Pick<Sender, "role" | "id">) =>
      hasRows(sql`
        select 1 from inbox where route = ${route} and state = 'queued' and json_valid(message)
          and message ->> '$.sender.role' = ${role} and message ->> '$.sender.id' = ${id} limit 1`),
    /** The routes that have a row in one of these states. */
    routesWith: (...states: ReadonlyArray<RowState>) =>
      routeIdsOf(sql`
        select id from routes where exists (
          select 1 from inbox where route = routes.id and state in (select value from json_each(${JSON.stringify(states)})))`),
    tallies: Effect.gen(function* () {
      const stale = routes.all().flatMap(({ id }) => (tallies.has(id) ? [] : [id]))
      const counting = tallyRows.all(sql`
        select value as route,
          (select count(*) from inbox where route = value and state = 'queued') as queued,
          (select count(*) from inbox where route = value and state = 'aside') as aside,
          (select stored_at from inbox where route = value and state = 'queued' order by id limit 1) as oldestAt
        from json_each(${JSON.stringify(stale)})`)
      if (stale.length > 0) for (const tally of yield* counting) tallies.set(tally.route, tally)
      return routes.all().flatMap(({ id }) => tallies.get(id) ?? [])
    }).pipe(transaction),

    pending: (route: RouteId) =>
      read(
        sql`select * from inbox indexed by inbox_pending where pending is not null and route = ${route} and state = 'queued'`,
      ),
    allPending: idReader(InboxId)(sql`select id from inbox where pending is not null order by id`),
    findPending: Effect.fnUntraced(function* (id: InboxId) {
      const stored = yield* pendingRows.first(
        sql`select * from inbox where id = ${id} and pending is not null`,
      )
      const [row] = stored ? yield* read(Effect.succeed([stored])) : []
      return stored && row && { stored, message: row.message }
    }),
    /** Stores the prepared message. Returns false if an edit or a drain has changed the row meanwhile. */
    finishPending: Effect.fnUntraced(function* (row: PendingRow, message: Message) {
      justAdded.delete(row.id)
      return yield* hasRows(
        change(sql`
        update inbox set message = ${JSON.stringify(message)}, pending = null, pass_at = null
        where id = ${row.id} and message = ${row.message} returning route as id`),
      )
    }),

    offer: (rows: ReadonlyArray<Row>, token: string, session: string): Effect.Effect<void> => sql`
      update inbox set token = ${token}, offered_to = ${session}
      where id in (select value from json_each(${idList(rows)}))`,
    /** The rows that wait for this session's receipt. */
    offeredTo: (session: string) =>
      read(sql`select * from inbox where token is not null and offered_to = ${session}`),
    /** The tokens of those rows. */
    unconfirmed: (session: string) =>
      textsOf(
        sql`select distinct token as text from inbox where token is not null and offered_to = ${session}`,
      ),
    /** Lets another session give the receipts for this one's rows. Returns false if it has none. */
    passOffers: (from: string, to: string) =>
      hasRows(
        sql`update inbox set offered_to = ${to} where token is not null and offered_to = ${from} returning id`,
      ),
    /** The only way a message leaves: on the receipt of the session that it was offered to. */
    retire: Effect.fnUntraced(function* (token: string, session: string) {
      const rows = yield* read(sql`
        delete from inbox where token = ${token} and offered_to = ${session}
        returning id, route, message, 0 as stored_at, null as token, null as pending`)
      for (const { id } of rows) justAdded.delete(id)
      yield* changed(routesOf(rows))
      return rows.map(({ id, route, message }): TakenRow => ({ id, route, message }))
    }),
    /** Returns retired rows to their old places in the queue. */
    putBack: Effect.fnUntraced(function* (rows: ReadonlyArray<TakenRow>) {
      yield* change(sql`
        insert or ignore into inbox (id, route, message_id, message, state, stored_at)
        select value ->> 'id', value ->> 'route', value ->> '$.message.id', value -> 'message', 'queued',
          ${yield* Clock.currentTimeMillis}
        from json_each(${JSON.stringify(rows)}) returning route as id`)
    }),

    setState: Effect.fnUntraced(function* (rows: ReadonlyArray<Row>, state: RowState) {
      yield* change(sql`
        update inbox set state = ${state}, restored = (state = 'aside'), warned_at = null,
          aside_at = ${state === "aside" ? yield* Clock.currentTimeMillis : null}
        where id in (select value from json_each(${idList(rows)})) returning route as id`)
    }),
    /** Moves rows to the end of another route's queue, labelled with where they were sent. */
    move: Effect.fnUntraced(function* (rows: ReadonlyArray<Row>, target: RouteId, source: Route) {
      // After a rollback, these rows could get the ids of cached ones.
      justAdded.clear()
      for (const { id, message } of rows) {
        const attachments = message.attachments?.map((file) => ({ channel: source.channel, ...file }))
        yield* sql`
          insert into inbox (route, state, message_id, message, stored_at, token, pending, pass_at, restored)
          select ${target}, state, message_id, ${JSON.stringify({ movedFrom: source.name, ...message, attachments })},
            stored_at, token, pending, pass_at, restored
          from inbox where id = ${id}`
      }
      yield* startPreparing
      yield* changed([target])
      yield* remove(rows)
    }, transaction),
    /** For commands that have run. */
    remove,
    /** Each vote brings the whole count, so only the newest is worth a turn. */
    dropPollResults: (route: RouteId, pollId: string): Effect.Effect<void> => sql`
      delete from inbox where route = ${route} and state = 'queued' and token is null
        and json_valid(message) and message ->> '$.event.pollId' = ${pollId}`,
    /** The local paths of every row's files. */
    attachedPaths: textsOf(sql`
      select value ->> 'path' as text from inbox, json_each(iif(json_valid(message), message, '{}'), '$.attachments')
      where text is not null`),

    /** Those of these routes that have more than `limit` rows queued. */
    longerThan: (limit: number, ids: ReadonlyArray<RouteId>) =>
      routeIdsOf(sql`
        select value as id from json_each(${JSON.stringify(ids)})
        where exists (select 1 from inbox where route = value and state = 'queued' limit 1 offset cast(${limit} as integer))`),
    // The next four return the route of each row that they changed. A restored row is never set aside by them.
    setAsideExcess: (route: RouteId, keep: number, now: number) =>
      change(sql`
        update inbox set state = 'aside', aside_at = ${now}
        where id in (select id from inbox where route = ${route} and state = 'queued' and restored = 0
                     order by id desc limit -1 offset ${keep})
        returning route as id`),
    setAsideOlder: (storedBefore: number, now: number) =>
      change(sql`
        update inbox set state = 'aside', aside_at = ${now}
        where state = 'queued' and restored = 0 and stored_at < ${storedBefore} returning route as id`),
    markWarned: (asideBefore: number, now: number) =>
      routeIdsOf(sql`
        update inbox set warned_at = ${now}
        where state = 'aside' and warned_at is null and aside_at < ${asideBefore} returning route as id`),
    deleteWarned: (asideBefore: number, warnedBy: number) =>
      change(sql`
        delete from inbox where state = 'aside' and aside_at < ${asideBefore} and warned_at <= ${warnedBy}
        returning route as id`),
  }
})

export class InboxRepo extends Context.Tag("c3/core/InboxRepo")<
  InboxRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(InboxRepo, make)
}

/** The row's message for a listing, with the placeholder if it is not ready. A bare file shows its kind. */
export const asListed = ({ message, pending }: Row): Message => {
  if (pending !== null) return { ...message, text: `${pending} ${message.text}`.trim() }
  const files = message.attachments?.map(({ kind, name }) => `[${name ?? kind}]`) ?? []
  return { ...message, text: message.text || files.join(" ") }
}
