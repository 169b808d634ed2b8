import { expect, it } from "vitest"
import { countChanges, hunksBetween, textBefore } from "./Diffs.ts"

const numbered = (total: number, word = "line") =>
  Array.from({ length: total }, (_, at) => `${word} ${at + 1}\n`).join("")

it("shows only the lines that change, with two on each side", () => {
  const hunks = hunksBetween(numbered(20), numbered(20).replace("line 10\n", "--ten\n++ten\n"))
  expect(hunks).toBe("@@ -8,5 +8,6 @@\n line 8\n line 9\n-line 10\n+--ten\n+++ten\n line 11\n line 12")
  expect(countChanges(hunks)).toEqual({ added: 2, removed: 1 })
})

it("counts every line as changed when too many differ", () => {
  expect(countChanges(hunksBetween(numbered(900), numbered(800, "row")))).toEqual({
    added: 800,
    removed: 900,
  })
})

it("counts a line that holds a carriage return once", () => {
  expect(countChanges(hunksBetween("", "one\r+two\u2028-three\n"))).toEqual({ added: 1, removed: 0 })
})

it.each([
  [numbered(20), numbered(20).replace("line 10\n", "--ten\n++ten\n").replace("line 1\n", "")],
  ["", "new\n"],
  ["gone\n", ""],
  ["one\r\ntwo\r\n", "one\r\n2\r\n"],
  ["no end", "an end\n"],
  [numbered(600).trim(), ""],
  ["", numbered(600).trim()],
])("works out the text before its hunks (%#)", (before, after) => {
  expect(textBefore(after, hunksBetween(before, after))).toBe(before)
})

it("gives no text for hunks that are malformed, or not where they say", () => {
  const hunks = hunksBetween("a\nb\n", "a\nc\n")
  for (const after of ["a\nd\n", "first\na\nc\n"]) expect(textBefore(after, hunks)).toBeUndefined()
  for (const bad of ["", "words", "@@ -1,9 +1,9 @@\n?"]) expect(textBefore("a\n", bad)).toBeUndefined()
})
