import { Effect, Schema } from "effect"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, expect, it } from "vitest"
import { loadConfig } from "./Config.ts"
import { section } from "./ConfigKeys.ts"

const { optional, optionalWith, Struct } = Schema
const garden = section(
  Struct({
    garden: optional(
      Struct({
        weed_patterns: optionalWith(Schema.Array(Schema.String), { default: () => [] }),
        beds: optional(
          Schema.Record({ key: Schema.String, value: Struct({ open: optional(Schema.Boolean) }) }),
        ),
      }),
    ),
  }),
)
const folder = mkdtempSync(join(tmpdir(), "c3-config-"))
afterAll(() => rmSync(folder, { recursive: true }))

const file = (keys) => `{\n"schema_version": 1,\n${keys}\n}`

it.each([
  [file('"other": { "Garden": 1 }, "garden": { "beds": { "Open": {}, "b": {} }, "note": 1 }'), "all valid"],
  [file('"Garden": {}'), 'Garden: write this key as "garden"'],
  [file('"garden": { "weedPattern": [] }'), 'garden.weedPattern: write this key as "weed_patterns"'],
  [file('"garden": { "beds": { "a": { "Open": true } } }'), 'garden.beds.a.Open: write this key as "open"'],
  [file('"garden": { "beds": {} },\n"garden": {}'), '"garden" a second time at line 4'],
  [file('"garden": { "weed_patterns": "dock" }'), "garden.weed_patterns: expected a list in [ ]."],
  [file('"garden": true'), "garden: expected keys and values in { }."],
  [file('"auto_attach_on_resume": "no"'), "expected true or false, with no quotes"],
  [file('"auto_attach_on_resume": False'), "line 3, column 26: it has a bare word"],
  ["```json\n{}\n```", "Markdown fence"],
  ["\n", "is empty"],
])("names the cause in %j", (text, cause) => {
  const path = join(folder, "mappings.json")
  writeFileSync(path, text)
  const verdict = Effect.match(loadConfig(path, [garden]), {
    onSuccess: () => "all valid",
    onFailure: (refusal) => refusal.message,
  })
  expect(Effect.runSync(verdict)).toContain(cause)
})
