// What a host sends may change with any of its releases, so drivers skip what they cannot read.
import { Option, Schema } from "effect"

/** The decoder returns undefined for a value of another shape. */
export const decoder = <A, I>(schema: Schema.Schema<A, I>): ((value: unknown) => A | undefined) => {
  const decode = Schema.decodeUnknownOption(schema)
  return (value) => Option.getOrUndefined(decode(value))
}
