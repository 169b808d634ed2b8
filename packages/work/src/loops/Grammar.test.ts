import { seeded } from "@c3/testkit/Fuzz"
import { Either, FastCheck } from "effect"
import { expect, it } from "vitest"
import { parseAddressed, unquote } from "../tasks/Grammar.ts"
import { describeCondition, parseCondition } from "./Condition.ts"
import { parseLoop } from "./LoopRequest.ts"

const { array, assert, constantFrom, fullUnicodeString, integer, oneof, property, record } = FastCheck
const SEEDED = seeded(6, 300)
const read = (text) => Either.getOrUndefined(Either.map(parseCondition(text), describeCondition))

const words = array(constantFrom("fix", "the", "tests", "/users", "a.md", "it's", "über", "$x", "&&", "-q"), {
  minLength: 1,
  maxLength: 6,
}).map((it) => `do ${it.join(" ")}`)
const conditions = oneof(
  record({ kind: constantFrom("command"), command: words }),
  record({ kind: constantFrom("file_exists"), path: words }),
  record({ kind: constantFrom("file_contains"), path: words, text: words.map((it) => `${it}: ok`) }),
  record({ kind: constantFrom("llm_judge"), rubric: words }),
  record({ kind: constantFrom("manual"), message: oneof(words, constantFrom("")) }),
)
const quotes = constantFrom(["", ""], ['"', '"'], ["“", "”"])
const dashes = constantFrom("--", "—", "–")

it("reads a loop the same, however it is typed", () => {
  const typed = { goal: words, condition: conditions, max: integer({ min: 1, max: 100 }), quotes, dashes }
  const form = constantFrom("until", "flags", "flags first")
  assert(
    property(record(typed), form, constantFrom(" ", "  ", "\r\n"), (it, style, space) => {
      const quoted = (text) => it.quotes.join(text)
      const condition = quoted(describeCondition(it.condition).replace(/^\w+/, (kind) => kind.toUpperCase()))
      const flags = [`${it.dashes}done-when ${condition}`, `${it.dashes}Max=${it.max}`]
      const tail = { until: ["Until", condition, `max ${it.max}`], flags, "flags first": flags.toReversed() }
      const { name, rest } = parseAddressed(["pear", quoted(it.goal), ...tail[style]].join(space))
      const { goal, max, doneWhen } = parseLoop(rest)
      expect([name, goal, max]).toEqual(["pear", it.goal, String(it.max)])
      expect(parseCondition(doneWhen)).toEqual(Either.right(it.condition))
    }),
    SEEDED,
  )
})

it("answers any text with a condition or an example", () => {
  const start = constantFrom("", "command:", "file_contains:", "file ", "manual", '"')
  assert(
    property(start, fullUnicodeString(), (prefix, text) => {
      const result = parseCondition(parseLoop(`go until ${prefix}${text}`).doneWhen)
      if (Either.isLeft(result)) expect(result.left.message).toMatch(/command:npm test|at most/)
      else expect(read(describeCondition(result.right))).toBeDefined()
    }),
    SEEDED,
  )
})

it.each([
  ["fix tests until pytest passes", "fix tests", "command:pytest"],
  ["brief until file output/brief.md exists max 5", "brief", "file_exists:output/brief.md"],
  ["go until result.txt contains “all OK”", "go", "file_contains:result.txt:all OK"],
  ["retry until it works until `npm test` passes", "retry until it works", "command:npm test"],
  ["go until command:until make; do :; done", "go", "command:until make; do :; done"],
  ['set max 3 —done-when "command:lint --max 0"', "set max 3", "command:lint --max 0"],
  ["go until command:go\u00a0test ./…", "go", "command:go test ./..."],
  ["go until command:grep 'Loading…' log", "go", "command:grep 'Loading…' log"],
  ["go until log.txt contains “Loading…”", "go", "file_contains:log.txt:Loading…"],
  ["go until command:grep —quiet “a b” c", "go", 'command:grep --quiet "a b" c'],
  ['go --done-when "command:grep -q "a b" c"', "go", 'command:grep -q "a b" c'],
  ['go until command:"./my check"', "go", 'command:"./my check"'],
  ["go until command: `npm test`", "go", "command:npm test"],
  ["go until I approve", "go", "manual"],
  ["go until the build passes", "go", undefined],
  ["go until all tests pass", "go", undefined],
  ["go until comand:pytest", "go", undefined],
  ["go until command:", "go", undefined],
])("%s", (text, goal, condition) => {
  const parsed = parseLoop(text)
  expect([parsed.goal, read(parsed.doneWhen)]).toEqual([goal, condition])
})

it("keeps a task's own quotes, flags and lines", () => {
  expect(unquote('"a" or "b"')).toBe('"a" or "b"')
  expect(parseAddressed("—in-place pear: use sed --in-place\n  on it")).toEqual({
    name: "pear",
    rest: "use sed --in-place\n  on it",
    inPlace: true,
    confirm: false,
  })
})
