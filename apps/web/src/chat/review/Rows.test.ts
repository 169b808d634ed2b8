import { expect, it } from "vitest"
import { piecesOf } from "./Pieces.ts"
import { blocksOf, rowsOfFile, rowsOfHunks } from "./Rows.ts"

const drawn = (hunks) =>
  rowsOfHunks(hunks).map(
    (row) =>
      `${row.kind} ${row.line} ${piecesOf(row, undefined)
        .map(({ text, isChanged }) => (isChanged ? `[${text}]` : text))
        .join("")}`,
  )

it("numbers lines, and marks the words that changed in the line that each became", () => {
  const hunks =
    "@@ -10,2 +20,3 @@ function page\n keep\n-const size = 10\n+// A limit.\n+const size = limit ?? 10\n\\ No newline at end of file"
  expect(drawn(hunks)).toEqual([
    "gap 0 function page",
    "same 20 keep",
    "removed 11 const size = 10",
    "added 21 // A limit.",
    "added 22 const size = [limit ??] 10",
    "note 0 No newline at end of file",
  ])
})

it("shows what could hide code, and a line ending only where it differs", () => {
  expect(drawn("@@ -1 +1 @@\n-a b c\r\n+a b c\n x\u202Ey")).toEqual([
    "removed 1 a b c[␍]",
    "added 1 a b c",
    "same 2 x⟨U+202E⟩y",
  ])
  expect(rowsOfFile("a\r\nb\r\n").map(({ text }) => text)).toEqual(["a", "b"])
})

it("blocks hold every row once", () => {
  const rows = rowsOfFile("function a() {\n  b()\n}\n\n".repeat(100))
  const blocks = blocksOf(rows)
  expect(blocks.flatMap((it) => it.rows)).toEqual(rows)
  expect(new Set(blocks.map((it) => it.rows[0].text))).toEqual(new Set(["function a() {"]))
})
