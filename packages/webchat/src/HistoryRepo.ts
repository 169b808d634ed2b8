// The tables `web_messages` and `web_files`. Writes join the caller's transaction, and reach browsers once it commits.
import { Button, plainText, Span } from "@c3/core/ports/Content"
import { RouteId } from "@c3/core/ports/Route"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths } from "@c3/core/runtime/Paths"
import { idsOf, JsonColumn, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { sweep } from "@c3/util/Sweep"
import { shorten } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer, Schema, Struct } from "effect"
import { join } from "node:path"
import { Audience } from "./Audience.ts"
import type { ChatMessage, Page } from "./Protocol.ts"

const PAGE = 60
const KEEP_MS = Duration.toMillis("90 days")
const KEEP_ROWS = 20_000
const FILE_RETENTION = { maxAge: Duration.days(30), maxBytes: 1024 ** 3, maxEntries: 5000 }

const ChatFile = Schema.Struct({
  /** Served at `/files/ID`. */
  id: Schema.String,
  name: Schema.String,
  size: Schema.Number,
  shownAs: Schema.Literal("image", "audio", "video", "file"),
  /** Markdown. */
  caption: Schema.optional(Schema.String),
})
export type ChatFile = typeof ChatFile.Type
export type KeptFile = ChatFile & { readonly path: string }

const Body = Schema.Struct({
  /** `c3` answers a command or reports an error, and a `notice` is an aside. */
  author: Schema.Literal("you", "agent", "card", "c3", "notice"),
  spans: Schema.Array(Span),
  buttons: Schema.optional(Schema.Array(Schema.Array(Button))),
  files: Schema.optional(Schema.Array(ChatFile)),
  replyTo: Schema.optional(Schema.Struct({ id: Schema.Number, text: Schema.String })),
  state: Schema.optional(Schema.Literal("saved", "taken", "answered")),
  reaction: Schema.optional(Schema.String),
})
export type Body = typeof Body.Type

const Row = Schema.Struct({
  id: Schema.Number,
  route: RouteId,
  /** The browser's id for a message of yours. */
  key: Schema.String,
  body: JsonColumn(Body),
  /** Of two copies of a message, the one with the higher revision is newer. */
  revision: Schema.Number,
  at: Schema.Number,
})
export type Row = typeof Row.Type

const messages = rowsOf("web_messages", Row)
const files = rowsOf("web_files", Schema.Struct({ name: Schema.String, path: Schema.String }))

const toMessage = ({ route, body, ...row }: Row): ChatMessage => ({ ...body, ...row, conversation: route })
const first = (query: Effect.Effect<ReadonlyArray<unknown>>): Effect.Effect<ChatMessage | undefined> =>
  Effect.map(messages.first(query), (row) => row && toMessage(row))

export const textOf = ({ spans, files: attached = [] }: Body): string =>
  [plainText({ spans }), ...attached.map(({ caption }) => caption)].filter(Boolean).join("\n")

export const quoteOf = (message: ChatMessage | undefined): Body["replyTo"] =>
  message && { id: message.id, text: shorten(textOf(message) || (message.files?.[0]?.name ?? ""), 140) }

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const audience = yield* Audience
  const folder = join((yield* Paths).state, "web", "files")
  const announce = (message: ChatMessage) => afterCommit(audience.tell({ type: "message", message }))

  const prune = Effect.gen(function* () {
    const cutoff = (yield* Clock.currentTimeMillis) - KEEP_MS
    yield* sql`delete from web_messages where at < ${cutoff} or id <= (select max(id) from web_messages) - ${KEEP_ROWS}`
    yield* sweep(folder, { ...FILE_RETENTION, inUse: () => false })
  })
  yield* (yield* Hooks).on("housekeeping", () => prune)

  return {
    /** For copies of the files that agents send. */
    folder,
    add: Effect.fnUntraced(function* (
      route: RouteId,
      key: string,
      body: Body,
      kept: ReadonlyArray<KeptFile>,
    ) {
      const shown = kept.map((file) => Struct.omit(file, "path"))
      const json = JSON.stringify({ ...body, files: shown })
      const row = yield* messages.one(sql`
        insert into web_messages (route, key, body, at)
        values (${route}, ${key}, ${json}, ${yield* Clock.currentTimeMillis}) returning *`)
      for (const { id, name, path } of kept)
        yield* sql`insert into web_files (id, message, name, path) values (${id}, ${row.id}, ${name}, ${path})`
      return yield* Effect.tap(Effect.succeed(toMessage(row)), announce)
    }, transaction),
    /** Returns false when the route has no such message. */
    change: Effect.fnUntraced(function* (route: RouteId, id: number, fields: Partial<Body>) {
      const message = yield* first(sql`
        update web_messages set body = json_patch(body, ${JSON.stringify(fields)}), revision = revision + 1
        where id = ${id} and route = ${route} returning *`)
      if (message) yield* announce(message)
      return message !== undefined
    }),
    get: (id: number | undefined) => first(sql`select * from web_messages where id = ${id ?? 0}`),
    byKey: (key: string) => first(sql`select * from web_messages where key = ${key}`),
    page: Effect.fnUntraced(function* (route: RouteId, before = Number.MAX_SAFE_INTEGER) {
      const found = yield* sql`
        select * from web_messages where route = ${route} and id < ${before} order by id desc limit ${PAGE + 1}`
      const rows = yield* messages.all(Effect.succeed(found.slice(0, PAGE)))
      return { messages: rows.map(toMessage).reverse(), hasEarlier: found.length > PAGE } satisfies Page
    }),
    /** The id of the route's newest message, or 0. */
    latest: (route: RouteId): Effect.Effect<number> =>
      Effect.map(
        idsOf(sql`select id from web_messages where route = ${route} order by id desc limit 1`),
        ([id = 0]) => id,
      ),
    file: (id: string) => files.first(sql`select name, path from web_files where id = ${id}`),
  }
})

export class HistoryRepo extends Context.Tag("c3/webchat/HistoryRepo")<
  HistoryRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(HistoryRepo, make)
}
