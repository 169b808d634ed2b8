// Decodes the rows of a query, and their JSON columns, with Schema.
// @effect/sql's SqlSchema fails a whole query for one bad row, which would block that row's chat.
import { Clock, Duration, Effect, Either, ParseResult, Schema } from "effect"
import { RouteId } from "../ports/Route.ts"
import type { AnyRow } from "../ports/Tables.ts"

/** A text column that holds JSON. Decoding drops unknown fields, and puts the others in the schema's order. */
export const JsonColumn = <A, I>(schema: Schema.Schema<A, I>): Schema.Schema<A, string> =>
  Schema.parseJson(schema)

/** A column of 0 or 1. */
export const BooleanColumn = Schema.transform(Schema.Number, Schema.Boolean, {
  decode: (value) => value !== 0,
  encode: Number,
})

/** A column that may be null, which reads as undefined. */
export const OptionalColumn = <A, I>(schema: Schema.Schema<A, I>): Schema.Schema<A | undefined, I | null> =>
  Schema.transform(Schema.NullOr(schema), Schema.Any as Schema.Schema<A | undefined>, {
    decode: (value) => value ?? undefined,
    encode: (value) => value ?? null,
  })

/** For a column that its row can do without: a value that does not decode reads as `fallback`. */
export const LenientColumn = <A, I>(schema: Schema.Schema<A, I>, fallback: NoInfer<A>): Schema.Schema<A, I> =>
  schema.annotations({ decodingFallback: () => Either.right(fallback) })

type Query<R> = Effect.Effect<ReadonlyArray<unknown>, never, R>

interface Rows<A> {
  /**
   * A row that does not decode is logged and left out. Where it would be selected again and again, as at the head
   * of a queue, move it out of the way in `onBadRow`.
   */
  readonly all: <R>(
    query: Query<R>,
    onBadRow?: (row: AnyRow) => Effect.Effect<unknown>,
  ) => Effect.Effect<ReadonlyArray<A>, never, R>
  readonly first: <R>(query: Query<R>) => Effect.Effect<A | undefined, never, R>
  /** For a query that always has a row, such as a count or `insert … returning`. It dies without one. */
  readonly one: <R>(query: Query<R>) => Effect.Effect<A, never, R>
}

/** Names the fields alone, since their values may be chat text or secrets. */
const badFields = (issue: ParseResult.ParseIssue): string =>
  [...new Set(ParseResult.ArrayFormatter.formatIssueSync(issue).map(({ path }) => path.join(".")))].join(", ")

/** Call it once for each shape of row, at the top of the module. `table` names the rows in the log. */
export const rowsOf = <A, I>(table: string, schema: Schema.Schema<A, I>): Rows<A> => {
  let parser: ((row: unknown) => Either.Either<A, ParseResult.ParseIssue>) | undefined

  const all: Rows<A>["all"] = (query, onBadRow) =>
    Effect.flatMap(query, (rows) => {
      // Built on first use, to keep it out of the start-up.
      parser ??= ParseResult.decodeUnknownEither(schema)
      const decoded: Array<A> = []
      const reports: Array<Effect.Effect<unknown>> = []
      for (const row of rows) {
        const result = parser(row)
        if (Either.isRight(result)) decoded.push(result.right)
        else
          reports.push(
            Effect.logError(`Cannot read a row of ${table}. Bad fields: ${badFields(result.left)}`),
            onBadRow?.(row as AnyRow) ?? Effect.void,
          )
      }
      return reports.length === 0 ? Effect.succeed(decoded) : Effect.as(Effect.all(reports), decoded)
    })

  return {
    all,
    first: (query) => Effect.map(all(query), (rows) => rows[0]),
    one: (query) =>
      Effect.flatMap(all(query), ([row]) =>
        row === undefined ? Effect.dieMessage(`A query of ${table} returned no row`) : Effect.succeed(row),
      ),
  }
}

/** Makes a reader for queries of one numeric column named `id`. */
export const idReader = <Id>(id: Schema.Schema<Id, number>) => {
  const { all } = rowsOf("ids", Schema.Struct({ id }))
  return <R>(query: Query<R>): Effect.Effect<ReadonlyArray<Id>, never, R> =>
    Effect.map(all(query), (rows) => rows.map((row) => row.id))
}
export const idsOf = idReader(Schema.Number)
export const routeIdsOf = idReader(RouteId)

const textRows = rowsOf("texts", Schema.Struct({ text: Schema.String }))

/** For a query of one text column named `text`. */
export const textsOf = <R>(query: Query<R>): Effect.Effect<ReadonlyArray<string>, never, R> =>
  Effect.map(textRows.all(query), (rows) => rows.map(({ text }) => text))

export const hasRows = <R>(query: Query<R>): Effect.Effect<boolean, never, R> =>
  Effect.map(query, (rows) => rows.length > 0)

/** The time that long ago, to compare with a column. */
export const ago = (age: Duration.Duration): Effect.Effect<number> =>
  Effect.map(Clock.currentTimeMillis, (now) => now - Duration.toMillis(age))

/** For an `OptionalColumn` of JSON. */
export const toJson = (value: object | undefined): string | null => (value ? JSON.stringify(value) : null)
