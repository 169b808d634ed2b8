// What the property tests share. `C3_FUZZ_SEED` gives them another seed, and `C3_FUZZ_TIMES` that many times the cases.
import { FastCheck as fc } from "effect"

export const seeded = (seed: number, numRuns = 100) => ({
  seed: Number(process.env.C3_FUZZ_SEED ?? seed),
  numRuns: numRuns * Number(process.env.C3_FUZZ_TIMES ?? 1),
})

/** Up to `most` of these pieces, run together. */
export const scraps = (pieces: ReadonlyArray<string>, most: number): fc.Arbitrary<string> =>
  fc.array(fc.constantFrom(...pieces), { maxLength: most, size: "max" }).map((it) => it.join(""))

const ODD_SCALARS = [undefined, null, true, false, 0, -1, 1.5, 2 ** 53, 1e300]
const ODD_TEXTS = ["", " ", "x", "7", "\0", "\uD83D", "__proto__", "constructor", "é".repeat(5000)]
const ODD_SHAPES = [[], [null], [[]], ["x", 7], {}, { toString: 7 }, JSON.parse('{"__proto__":{"a":1}}')]
const oddValue = fc.constantFrom<unknown>(...ODD_SCALARS, ...ODD_TEXTS, ...ODD_SHAPES)

const pathsIn = (value: unknown): Array<Array<string>> =>
  Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, inner]) => [
    [key],
    ...pathsIn(inner).map((path) => [key, ...path]),
  ])

const replaced = (value: unknown, [key, ...rest]: ReadonlyArray<string>, by: unknown): unknown => {
  if (key === undefined) return by
  if (typeof value !== "object" || value === null) return value
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Record<string, unknown>
  return Object.assign(copy, { [key]: replaced(copy[key], rest, by) })
}

/** One of these good frames, with a field or two, at any depth, missing or odd. Random bytes never get that far. */
export const damaged = <Frame extends object>(frames: ReadonlyArray<Frame>): fc.Arbitrary<Frame> =>
  fc
    .constantFrom(...frames)
    .chain((frame) =>
      fc
        .array(fc.tuple(fc.constantFrom(...pathsIn(frame)), oddValue), { minLength: 1, maxLength: 2 })
        .map(
          (changes) => changes.reduce<unknown>((it, [path, by]) => replaced(it, path, by), frame) as Frame,
        ),
    )

/** A line that is no JSON object: a frame cut short, another value, or any bytes. */
export const brokenLine = (frames: ReadonlyArray<object>): fc.Arbitrary<Buffer> =>
  fc.oneof(
    fc
      .tuple(fc.constantFrom(...frames.map((it) => JSON.stringify(it))), fc.nat())
      .map(([text, at]) => Buffer.from(text.slice(0, 1 + (at % (text.length - 1))))),
    fc
      .constantFrom("null", "7", '"x"', "[]", "[{}]", "{}{}", '{"id":007,', "[".repeat(20_000))
      .map((it) => Buffer.from(it)),
    fc
      .uint8Array({ maxLength: 60 })
      .map((bytes) => Buffer.from([0x21, ...bytes.filter((it) => it !== 0x0a)])),
  )
