import { expect, test } from "vitest"
import { paragraph } from "./Drawing.ts"

test.each([
  ["one two three four", ["one two", "three", "four"]],
  ["abcdefgh ij\n\nk", ["abcdefgh", "ij", "", "k"]],
  ["a abcdefghijk", ["a", "abcdefgh", "ijk"]],
  ["a👨‍💻👨‍💻👨‍💻👨‍💻", ["a👨‍💻👨‍💻👨‍💻", "👨‍💻"]],
])("%j wraps at eight cells, losing only the spaces it breaks at", (text, lines) => {
  expect(paragraph({ columns: 8, colour: false }, [], text)).toEqual(lines)
})
