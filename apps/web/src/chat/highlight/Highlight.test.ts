import { expect, test } from "vitest"
import { highlight, MAX_HIGHLIGHT_LENGTH } from "./Highlight.ts"

test("tokens keep every character, and a comment's colour crosses lines", async () => {
  const code = '/* a\n<b> */\n\nconst c = "d"'
  const lines = await highlight(code, "src/Main.TSX")
  expect(lines.map((line) => line.map(({ text }) => text).join("")).join("\n")).toBe(code)
  expect(lines[1]).toEqual([{ text: "<b> */", look: "hljs-comment" }])
  expect(lines[3][0]).toEqual({ text: "const", look: "hljs-keyword" })
})

test.each([
  ["a = 1", "klingon"],
  ["a = 1", "constructor"],
  ["a".repeat(1001), "py"],
  ["a\n".repeat(MAX_HIGHLIGHT_LENGTH), "py"],
])("case %# stays plain", async (code, hint) => expect(await highlight(code, hint)).toBeUndefined())
