import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { sweep } from "@c3/util/Sweep"
import { shorten } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import { join } from "node:path"
import { Audience } from "./Audience.ts"
import type { Body, ChatFile, ChatMessage, Page } from "./Protocol.ts"

const PAGE = 60
const KEEP = Duration.days(90)
const KEEP_ROWS = 20_000
const FILE_RETENTION = { maxAge: Duration.days(30), maxBytes: 1024 ** 3, maxEntries: 5000 }

interface Row {
  readonly id: number
  readonly route: number
  readonly key: string
  readonly body: string
  readonly revision: number
  readonly at: number
}

export interface KeptFile extends ChatFile {
  readonly path: string
}

const toMessage = ({ route, body, ...row }: Row): ChatMessage => ({
  ...(JSON.parse(body) as Body),
  ...row,
  conversation: route,
})

export const textOf = ({ spans }: Body): string => spans.map(({ text }) => text).join("")

export const quoteOf = (message: ChatMessage | undefined): Body["replyTo"] =>
  message && { id: message.id, text: shorten(textOf(message) || (message.files?.[0]?.name ?? ""), 140) }

/** What the conversations show. Every method joins the caller's transaction, and browsers hear of it once committed. */
export class History extends Context.Tag("c3/webchat/History")<
  History,
  {
    /** For copies of the files that agents send. */
    readonly folder: string
    readonly add: (
      route: number,
      key: string,
      body: Body,
      files: ReadonlyArray<KeptFile>,
    ) => Effect.Effect<ChatMessage>
    /** False when the route has no such message. */
    readonly change: (route: number, id: number, fields: Partial<Body>) => Effect.Effect<boolean>
    readonly get: (id: number | undefined) => Effect.Effect<ChatMessage | undefined>
    readonly byKey: (key: string) => Effect.Effect<ChatMessage | undefined>
    readonly page: (route: number, before?: number) => Effect.Effect<Page>
    readonly latest: (route: number) => Effect.Effect<number>
    readonly file: (id: string) => Effect.Effect<Pick<KeptFile, "name" | "path"> | undefined>
  }
>() {
  static readonly layer = Layer.effect(
    History,
    Effect.gen(function* () {
      const { sql, transaction, afterCommit } = yield* Store
      const audience = yield* Audience
      const folder = join((yield* Paths).state, "web", "files")

      const first = ([row]: ReadonlyArray<Row>): ChatMessage | undefined => row && toMessage(row)
      const announce = (message: ChatMessage): Effect.Effect<void> =>
        afterCommit(audience.tell({ type: "message", message }))

      yield* (yield* Hooks).on(
        "housekeeping",
        Effect.fnUntraced(function* () {
          const cutoff = (yield* Clock.currentTimeMillis) - Duration.toMillis(KEEP)
          yield* sql`
            delete from web_messages where at < ${cutoff} or id <= (select max(id) from web_messages) - ${KEEP_ROWS}`
          yield* sweep(folder, { ...FILE_RETENTION, inUse: () => false })
        }),
      )

      return History.of({
        folder,
        add: Effect.fnUntraced(function* (route, key, body, kept) {
          const files = kept.map(({ id, name, size, shownAs }) => ({ id, name, size, shownAs }))
          const message = first(
            yield* sql<Row>`
              insert into web_messages (route, key, body, at)
              values (${route}, ${key}, ${JSON.stringify({ ...body, files })}, ${yield* Clock.currentTimeMillis})
              returning *`,
          ) as ChatMessage
          for (const { id, name, path } of kept)
            yield* sql`insert into web_files values (${id}, ${message.id}, ${name}, ${path})`
          yield* announce(message)
          return message
        }, transaction),
        change: Effect.fnUntraced(function* (route, id, fields) {
          const message = first(
            yield* sql<Row>`
              update web_messages set body = json_patch(body, ${JSON.stringify(fields)}), revision = revision + 1
              where id = ${id} and route = ${route} returning *`,
          )
          if (message) yield* announce(message)
          return message !== undefined
        }),
        get: (id) => Effect.map(sql<Row>`select * from web_messages where id = ${id ?? 0}`, first),
        byKey: (key) => Effect.map(sql<Row>`select * from web_messages where key = ${key}`, first),
        page: (route, before = Number.MAX_SAFE_INTEGER) =>
          Effect.map(
            sql<Row>`
              select * from web_messages where route = ${route} and id < ${before} order by id desc limit ${PAGE + 1}`,
            (rows) => ({
              messages: rows.slice(0, PAGE).map(toMessage).reverse(),
              hasEarlier: rows.length > PAGE,
            }),
          ),
        latest: (route) =>
          Effect.map(
            sql<{ id: number | null }>`select max(id) as id from web_messages where route = ${route}`,
            ([row]) => row?.id ?? 0,
          ),
        file: (id) =>
          Effect.map(sql<KeptFile>`select name, path from web_files where id = ${id}`, ([row]) => row),
      })
    }),
  )
}
