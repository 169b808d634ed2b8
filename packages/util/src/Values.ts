// Reads nested values of unknown shape.
import { Predicate } from "effect"

/** The value under these keys of parsed JSON or TOML, if there is one. */
export const valueAt = (value: unknown, keys: ReadonlyArray<string>): unknown =>
  keys.reduce(
    (inner, key) => (Predicate.isRecord(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined),
    value,
  )
