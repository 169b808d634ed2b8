import { toCard } from "@c3/hosts/codex/protocol/Approvals"
import {
  Calls,
  KnownItem,
  LimitsUpdate,
  Notification,
  ServerRequest,
} from "@c3/hosts/codex/protocol/Protocol"
import { REQUESTS } from "@c3/testkit/rigs/CodexServer"
import { Sandbox } from "@c3/testkit/Sandbox"
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv"
import { JSONSchema, Schema } from "effect"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"
import { codexProgram } from "./Codex.ts"

const sandbox = new Sandbox()
const out = sandbox.folder("schema")
beforeAll(
  () =>
    sandbox.spawn(codexProgram(), ["app-server", "generate-json-schema", "--experimental", "--out", out])
      .finished,
)
afterAll(() => sandbox.close())

const load = (name) => JSON.parse(readFileSync(join(out, `${name}.json`), "utf8"))

/** The plain shapes that a schema allows, with references and unions resolved. */
const shapesOf = (node, root) => {
  if (node.$ref) return shapesOf((root.definitions ?? root.$defs)[node.$ref.split("/").at(-1)], root)
  const options = node.oneOf ?? node.anyOf ?? node.allOf
  if (!options)
    return [node.type ?? "any"].flat().map((type) => ({ ...node, type: type.replace("integer", "number") }))
  return options
    .flatMap((it) => shapesOf(it, root))
    .map((it) => ({
      ...it,
      properties: { ...node.properties, ...it.properties },
      required: [...(node.required ?? []), ...(it.required ?? [])],
    }))
}

/** Where c3's schema names something that Codex's lacks, or leaves out something that Codex requires of it. */
const mismatches = (schema, theirRoot, theirNode, sending = false) => {
  const ourRoot = JSONSchema.make(Schema.encodedSchema(schema))
  const compare = (ours, theirs, path) =>
    shapesOf(ours, ourRoot).flatMap((our) => {
      // Items have a test of their own, because c3's schema for them accepts anything with an id.
      if (our.type === "any" || our.type === "null" || /\.(item|items\[\])$/.test(path)) return []
      const faults = shapesOf(theirs, theirRoot).map((their) => {
        if (their.type !== our.type) return [`${path} is no ${our.type}`]
        if (our.enum?.some((value) => !their.enum?.includes(value))) return [`${path} cannot be ${our.enum}`]
        if (our.items) return compare(our.items, their.items, `${path}[]`)
        const unsent = sending ? (their.required ?? []).filter((key) => !our.required?.includes(key)) : []
        return [...unsent.map((key) => `${path}.${key} is required`), ...fields(our, their, path)]
      })
      return faults.sort((left, right) => left.length - right.length)[0]
    })
  const fields = (our, their, path) =>
    Object.entries(our.properties ?? {}).flatMap(([key, inner]) => {
      if (their.properties?.[key]) return compare(inner, their.properties[key], `${path}.${key}`)
      const inOtherVariant = !our.required?.includes(key) && JSON.stringify(theirRoot).includes(`"${key}":`)
      return inOtherVariant ? [] : [`${path}.${key} is missing`]
    })
  return compare(ourRoot, theirNode ?? theirRoot, "")
}

test("the comparison notices a wrong name, type or value", () => {
  const wrong = Schema.Struct({
    threadID: Schema.String,
    limit: Schema.String,
    itemsView: Schema.Literal("all"),
  })
  expect(mismatches(wrong, load("v2/ThreadTurnsListParams"), undefined, true)).toHaveLength(4)
})

test("what c3 reads is in Codex's own schema", () => {
  expect(mismatches(Notification, load("ServerNotification"))).toEqual([])
  expect(mismatches(LimitsUpdate, load("ServerNotification"))).toEqual([])
  expect(mismatches(ServerRequest, load("ServerRequest"))).toEqual([])
  const completed = load("v2/ItemCompletedNotification")
  const oneTypeEach = KnownItem.members.flatMap(({ fields }) =>
    fields.type.literals.map((type) => Schema.Struct({ ...fields, type: Schema.Literal(type) })),
  )
  expect(oneTypeEach.flatMap((item) => mismatches(item, completed, completed.properties.item))).toEqual([])
})

test("so is every call that c3 makes, with its result", () => {
  const requests = load("ClientRequest")
  for (const [method, { params, result }] of Object.entries(Calls)) {
    const theirs = requests.oneOf.find(({ properties }) => properties.method.enum[0] === method).properties
      .params
    if (Object.keys(params.fields).length > 0)
      expect(mismatches(params, requests, theirs, true), method).toEqual([])
    const response = JSON.stringify(theirs).match(/definitions\/(\w+)Params/)[1]
    if (result !== Schema.Unknown)
      expect(mismatches(result, load(`v2/${response}Response`)), method).toEqual([])
  }
})

test("every verdict makes a response that Codex's schema accepts", () => {
  const requests = load("ServerRequest")
  const verdicts = [
    { choice: "allow" },
    { choice: "always" },
    { choice: "deny" },
    { choice: "skip" },
    { choice: "answer", answers: [["a"]] },
  ]
  for (const request of Object.values(REQUESTS)) {
    const { params } = requests.oneOf.find(
      ({ properties }) => properties.method.enum[0] === request.method,
    ).properties
    const schema = load(params.$ref.split("/").at(-1).replace("Params", "Response"))
    const validate = new AjvJsonSchemaValidator().getValidator(
      JSON.parse(JSON.stringify(schema, (key, value) => (key === "format" ? undefined : value))),
    )
    const card = toCard(request, "/p", [{ path: "a", kind: { type: "add" }, diff: "" }])
    for (const verdict of verdicts) expect(validate(card.result(verdict)).errorMessage).toBeUndefined()
  }
})
