// The machine_posts table: the messages that members have posted, and what each of their buttons stands for.
import { Media, OutboxId } from "@c3/core/ports/Content"
import { RouteId } from "@c3/core/ports/Route"
import { ago, idReader, idsOf, JsonColumn, OptionalColumn, rowsOf, toJson } from "@c3/core/store/Rows"
import type { Sql } from "@c3/core/store/Transaction"
import { Clock, Duration, Effect, Schema } from "effect"

const KEEP = Duration.days(30)
/** A task's result keeps its buttons until the task is merged or discarded. */
const KEEP_WITH_BUTTONS = Duration.days(180)
/** For each machine, so that none can push out another's buttons. */
const KEEP_ROWS = 20_000

const PostRow = Schema.Struct({
  id: Schema.Number,
  machine: Schema.String,
  /** The route that the member meant, wherever the message went. */
  route: RouteId,
  last_row: OutboxId,
  message_id: OptionalColumn(Schema.Number),
  /** The member's word for the content of its latest try. */
  version: OptionalColumn(Schema.String),
  /** The line that says whose it is. */
  label: OptionalColumn(Schema.String),
  /** With the hub's own paths. */
  media: OptionalColumn(JsonColumn(Schema.Array(Media))),
  /** The member's data for each button that the message has had, by its digest. */
  buttons: JsonColumn(Schema.Record({ key: Schema.String, value: Schema.String })),
})
export type PostRow = typeof PostRow.Type
const posts = rowsOf("machine_posts", PostRow)

export const postRepo = (sql: Sql) => ({
  get: (id: number) => posts.first(sql`select * from machine_posts where id = ${id}`),
  findByKey: (machine: string, key: string) =>
    posts.first(sql`select * from machine_posts where machine = ${machine} and key = ${key}`),
  findByMessage: (machine: string, route: RouteId, messageId: number) =>
    posts.first(sql`
      select * from machine_posts where machine = ${machine} and message_id = ${messageId} and route = ${route}
      order by id desc`),
  /** A long post is several rows of the outbox. */
  findByRow: (row: OutboxId) =>
    posts.first(sql`
      select * from (select * from machine_posts where last_row >= ${row} order by last_row limit 1) where first_row <= ${row}`),
  /** Returns the new post's id. */
  add: Effect.fnUntraced(function* (
    machine: string,
    key: string,
    post: Pick<PostRow, "route" | "label" | "media" | "version">,
  ) {
    const [id = 0] = yield* idsOf(sql`
      insert into machine_posts (machine, key, route, first_row, last_row, label, media, version, used_at)
      values (${machine}, ${key}, ${post.route}, 0, 0, ${post.label ?? null}, ${toJson(post.media)},
        ${post.version ?? null}, ${yield* Clock.currentTimeMillis})
      returning id`)
    return id
  }),
  setRows: (id: number, first: OutboxId, last: OutboxId) =>
    sql`update machine_posts set first_row = ${first}, last_row = ${last} where id = ${id}`,
  setButtons: Effect.fnUntraced(function* (id: number, buttons: PostRow["buttons"]) {
    yield* sql`
      update machine_posts set buttons = ${JSON.stringify(buttons)}, used_at = ${yield* Clock.currentTimeMillis} where id = ${id}`
  }),
  setVersion: (id: number, version: string | undefined) =>
    sql`update machine_posts set version = ${version ?? null} where id = ${id}`,
  setMessageId: (id: number, messageId: number) =>
    sql`update machine_posts set message_id = ${messageId} where id = ${id}`,
  /** The posts whose member has not been told that they are out. */
  unconfirmed: (machine: string) =>
    idReader(OutboxId)(
      sql`select last_row as id from machine_posts where machine = ${machine} and message_id is null`,
    ),
  removeAll: (machine: string) => sql`delete from machine_posts where machine = ${machine}`,
  deleteOld: Effect.gen(function* () {
    yield* sql`
      delete from machine_posts
      where used_at < iif(buttons = '{}', ${yield* ago(KEEP)}, ${yield* ago(KEEP_WITH_BUTTONS)})
        or id in (
          select id from (select id, row_number() over (partition by machine order by id desc) as place from machine_posts)
          where place > ${KEEP_ROWS})`
  }),
})
