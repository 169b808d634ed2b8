// The messages that c3 has taken in lately, by which it recognises one that a channel sends again.
import { Clock, Duration, Effect, Schema } from "effect"
import { hash } from "node:crypto"
import type { Message } from "../ports/Message.ts"
import type { Address, Route, RouteId } from "../ports/Route.ts"
import type { AnyRow } from "../ports/Tables.ts"
import { ago, hasRows, rowsOf } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import type { Sql } from "../store/Transaction.ts"

/** How long, and how many, messages are remembered. */
const KEEP = Duration.days(7)
const KEEP_ROWS = 50_000
const TRIM_EVERY = 1000

/** A file's id may change from one update to the next, so a replaced file is recognised by its size and name. */
const digestOf = ({ text, attachments = [] }: Message): string =>
  hash(
    "sha256",
    text + attachments.map(({ size, name, quoted }) => (quoted ? "" : `\0${size}${name}`)).join(""),
    "base64",
  ).slice(0, 12)

export const wasSeen = Effect.fnUntraced(function* ({ channel, chat }: Address, message: Message) {
  const rows = yield* (yield* Store).sql`
    select 1 from seen
    where channel = ${channel} and chat = ${chat} and message_id = ${message.id} and digest = ${digestOf(message)}`
  return rows.length > 0
})

/** For a message that reached the inbox without passing intake. */
export const markSeen = Effect.fnUntraced(function* (
  route: Address & { readonly id: RouteId },
  message: Message,
) {
  yield* (yield* Store).sql`
    insert or ignore into seen (channel, chat, message_id, route, digest, at)
    values (${route.channel}, ${route.chat}, ${message.id}, ${route.id}, ${digestOf(message)}, ${yield* Clock.currentTimeMillis})`
})

const inserts = rowsOf("seen", Schema.Struct({ added: Schema.Number, last: Schema.Number }))

/** From this many messages on, it pays not to read back a row for each. */
const LARGE_BATCH = 10

/** Records each message that is new, or whose id has been used anew, and returns their keys. */
const upsert = (sql: Sql, batch: string): Effect.Effect<ReadonlyArray<AnyRow>> => sql`
  insert into seen (channel, chat, message_id, route, digest, at)
  select value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, cast(value ->> 5 as integer)
  from jsonb_each(${batch}) where true
  on conflict do update set digest = excluded.digest, at = excluded.at, route = excluded.route
    where digest <> excluded.digest or excluded.at > at
  returning route || ':' || message_id as key, rowid`

const trim = (sql: Sql): Effect.Effect<unknown> =>
  sql`delete from seen where rowid < (select max(rowid) from seen) - cast(${KEEP_ROWS} as integer)`

/** The same for a backlog, in which a repeat is rare. Undefined means that all are new. */
const upsertMany = Effect.fnUntraced(function* (sql: Sql, batch: string, total: number) {
  yield* sql`
    insert or ignore into seen (channel, chat, message_id, route, digest, at)
    select value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, cast(value ->> 5 as integer)
    from jsonb_each(${batch})`
  const { added, last } = yield* inserts.one(sql`select changes() as added, last_insert_rowid() as last`)
  if (last % TRIM_EVERY < added) yield* trim(sql)
  if (added === total) return undefined
  const fresh: ReadonlyArray<AnyRow> = yield* sql`
    select route || ':' || message_id as key from seen order by rowid desc limit cast(${added} as integer)`
  return [...fresh, ...(yield* upsert(sql, batch))]
})

export const seenRepo = (sql: Sql) => ({
  /**
   * Records messages, and returns a test that each new one passes once. Ids start again under a new bot, so a
   * known id is a repeat only if the rest agrees.
   */
  addMessages: Effect.fnUntraced(function* (messages: ReadonlyArray<readonly [Route, Message]>) {
    const rows = messages.map(([{ channel, chat, id }, it]) => [
      channel,
      chat,
      it.id,
      id,
      digestOf(it),
      it.sentAt,
    ])
    const batch = JSON.stringify(rows)
    const added = yield* rows.length < LARGE_BATCH ? upsert(sql, batch) : upsertMany(sql, batch, rows.length)
    if (added?.some(({ rowid }) => Number(rowid) % TRIM_EVERY === 0)) yield* trim(sql)
    const keys = added && new Set(added.map(({ key }) => key))
    return (route: Route, { id }: Message): boolean => keys?.delete(`${route.id}:${id}`) ?? true
  }),
  /** Returns false for an edit that changes nothing. */
  addEdit: ({ channel, chat, id }: Route, edit: Message) =>
    hasRows(sql`
      insert into seen (channel, chat, message_id, route, digest, at)
      values (${channel}, ${chat}, ${edit.id}, ${id}, ${digestOf(edit)}, ${Math.floor(edit.sentAt)})
      on conflict do update set digest = excluded.digest where digest <> excluded.digest returning 1`),
  /** For what has a key of its own, such as a tap. Returns false if it has arrived before. */
  addKey: (key: string, route: RouteId, at: number) =>
    hasRows(sql`
      insert or ignore into seen (channel, chat, message_id, route, digest, at)
      values (${key}, 0, 0, ${route}, '', ${at}) returning 1`),
  knows: ({ channel, chat }: Address, messageId: number) =>
    hasRows(
      sql`select 1 from seen where channel = ${channel} and chat = ${chat} and message_id = ${messageId}`,
    ),
  deleteOld: Effect.flatMap(ago(KEEP), (cutoff) => sql`delete from seen where at < ${cutoff}`),
})
export type SeenRepo = ReturnType<typeof seenRepo>
