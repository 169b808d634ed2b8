// Schemas for tools' arguments.
import { Schema } from "effect"

/** A tool's argument, with its description for the model. */
export const required = <A, I>(schema: Schema.Schema<A, I>, description: string) =>
  Schema.propertySignature(schema).annotations({ description })

export const optional = <A, I>(schema: Schema.Schema<A, I>, description: string) =>
  Schema.optionalWith(schema, { exact: true }).annotations({ description })

/** Models copy ids out of text, so digits in a string count too. */
export const Integer = Schema.transform(
  Schema.Union(Schema.Number, Schema.String).annotations({ jsonSchema: { type: "integer" } }),
  Schema.Number.pipe(Schema.int({ message: () => "Give a whole number." })),
  { decode: (value) => (value === "" ? NaN : Number(value)), encode: (value) => value },
)
