import { Either } from "effect"
import { expect, test } from "vitest"
import { editToml, parseToml } from "./TomlFile.ts"

const edit = (text, ...edits) =>
  Either.merge(
    Either.flatMap(parseToml("config.toml", text), (file) => editToml(file, edits)).pipe(
      Either.mapLeft(({ message }) => message),
    ),
  )

const SERVER = { set: ["servers", "c3"], to: { command: 'C:\\a "b"', args: ["x"], env: { A: "1" } } }
const OWN = `# mine
model = "m" # why
notes = """
[servers.c3]
x = "#"
"""

[[jobs]]
at = 1979-05-27
big = 9007199254740993

[servers."other.one"] # kept
args = [
  "a", # first
]
`

test.each([
  ["an empty file", ""],
  ["a file with look-alikes in strings", OWN],
  ["CRLF", OWN.replaceAll("\n", "\r\n")],
  ["a file with no final newline", OWN.trimEnd()],
  ["a file that ends in a comment", "[servers.other]\na = 1\n# [servers.old]"],
  ["a file with an empty parent table", "[servers]\n"],
  ["dotted keys", 'servers.other.command = "x"\n'],
  ["an inline table", 'servers = { other = { command = "x" } } # mine\n'],
])("adds a table to %s once, and takes it out without a trace", (_, text) => {
  const added = edit(text, SERVER)
  expect(Either.getOrThrow(parseToml("", added)).value).toMatchObject({ servers: { c3: SERVER.to } })
  expect(/(?<!\r)\n/.test(added)).toBe(!text.includes("\r"))
  expect(edit(added, SERVER)).toBe(added)
  expect(edit(added, { remove: SERVER.set })).toBe(text)
})

test("changes a value in place, and adds a key to the table that exists", () => {
  expect(
    edit(
      "[cli] # top\na = 1 # one\n\n# next\n[other]\nb = 2",
      { set: ["cli"], to: { a: 2, lead: true } },
      { set: ["other", "c"], to: 3 },
      { set: ["root"], to: "r" },
    ),
  ).toBe('root = "r"\n[cli] # top\na = 2 # one\nlead = true\n\n# next\n[other]\nb = 2\nc = 3')
})

test.each([
  ["", '[p]\nallow = ["c3"]\n'],
  ['[p]\nallow = ["a"]\n', '[p]\nallow = ["a", "c3"]\n'],
  ['[p]\nallow = [\n  "a]", # why\n]\n', '[p]\nallow = [\n  "a]", "c3", # why\n]\n'],
  ["[p]\nallow = [ # none\n]\n", '[p]\nallow = ["c3" # none\n]\n'],
  ['[p]\nx = 1\n# allow = ["z"]\n', '[p]\nx = 1\nallow = ["c3"]\n# allow = ["z"]\n'],
  ['p = { allow = ["a"] }\n', 'p = { allow = ["a", "c3"] }\n'],
])("adds to the array in %j once, and takes it out again", (before, after) => {
  const add = { addTo: ["p", "allow"], item: "c3" }
  expect(edit(before, add, add)).toBe(after)
  expect(edit(after, { removeFrom: add.addTo, item: "c3" })).toBe(before)
})

test("removes an item wherever it stands, and keeps the comments", () => {
  expect(edit('a = [\n"c3", # x\n"b", "c3",\n"c3"\n]', { removeFrom: ["a"], item: "c3" })).toBe(
    'a = [\n # x\n"b",\n\n]',
  )
})

test.each([
  ['key = "secret\n', /not valid TOML at line 1/],
  ["a = 1\nkey = “secret”\n", /line 2.*curly quotes/],
  ['servers = "secret"\n', /Cannot change servers.c3/],
  ['[[servers]]\nkey = "secret"\n', /Cannot change servers.c3/],
])("refuses %j without quoting it", (text, reason) => {
  expect(edit(text, SERVER)).toMatch(reason)
  expect(edit(text, SERVER)).not.toContain("secret")
})
