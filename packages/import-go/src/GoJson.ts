// Decodes JSON as Go writes it.
import { Either, ParseResult, Schema } from "effect"

/** Go writes an empty list or map as null, and reads an absent field as its zero value. */
export const orElse = <A, I>(schema: Schema.Schema<A, I>, zero: A) =>
  Schema.optionalWith(schema, { nullable: true, default: () => zero })

export const text = orElse(Schema.String, "")
export const integer = orElse(Schema.Int, 0)
export const flag = orElse(Schema.Boolean, false)

/** Milliseconds, or undefined for Go's unset time and for one with no zone. */
export const timeOf = (time: string): number | undefined => {
  const at = /^\d{4}-\d\d-\d\d[T ].*(Z|[+-]\d\d:?\d\d)$/i.test(time) ? Date.parse(time) : NaN
  return at > 0 ? at : undefined
}

/** A failure names the field and never quotes it, since it may be chat text. */
export const decodeWith =
  <A, I>(schema: Schema.Schema<A, I>) =>
  (value: unknown): Either.Either<A, string> =>
    Either.mapLeft(Schema.decodeUnknownEither(schema)(value), (error) => {
      const path = ParseResult.ArrayFormatter.formatErrorSync(error)[0]?.path.join(".")
      return path ? `${path} is missing or has the wrong type` : "it is not a JSON object"
    })
