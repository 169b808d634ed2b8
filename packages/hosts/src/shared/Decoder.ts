// What a host sends may change with any of its releases, so drivers skip what they cannot read.
import { Option, Schema, type SchemaAST } from "effect"

/** The decoder returns undefined for a value of another shape. */
export const decoder = <A, I>(
  schema: Schema.Schema<A, I>,
  options?: SchemaAST.ParseOptions,
): ((value: unknown) => A | undefined) => {
  const decode = Schema.decodeUnknownOption(schema, options)
  return (value) => Option.getOrUndefined(decode(value))
}

export const decodeJson = decoder(Schema.parseJson())

/** Hosts write null, or nothing, for a field that they leave out. */
export const maybe = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { nullable: true })

/** An object with any fields, such as a tool's input. */
export const Values = Schema.Record({ key: Schema.String, value: Schema.Unknown })
