import { Schema } from "effect"
import { expect, test } from "vitest"
import { routeSetting } from "./RouteSettings.ts"

test("the default takes no row, and stands in for text that does not decode", () => {
  const numbers = routeSetting("numbers", Schema.parseJson(Schema.Array(Schema.Number)), [])
  expect([numbers.encode([]), numbers.encode([1])]).toEqual([undefined, "[1]"])
  expect([undefined, "[1]", '["one"]', "{"].map((text) => numbers.decode(text))).toEqual([[], [1], [], []])
})
