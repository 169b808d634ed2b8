// The pictures that one posted answer points at, until they are posted too.
import { type Effect, Schema } from "effect"
import { Media } from "../ports/Content.ts"
import { RouteId } from "../ports/Route.ts"
import { SessionInfo } from "../ports/Session.ts"
import { idsOf, JsonColumn, rowsOf } from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

const Picture = Schema.Struct({ path: Schema.String, kind: Media.fields.kind, caption: Schema.String })
export type Picture = typeof Picture.Type

const PictureRow = Schema.Struct({
  route: RouteId,
  author: JsonColumn(SessionInfo.pick("id", "label", "cwd", "subject")),
  pictures: JsonColumn(Schema.Array(Picture)),
})
const rows = rowsOf("pictures", PictureRow)

/** Returns the new row's id. */
export const addPictures = (sql: Sql, { route, author, pictures }: typeof PictureRow.Type) =>
  idsOf(sql`
    insert into pictures (route, author, pictures)
    values (${route}, ${JSON.stringify(author)}, ${JSON.stringify(pictures)}) returning id`)

export const pictureIds = (sql: Sql) => idsOf(sql`select id from pictures`)

/** With none left, the row is deleted. */
export const keepPictures = (sql: Sql, id: number, left: ReadonlyArray<Picture>): Effect.Effect<void> =>
  left.length > 0
    ? sql`update pictures set pictures = ${JSON.stringify(left)} where id = ${id}`
    : sql`delete from pictures where id = ${id}`

export const findPictures = (sql: Sql, id: number) =>
  rows.all(sql`select * from pictures where id = ${id}`, () => keepPictures(sql, id, []))
