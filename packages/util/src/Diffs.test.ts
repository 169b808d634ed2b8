import { expect, it } from "vitest"
import { countChanges, hunksBetween } from "./Diffs.ts"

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
