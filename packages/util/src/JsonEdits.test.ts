import { parse } from "jsonc-parser"
import { expect, test } from "vitest"
import { editJson } from "./JsonEdits.ts"

const read = (text) => {
  const errors = []
  const value = parse(text, errors, { allowTrailingComma: true })
  expect(errors, text).toEqual([])
  return value
}

test.each([
  '{"servers":{"a":1}}',
  '{ "servers": {} }\n',
  '{\n  "servers": {\n    "a": { "x": [1, 2] } // mine\n  }\n}\n',
  '{\r\n\t"servers": {\r\n\t\t"a": 1, /* one */\r\n\t\t// "b": 2,\r\n\t},\r\n}',
  '{\n    "servers": { // none yet\n    }\n}',
  '{"servers": {"shadowed": 1}, "servers": {"a": 1}}',
])("adding a key and removing it gives back %j", (text) => {
  const added = editJson(text, [[["servers", "c3"], { args: ["$&"] }]])
  expect(read(added)).toEqual({ servers: { ...read(text).servers, c3: { args: ["$&"] } } })
  expect(editJson(added, [[["servers", "c3"], undefined]])).toBe(text)
})

test("an addition follows the file's indentation and line ends, and a comment stays with its line", () => {
  expect(editJson('{\r\n\t"a": 1 // mine\r\n}', [[["b", "c", -1], 2]])).toBe(
    '{\r\n\t"a": 1, // mine\r\n\t"b": {\r\n\t\t"c": [\r\n\t\t\t2\r\n\t\t]\r\n\t}\r\n}',
  )
})

test.each([0, 1, 2])("removing item %i keeps every comment", (index) => {
  const left = editJson('{"list": [ // w\n 0, // x\n 1 /* y */, // z\n 2]}', [[["list", index], undefined]])
  expect(read(left).list).toEqual([0, 1, 2].filter((item) => item !== index))
  expect(left.match(/\b[w-z]\b/g)).toEqual(["w", "x", "y", "z"])
})

test("a file that is empty, or only a comment, gets an object", () => {
  expect(editJson("", [[["a"], 1]])).toBe('{\n  "a": 1\n}\n')
  expect(editJson("// later", [[["a"], 1]])).toBe('// later\n{\n  "a": 1\n}\n')
})
