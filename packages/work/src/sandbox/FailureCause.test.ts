import { readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { causeOf, condense, makeOutputLog } from "./FailureCause.ts"

/** Each file is what the real tool printed. */
const outputOf = (name) => readFileSync(new URL(`outputs/${name}.txt`, import.meta.url), "utf8")

const CAUSES = {
  "node-tap": ["adds prices", "2 !== 3", "a.test.mjs:3", "Cannot read properties of null"],
  "node-spec": ["adds prices", "2 !== 3", "a.test.mjs:3", "Cannot read properties of null"],
  "node-crash": ["Cannot find module 'left-pad-x'"],
  vitest: ["adds prices", "expected { total: 2 } to deeply equal { total: 3 }"],
  tsc: ["cart.ts(1,7): error TS2322", "Cannot find name 'missing'"],
  pytest: ["assert 2 == 3", "test_cart.py:8"],
  python: ["JSONDecodeError: Expecting property name"],
  "cargo-test": ["panicked at src/lib.rs:4:35", "left: 2", "right: 3"],
  "cargo-build": ["mismatched types", "src/lib.rs:1:25", "expected `u32`, found `&str`"],
  make: ["cart.c:1:25: error: ‘total’ undeclared"],
}

it.each(Object.entries(CAUSES))(
  "finds the cause in the output of %s, however much surrounds it",
  (name, causes) => {
    const chatter = Array.from({ length: 3000 }, (_, n) => `ok ${n} - a test that passes\n`).join("")
    const log = makeOutputLog()
    for (const text of [chatter, outputOf(name), chatter, chatter])
      for (const line of text.split(/^/m)) log.add(line)
    for (const output of [outputOf(name), log.text()]) {
      const forAgent = condense(output, 6000)
      const forPerson = causeOf(forAgent, 600)
      for (const cause of causes) expect(forPerson).toContain(cause)
      expect(forAgent).not.toMatch(/\(node:internal|\/rustc\//)
      expect([forAgent.length <= 6000, forPerson.length <= 600]).toEqual([true, true])
    }
  },
)

it("shows the end of output that states no failure, without colours or overwritten progress", () => {
  expect(causeOf("10%\r100%\n\x1b[31mtwo left\x1b[0m\n", 600)).toBe("100%\ntwo left")
  expect(causeOf(`${"line\n".repeat(500)}last`, 20)).toBe("…\nline\nline\nlast")
})
