// What messages and pages showed. A button carries only a view's id, so it acts on the same thing after a restart.
import { RouteId } from "@c3/core/ports/Route"
import { Hooks } from "@c3/core/runtime/Hooks"
import { ago, hasRows, JsonColumn, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { shortHash } from "@c3/util/ShortHash"
import { Clock, Context, Duration, Effect, Layer, Schema } from "effect"
import { ChangedFile, FolderEntry, Summary } from "./Api.ts"
import { PushPlan } from "./git/PushPlan.ts"

const Text = Schema.String
const kind = <Name extends string>(name: Name) => ({ kind: Schema.Literal(name) })
/** Makes two requests for the same thing two views, each of which works once. */
const once = { key: Text }

/** Stored as JSON, so new fields must be optional. */
const View = Schema.Union(
  /** Its items are `ChangedFile`s. One that is part of a commit's preview offers no commit of its own. */
  Schema.Struct({ ...kind("changes"), summary: Summary, isPreview: Schema.optional(Schema.Boolean) }),
  /** Its items are `FolderEntry`s. `cwd` is the folder whose rules apply. */
  Schema.Struct({ ...kind("folder"), cwd: Text, path: Text, entries: Schema.Number, isCut: Schema.Boolean }),
  Schema.Struct({ ...kind("guarded"), cwd: Text, path: Text, stamp: Text }),
  Schema.Struct({ ...kind("command"), ...once, cwd: Text, command: Text, danger: Text }),
  Schema.Struct({ ...kind("comments"), ...once }),
  Schema.Struct({
    ...kind("commit"),
    ...once,
    route: RouteId,
    root: Text,
    all: Schema.Boolean,
    version: Text,
    message: Text,
    isProposed: Schema.Boolean,
  }),
  Schema.Struct({
    ...kind("push"),
    ...once,
    route: RouteId,
    plan: PushPlan,
    task: Schema.optional(Schema.Number),
  }),
)
type View = typeof View.Type
export type ViewOf<Kind extends View["kind"]> = Extract<View, { readonly kind: Kind }>

const KEEP = Duration.days(30)
const MAX_VIEWS = 2000
const MAX_BYTES = 30 * 2 ** 20

const viewRows = rowsOf("review_views", Schema.Struct({ data: JsonColumn(View) }))
const fileRows = rowsOf("review_views", Schema.Struct({ value: JsonColumn(ChangedFile) }))
const entryRows = rowsOf("review_views", Schema.Struct({ value: JsonColumn(FolderEntry) }))

const make = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  yield* (yield* Hooks).on("housekeeping", () =>
    Effect.flatMap(ago(KEEP), (before) => sql`delete from review_views where at < ${before}`),
  )

  const slice = (id: string, from: number, count: number) => sql`
    select value from json_each((select items from review_views where id = ${id})) limit ${count} offset ${from}`

  return {
    /** Returns its id, which is the same for the same view. */
    save: Effect.fnUntraced(function* (view: View, items: ReadonlyArray<ChangedFile | FolderEntry> = []) {
      const [data, list] = [JSON.stringify(view), JSON.stringify(items)]
      const id = shortHash(data + list, 16)
      yield* sql`
        insert into review_views (id, at, size, data, items)
        values (${id}, ${yield* Clock.currentTimeMillis}, ${data.length + list.length}, ${data}, ${list})
        on conflict do update set at = excluded.at`
      yield* sql`
        delete from review_views where id != ${id} and id in (
          select id from (
            select id, row_number() over newest as place, sum(size) over newest as total
            from review_views window newest as (order by at desc, rowid desc))
          where place > ${MAX_VIEWS} or total > ${MAX_BYTES})`
      return id
    }, transaction),
    /** `instead` completes the refusal for one that is no longer kept. */
    get: <Kind extends View["kind"]>(id: string, kinds: ReadonlyArray<Kind>, instead: string) =>
      Effect.flatMap(
        viewRows.first(sql`select data from review_views where id = ${id}`),
        (row): Effect.Effect<ViewOf<Kind>, Refusal> =>
          row && kinds.some((it) => it === row.data.kind)
            ? Effect.succeed(row.data as ViewOf<Kind>)
            : refuse(`That is too old, so nothing was done. ${instead}`),
      ),
    files: (id: string, from: number, count: number) =>
      Effect.map(fileRows.all(slice(id, from, count)), (rows) => rows.map(({ value }) => value)),
    entries: (id: string, from: number, count: number) =>
      Effect.map(entryRows.all(slice(id, from, count)), (rows) => rows.map(({ value }) => value)),
    /** True the first time only, so that a button which is tapped twice acts once. */
    use: (id: string) =>
      hasRows(sql`update review_views set used = 1 where id = ${id} and not used returning id`),
    isUsed: (id: string) => hasRows(sql`select id from review_views where id = ${id} and used`),
  }
})

export class ViewRepo extends Context.Tag("c3/review/ViewRepo")<
  ViewRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(ViewRepo, make)
}
