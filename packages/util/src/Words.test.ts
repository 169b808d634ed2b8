import { seeded } from "@c3/testkit/Fuzz"
import { FastCheck as fc } from "effect"
import { expect, it } from "vitest"
import { joinWords, splitWords } from "./Words.ts"

const SEEDED = seeded(9, 300)
const bare = fc.stringMatching(/^[a-zA-Z0-9é日/.:=][a-zA-Z0-9é日/.:='’-]{0,7}$/)
const phrase = fc.stringMatching(/^[a-zA-Z0-9é日 .-]{0,12}$/)
const quotes = fc.constantFrom('""', "“”", "„“", "«»", "''", "‘’")
const gap = fc.constantFrom(" ", "  ", "\t", "\n", "\r\n", "\u00A0")

const typed = fc.oneof(
  bare.map((text) => [text, { text, quoted: false }] as const),
  fc
    .tuple(phrase, quotes)
    .map(([text, [open, close]]) => [open + text + close, { text, quoted: true }] as const),
)

it("reads the same words whatever the quotes and the spaces", () =>
  fc.assert(
    fc.property(gap, fc.array(fc.tuple(typed, gap)), (lead, words) => {
      const line = lead + words.map(([[text], space]) => text + space).join("")
      expect(splitWords(line)).toEqual(words.map(([[, word]]) => word))
    }),
    SEEDED,
  ))

it("drops nothing but quotes and spaces from any text", () => {
  const pieces = fc.oneof(
    fc.constantFrom(..."\"“”„«»'‘’ \n".split("")),
    fc.string({ unit: "grapheme", maxLength: 3 }),
  )
  const essence = (text) => text.replace(/[\\"“”„«»'‘’\s–—-]/g, "")
  fc.assert(
    fc.property(fc.string({ unit: pieces }), (text) => {
      expect(essence(joinWords(splitWords(text)))).toBe(essence(text))
    }),
    SEEDED,
  )
})

it("reads a phone's dash as -- before a flag, and leaves a quoted one alone", () =>
  fc.assert(
    fc.property(fc.constantFrom("–", "—"), fc.stringMatching(/^[a-z]{1,8}$/), (dash, flag) => {
      expect(joinWords(splitWords(`${dash}${flag} "${dash}${flag}" 2${dash}5`))).toBe(
        `--${flag} ${dash}${flag} 2${dash}5`,
      )
    }),
    SEEDED,
  ))

it.each([
  ["api ~/My\\ Projects/web\\ app codex", ["api", "~/My Projects/web app", "codex"]],
  ["/tmp/Tom\\'s\\ \\(old\\) /tmp/a\\&b", ["/tmp/Tom's (old)", "/tmp/a&b"]],
  ["C:\\ next", ["C:\\", "next"]],
  ["C:\\proj\\ codex", ["C:\\proj\\", "codex"]],
  ["..\\web\\ \\\\nas\\share\\ C:\\$x\\(a)", ["..\\web\\", "\\\\nas\\share\\", "C:\\$x\\(a)"]],
  ["web\\ --model haiku", ["web\\", "--model", "haiku"]],
  ['"C:\\My Projects\\" next', ["C:\\My Projects\\", "next"]],
])("reads the backslashes in %s", (line, words) => {
  expect(splitWords(line).map(({ text }) => text)).toEqual(words)
})
