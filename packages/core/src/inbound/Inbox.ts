import { Clock, Context, Duration, Effect, Layer } from "effect"
import { type Message, type Sender } from "../ports/Message.ts"
import type { Route } from "../ports/Route.ts"
import type { Item } from "../ports/Session.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Store } from "../store/Store.ts"
import { Transaction } from "../store/Transaction.ts"
import { Preparation } from "./Preparation.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    readonly rowsPending: void
  }
}

export interface Row extends Item {
  readonly id: number
  readonly route: number
  readonly storedAt: number
  /** The last attempt that offered it. */
  readonly token: string | null
  /** Its placeholder, while it is being prepared. */
  readonly pending: string | null
}

export type RowState = "queued" | "aside" | "command" | "urgent" | "running"

export interface Tally {
  readonly route: number
  readonly queued: number
  readonly aside: number
  readonly oldestAt: number | null
}

interface Stored {
  readonly id: number
  readonly route: number
  readonly message: string
  readonly stored_at: number
  readonly token: string | null
  readonly pending: string | null
}

const toRows = (query: Effect.Effect<ReadonlyArray<Stored>>): Effect.Effect<ReadonlyArray<Row>> =>
  Effect.map(query, (rows) =>
    rows
      .map(({ id, route, message, stored_at, token, pending }) => ({
        pending,
        id,
        route,
        message: JSON.parse(message) as Message,
        storedAt: stored_at,
        token,
        possibleRepeat: token !== null,
      }))
      .sort((left, right) => left.id - right.id),
  )

/** Cuts the list at a row that is still being prepared, and before the rest of that row's album. */
const untilPending = (rows: ReadonlyArray<Row>): ReadonlyArray<Row> => {
  const blocker = rows.find(({ pending }) => pending !== null)
  const album = blocker?.message.album
  const end = rows.findIndex((row) => row === blocker || (album !== undefined && row.message.album === album))
  return end < 0 ? rows : rows.slice(0, end)
}

const idList = (rows: ReadonlyArray<Row>): string => JSON.stringify(rows.map((row) => row.id))

// A bare bound LIMIT makes SQLite plan its statement again on every run, so limits are cast.

/** Each route's durable queue, oldest first. Every change joins the caller's transaction and wakes the route. */
export class Inbox extends Context.Tag("c3/core/Inbox")<
  Inbox,
  {
    readonly add: (route: number, messages: ReadonlyArray<Message>, state?: RowState) => Effect.Effect<void>
    /** For several routes in one statement. */
    readonly addAll: (rows: ReadonlyArray<Pick<Row, "route" | "message">>) => Effect.Effect<void>
    /** Puts an edit in place of its original, unless that has been offered to a session. */
    readonly replace: (route: number, message: Message) => Effect.Effect<boolean>
    readonly get: (id: number, state: RowState) => Effect.Effect<Row | undefined>
    /** The rows of an album that nothing has been done with yet. */
    readonly album: (route: number, album: string) => Effect.Effect<ReadonlyArray<Row>>
    readonly list: (
      route: number,
      state: RowState,
      limit?: number,
      skip?: number,
    ) => Effect.Effect<ReadonlyArray<Row>>
    /** Queued rows that no earlier command or pending row holds back, leaving out those under the given tokens. */
    readonly ready: (
      route: number,
      limit: number,
      except: ReadonlyArray<string>,
    ) => Effect.Effect<ReadonlyArray<Row>>
    readonly pending: (route: number) => Effect.Effect<ReadonlyArray<Row>>
    readonly countQueued: (route: number, except?: ReadonlyArray<string>) => Effect.Effect<number>
    readonly offer: (rows: ReadonlyArray<Row>, token: string, session: string) => Effect.Effect<void>
    /** The rows that wait for this session's receipt. */
    readonly offeredTo: (session: string) => Effect.Effect<ReadonlyArray<Row>>
    readonly hasQueuedFrom: (route: number, sender: Pick<Sender, "role" | "id">) => Effect.Effect<boolean>
    readonly unconfirmed: (session: string) => Effect.Effect<ReadonlyArray<string>>
    /** Lets another session give the receipts that this one owes. False if it owes none. */
    readonly passOffers: (from: string, to: string) => Effect.Effect<boolean>
    /** The only way a message leaves: on the receipt of the session that it was offered to. */
    readonly retire: (
      token: string,
      session: string,
    ) => Effect.Effect<ReadonlyArray<Pick<Row, "id" | "route" | "message">>>
    /** Retired rows return to their old places in the queue. */
    readonly putBack: (rows: ReadonlyArray<Pick<Row, "id" | "route" | "message">>) => Effect.Effect<void>
    readonly setState: (rows: ReadonlyArray<Row>, state: RowState) => Effect.Effect<void>
    /** To the end of another route's queue, labelled with where they were sent. */
    readonly move: (
      rows: ReadonlyArray<Row>,
      target: number,
      source: Route,
    ) => Effect.Effect<void, never, Transaction>
    /** For commands that have run. */
    readonly remove: (rows: ReadonlyArray<Row>) => Effect.Effect<void>
    readonly routesWithQueue: Effect.Effect<ReadonlyArray<number>>
    readonly tallies: Effect.Effect<ReadonlyArray<Tally>>
  }
