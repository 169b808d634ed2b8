import { seeded } from "@c3/testkit/Fuzz"
import { Either, FastCheck as fc } from "effect"
import { expect, it } from "vitest"
import { parseDrain, select } from "./DrainGrammar.ts"

const SEEDED = seeded(9, 500)
const number = fc.integer({ min: 0, max: 40 })
const anyCase = (word) => fc.mixedCase(fc.constant(word))
const plainWord = fc
  .stringMatching(/^[a-z]{1,5}[0-9]?$/)
  .filter((word) => !["to", "all", "first"].includes(word))
/** Only quotes make these safe in a name. */
const trickyWord = fc.oneof(plainWord, fc.constantFrom("to", "all", "first", "3", "2-5"))
const nameOf = (word) => fc.array(word, { minLength: 1, maxLength: 3 }).map((words) => words.join(" "))

/** Each gives what is typed, and what it means. */
const reference = fc.oneof(
  nameOf(plainWord).map((name) => [name, { name }]),
  fc
    .tuple(nameOf(trickyWord), fc.constantFrom('""', "“”"))
    .map(([name, [open, close]]) => [open + name + close, { name }]),
  fc.tuple(anyCase("name:"), number).map(([prefix, name]) => [prefix + name, { name: String(name) }]),
  number.map((serial) => [String(serial), { serial }]),
)
const selector = fc.oneof(
  anyCase("all").map((text) => [text, { kind: "all" }]),
  fc
    .tuple(fc.oneof(anyCase("first "), fc.constant("")), number)
    .map(([word, amount]) => [word + amount, { kind: "first", amount }]),
  fc
    .tuple(number, fc.constantFrom("-", " - ", "–", "—", "..", " .. ", "...", "…", " to ", " TO "), number)
    .map(([from, dash, to]) => [from + dash + to, { kind: "range", from, to }]),
)

it("reads every way to type a drain", () =>
  fc.assert(
    fc.property(
      reference,
      selector,
      fc.option(fc.tuple(anyCase("to"), reference), { nil: undefined }),
      fc.constantFrom(" ", "   ", "\n"),
      ([sourceText, source], [selectorText, selected], tail, gap) => {
        const [to, [targetText, target] = []] = tail ?? []
        // `3 to 5` is a range.
        fc.pre(!(/^\d+$/.test(selectorText) && target && "serial" in target))
        const line = [sourceText, selectorText, to, targetText]
          .filter((part) => typeof part === "string")
          .join(gap)
        expect(parseDrain(line), line).toEqual(Either.right({ source, selector: selected, target }))
      },
    ),
    SEEDED,
  ))

it("refuses, with an example, a line that picks no messages", () =>
  fc.assert(
    fc.property(
      fc.array(fc.oneof(plainWord, fc.constantFrom("to", "first", '"all"', "“3”", "-", '"'))),
      (words) => {
        expect(Either.flip(parseDrain(words.join(" "))).pipe(Either.getOrThrow).message).toContain(
          "For example",
        )
      },
    ),
    SEEDED,
  ))

it("selects just the positions that were named, or nothing", () =>
  fc.assert(
    fc.property(selector, number, ([, selected], length) => {
      const { kind, from = 1, amount = length, to = amount } = selected
      const positions = Array.from({ length }, (_, index) => index + 1).filter((at) => at >= from && at <= to)
      // A range is exact, while "first 5" of three means those three.
      const whole = positions.length > 0 && (kind !== "range" || positions.length === to - from + 1)
      expect(Either.getOrUndefined(select(selected, length))).toEqual(
        whole ? [positions[0], positions.at(-1)] : undefined,
      )
    }),
    SEEDED,
  ))
