import { FastCheck } from "effect"
import { expect, test } from "vitest"
import { speakable, splitSpeech } from "./Speakable.ts"

test.each([
  ["# Done ✅\n\nAll **12** tests _pass_ in `my_file.ts` 🎉", "Done.\nAll 12 tests pass in my_file.ts."],
  ["Run:\r\n```sh\r\nrm -rf build\r\n```\r\nThen wait.", "Run:\nCode block.\nThen wait."],
  ["See [the docs](https://a.example/x) or https://b.example/y?z=1.", "See the docs or a link."],
  ["1. Build\n2. Test\n   - [x] unit", "1. Build.\n2. Test.\nunit."],
  ["| Name | Time |\n|---|---|\n| api | 3 s |", "Name, Time.\napi, 3 s."],
  ["> Tom &amp; Jo use Optional<str>", "Tom & Jo use Optional str."],
  ["नमस्ते 👋🏽", "नमस्ते."],
  ["**注意：**先备份。\uE200cite\uE202turn0search0\uE201", "注意：先备份。"],
  ["\u001B[31mFAIL\u001B[0m in C:\\app\\_tmp, as 2*3*4 < 25", "FAIL in C:\\app\\_tmp, as 2*3*4 < 25."],
  ["2. Yes\n5. No\n\n[ERROR]: timeout", "2. Yes.\n5. No.\n[ERROR]: timeout."],
  ["Loud [[volm 1]] now", "Loud volm 1 now."],
])("%j is read as %j", (markdown, spoken) => expect(speakable(markdown)).toBe(spoken))

test.each(["", "👍", "```\nls\n```", "https://a.example", "---"])("%j has nothing to say", (markdown) =>
  expect(speakable(markdown)).toBeUndefined(),
)

test("a long answer stops at a sentence, and says that it does", () => {
  const spoken = speakable("One more sentence. ".repeat(20_000))
  expect(spoken.length).toBeLessThan(10_100)
  expect(spoken).toMatch(/sentence\.\nThe rest is in the text\.$/)
})

test("Markdown too tangled to parse is still read", () => {
  expect(speakable(`${"> ".repeat(5000)}deep`)).toBe("deep")
})

test("splitting keeps every character, within the limit", () => {
  const piece = FastCheck.constantFrom("a", "word", " ", ". ", "\n", "。", "𝒳")
  FastCheck.assert(
    FastCheck.property(
      FastCheck.array(piece, { maxLength: 60 }),
      FastCheck.integer({ min: 2, max: 20 }),
      (parts, limit) => {
        const pieces = splitSpeech(parts.join(""), limit)
        expect(pieces.join("").replace(/\s/g, "")).toBe(parts.join("").replace(/\s/g, ""))
        expect(pieces.every((it) => it !== "" && it.length <= limit && it.isWellFormed())).toBe(true)
      },
    ),
    { seed: 1 },
  )
})