>() {
  static readonly layer = Layer.effect(
    Inbox,
    Effect.gen(function* () {
      const { sql, afterCommit, transaction } = yield* Store
      const routes = yield* Routes
      const hooks = yield* Hooks
      const preparation = yield* Preparation
      const announce = Effect.fnUntraced(function* (ids: ReadonlySet<number>) {
        for (const route of ids) yield* hooks.emit("routeChanged", { route })
      })
      const changed = (...ids: ReadonlyArray<number>): Effect.Effect<void> =>
        afterCommit(announce(new Set(ids)))
      const changedFor = (rows: ReadonlyArray<Row>): Effect.Effect<void> =>
        changed(...rows.map((row) => row.route))

      /** The row's columns that say whether it must be prepared first. */
      const pendingState = (message: Message, now: number): readonly [string | null, number | null] => {
        const preparer = preparation.preparerFor(message)
        return [
          preparer?.placeholder ?? null,
          preparer?.passAfter ? now + Duration.toMillis(preparer.passAfter) : null,
        ]
      }
      const startPreparing = afterCommit(hooks.emit("rowsPending", undefined))

      /** Counting reads every row, so a route is counted again only after it has changed. */
      const tallies = new Map<number, Tally>()
      yield* hooks.on("routeChanged", ({ route }) => Effect.sync(() => tallies.delete(route)))

      const addAll = Effect.fnUntraced(function* (
        added: ReadonlyArray<Pick<Row, "route" | "message">>,
        state: RowState = "queued",
      ) {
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
        if (added.some(({ message }) => message.attachments)) yield* startPreparing
        yield* changed(...new Set(added.map(({ route }) => route)))
      })

      return Inbox.of({
        add: (route, messages, state) =>
          addAll(
            messages.map((message) => ({ route, message })),
            state,
          ),
        addAll,
        replace: Effect.fnUntraced(function* (route, message) {
          const [pending, passAt] = pendingState(message, yield* Clock.currentTimeMillis)
          const replaced = yield* sql`
            update inbox set message = ${JSON.stringify(message)}, pending = ${pending}, pass_at = ${passAt}
            where token is null and id = (
              select max(id) from inbox where route = ${route} and state = 'queued' and message_id = ${message.id}
                and message ->> 'movedFrom' is null and message ->> 'event' is null)
            returning id`
          if (pending !== null) yield* startPreparing
          return replaced.length > 0
        }),
        get: (id, state) =>
          Effect.map(
            toRows(
              sql`select id, route, message, stored_at, token, pending from inbox where id = ${id} and state = ${state}`,
            ),
            (rows) => rows[0],
          ),
        album: (route, album) =>
          toRows(sql`
            select id, route, message, stored_at, token, pending from inbox
            where route = ${route} and state in ('queued', 'command') and token is null and message ->> 'album' = ${album}`),
        list: (route, state, limit = -1, skip = 0) =>
          toRows(
            sql`select id, route, message, stored_at, token, pending from inbox where route = ${route} and state = ${state} order by id limit cast(${limit} as integer) offset cast(${skip} as integer)`,
          ),
        ready: Effect.fnUntraced(function* (route, limit, except) {
          const rows = yield* toRows(sql`
            select id, route, message, stored_at, token, pending from inbox where route = ${route} and state = 'queued'
              and id < (select coalesce(min(id), 9e18) from inbox where route = ${route} and state in ('command', 'urgent', 'running'))
              and (token is null or token not in (select value from json_each(${JSON.stringify(except)})))
              and (pass_at is null or pass_at > ${yield* Clock.currentTimeMillis})
            order by id limit cast(${limit} as integer)`)
          return untilPending(rows)
        }),
        pending: (route) =>
          toRows(
            sql`select id, route, message, stored_at, token, pending from inbox indexed by inbox_pending where pending is not null and route = ${route} and state = 'queued'`,
          ),
        countQueued: (route, except = []) =>
          Effect.map(
            // Without tokens to leave out, the index alone has the answer.
            except.length === 0
              ? sql<{
                  total: number
                }>`select count(*) as total from inbox where route = ${route} and state = 'queued'`
              : sql<{ total: number }>`
              select count(*) as total from inbox where route = ${route} and state = 'queued'
                and (token is null or token not in (select value from json_each(${JSON.stringify(except)})))`,
            (rows) => rows[0]?.total ?? 0,
          ),
        offer: (rows, token, session) =>
          Effect.asVoid(sql`
            update inbox set token = ${token}, offered_to = ${session}
            where id in (select value from json_each(${idList(rows)}))`),
        offeredTo: (session) =>
          toRows(sql`
            select id, route, message, stored_at, token, pending from inbox
            where token is not null and offered_to = ${session}`),
        hasQueuedFrom: (route, { role, id }) =>
          Effect.map(
            sql`
              select 1 from inbox where route = ${route} and state = 'queued'
                and message ->> '$.sender.role' = ${role} and message ->> '$.sender.id' = ${id} limit 1`,
            (rows) => rows.length > 0,
          ),
        unconfirmed: (session) =>
          Effect.map(
            sql<{
              token: string
            }>`select distinct token from inbox where token is not null and offered_to = ${session}`,
            (rows) => rows.map((row) => row.token),
          ),
        passOffers: (from, to) =>
          Effect.map(
            sql`update inbox set offered_to = ${to} where token is not null and offered_to = ${from} returning id`,
            (rows) => rows.length > 0,
          ),
        retire: Effect.fnUntraced(function* (token, session) {
          const rows = yield* sql<Pick<Stored, "id" | "route" | "message">>`
            delete from inbox where token = ${token} and offered_to = ${session} returning id, route, message`
          yield* changed(...rows.map(({ route }) => route))
          return rows
            .toSorted((left, right) => left.id - right.id)
            .map(({ id, route, message }) => ({ id, route, message: JSON.parse(message) as Message }))
        }),
        putBack: Effect.fnUntraced(function* (rows) {
          yield* sql`
            insert or ignore into inbox (id, route, message_id, message, state, stored_at)
            select value ->> 'id', value ->> 'route', value ->> '$.message.id', value -> 'message', 'queued',
              ${yield* Clock.currentTimeMillis}
            from json_each(${JSON.stringify(rows)})`
          yield* changed(...rows.map(({ route }) => route))
        }),
        setState: Effect.fnUntraced(function* (rows, state) {
          yield* sql`
            update inbox set state = ${state}, restored = (state = 'aside'), warned_at = null,
              aside_at = ${state === "aside" ? yield* Clock.currentTimeMillis : null}
            where id in (select value from json_each(${idList(rows)}))`
          yield* changedFor(rows)
        }),
        move: Effect.fnUntraced(function* (rows, target, source) {
          const { sql } = yield* Transaction
          for (const { id, message } of rows) {
            const attachments = message.attachments?.map((file) => ({ channel: source.channel, ...file }))
            yield* sql`
              insert into inbox (route, state, message_id, message, stored_at, token, pending, pass_at, restored)
              select ${target}, state, message_id, ${JSON.stringify({ movedFrom: source.name, ...message, attachments })},
                stored_at, token, pending, pass_at, restored
              from inbox where id = ${id}`
          }
          yield* sql`delete from inbox where id in (select value from json_each(${idList(rows)}))`
          yield* startPreparing
          yield* changed(target, ...rows.map((row) => row.route))
        }),
        remove: (rows) =>
          Effect.zipRight(
            sql`delete from inbox where id in (select value from json_each(${idList(rows)}))`,
            changedFor(rows),
          ),
        routesWithQueue: Effect.map(
          sql<{
            id: number
          }>`select id from routes where exists (select 1 from inbox where route = routes.id and state = 'queued')`,
          (rows) => rows.map(({ id }) => id),
        ),
        tallies: Effect.gen(function* () {
          const stale = routes.all().flatMap(({ id }) => (tallies.has(id) ? [] : [id]))
          if (stale.length > 0)
            for (const tally of yield* sql<Tally>`
              select value as route,
                (select count(*) from inbox where route = value and state = 'queued') as queued,
                (select count(*) from inbox where route = value and state = 'aside') as aside,
                (select stored_at from inbox where route = value and state = 'queued' order by id limit 1) as oldestAt
              from json_each(${JSON.stringify(stale)})`)
              tallies.set(tally.route, tally)
          return routes.all().flatMap(({ id }) => tallies.get(id) ?? [])
        }).pipe(transaction),
      })
    }),
  )
}

/** The row's message for a listing, with the placeholder if it is not ready. A bare file shows its kind. */
export const asListed = ({ message, pending }: Row): Message => {
  if (pending !== null) return { ...message, text: `${pending} ${message.text}`.trim() }
  const files = message.attachments?.map(({ kind, name }) => `[${name ?? kind}]`) ?? []
  return { ...message, text: message.text || files.join(" ") }
}
