// The machine_queue table: what waits to go to each member, in order. A message's row stays after it has gone, so
// that a member can hand it back by its number, and can never put words in an operator's mouth. `sent` is 0 while a
// row is due, 1 once the member has it, 2 once it is taken back, and 3 once the member has had its chance to hand it back.
import { InboxId } from "@c3/core/ports/Message"
import { RouteId } from "@c3/core/ports/Route"
import { ago, idsOf, JsonColumn, OptionalColumn, routeIdsOf, rowsOf } from "@c3/core/store/Rows"
import type { Sql } from "@c3/core/store/Transaction"
import { Clock, Duration, Effect, Schema } from "effect"
import { Item } from "../link/Wire.ts"

/** As long as a message may wait in a member's queue. */
const KEEP_SENT = Duration.days(90)
const KEEP_SENT_ROWS = 20_000

const Queued = Schema.Struct({
  id: Schema.Number,
  route: RouteId,
  item: JsonColumn(Item),
  /** The place that a message had in the hub's inbox. */
  inboxId: OptionalColumn(InboxId),
  storedAt: Schema.Number,
})
export type Queued = typeof Queued.Type
const queued = rowsOf("machine_queue", Queued)
const totals = rowsOf("machine_queue", Schema.Struct({ total: Schema.Number }))

export interface NewItem {
  readonly item: Item
  readonly inboxId?: InboxId | undefined
  readonly isCommand?: boolean | undefined
}

export const queueRepo = (sql: Sql) => ({
  add: Effect.fnUntraced(function* (machine: string, route: RouteId, items: ReadonlyArray<NewItem>) {
    yield* sql`
      insert into machine_queue (machine, route, item, inbox_id, is_command, stored_at)
      select ${machine}, ${route}, value -> 'item', value ->> 'inboxId', coalesce(value ->> 'isCommand', 0),
        ${yield* Clock.currentTimeMillis}
      from json_each(${JSON.stringify(items)})`
  }),
  /** A row that does not decode counts as sent, or it would hold up the rest. */
  due: (machine: string, limit: number) =>
    queued.all(
      sql`
        select id, route, item, inbox_id as inboxId, stored_at as storedAt from machine_queue where machine = ${machine} and not sent
        order by id limit cast(${limit} as integer)`,
      ({ id = null }) => sql`update machine_queue set sent = 1 where id = ${id}`,
    ),
  countDue: (machine: string) =>
    Effect.map(
      totals.one(sql`select count(*) as total from machine_queue where machine = ${machine} and not sent`),
      ({ total }) => total,
    ),
  routesDue: (machine: string) =>
    routeIdsOf(sql`select distinct route as id from machine_queue where machine = ${machine} and not sent`),
  markSent: (rows: ReadonlyArray<Queued>) => sql`
    update machine_queue set sent = 1 where id in (select value from json_each(${JSON.stringify(rows.map(({ id }) => id))}))`,
  /** Removes and returns the commands that have waited since before this time. */
  takeOldCommands: (machine: string, before: number) =>
    queued.all(sql`
      delete from machine_queue where machine = ${machine} and not sent and is_command and stored_at < ${before}
      returning id, route, item, inbox_id as inboxId, stored_at as storedAt`),
  /** Takes back the messages of a route that the machine has not confirmed. */
  takeUnsent: (machine: string, route: RouteId) =>
    queued.all(sql`
      update machine_queue set sent = 2
      where machine = ${machine} and route = ${route} and not sent and not is_command and item ->> '_tag' = 'Message'
      returning id, route, item, inbox_id as inboxId, stored_at as storedAt`),
  /** Takes back these messages of the machine's, each only once: those that `close` has passed, or the others. */
  takeBack: (machine: string, ids: ReadonlyArray<number>, areClosed: boolean) =>
    queued.all(sql`
      update machine_queue set sent = 2
      where machine = ${machine} and iif(${areClosed ? 1 : 0}, sent = 3, sent < 2) and not is_command
        and item ->> '_tag' = 'Message' and id in (select value from json_each(${JSON.stringify(ids)}))
      returning id, route, item, inbox_id as inboxId, stored_at as storedAt`),
  /** The machine has handed back all that waited in any route but these. */
  close: (machine: string, held: ReadonlyArray<RouteId>) => sql`
    update machine_queue indexed by machine_queue_sent set sent = 3
    where machine = ${machine} and sent = 1 and route not in (select value from json_each(${JSON.stringify(held)}))`,
  unknown: (machine: string, ids: ReadonlyArray<number>) =>
    idsOf(sql`
      select value as id from json_each(${JSON.stringify(ids)})
      where not exists (select 1 from machine_queue where machine_queue.id = value and machine = ${machine})`),
  /** The routes in which the machine was sent this file. */
  routesWithFile: (machine: string, fileId: string) =>
    routeIdsOf(sql`
      select route as id from machine_queue where machine = ${machine} and instr(item, ${`"fileId":${JSON.stringify(fileId)}`})
      order by machine_queue.id desc limit 1`),
  removeAll: (machine: string) => sql`delete from machine_queue where machine = ${machine}`,
  deleteOld: Effect.gen(function* () {
    yield* sql`
      delete from machine_queue
      where sent and (stored_at < ${yield* ago(KEEP_SENT)} or id < (select max(id) from machine_queue) - ${KEEP_SENT_ROWS})`
  }),
})
