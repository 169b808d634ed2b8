// The files that each route has been sent. A trigger on the inbox adds the rows.
import { type Effect, Schema } from "effect"
import { Attachment, Message } from "../ports/Message.ts"
import type { RouteId } from "../ports/Route.ts"
import { JsonColumn, rowsOf } from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

const KEEP_ROWS = 50_000

/** `origin` is the message that brought the file, without its content. */
const KnownFile = Schema.Struct({ attachment: JsonColumn(Attachment), origin: JsonColumn(Message) })
const knownFiles = rowsOf("attachments", KnownFile)

export const findAttachment = (sql: Sql, route: RouteId, fileId: string) =>
  knownFiles.first(sql`
    select attachment, json_set(origin, '$.text', '') as origin from attachments
    where route = ${route} and file_id = ${fileId}`)

export const deleteOldAttachments = (sql: Sql): Effect.Effect<void> =>
  sql`delete from attachments where rowid <= (select max(rowid) from attachments) - ${KEEP_ROWS}`
