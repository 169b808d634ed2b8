// Runs the example of docs/internals/extending.md.
import { findByName } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { word } from "@c3/core/runtime/CliCommand"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { required } from "@c3/core/runtime/Fields"
import { operation } from "@c3/core/runtime/Operation"
import { makeAttachedWith } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { readFileSync } from "node:fs"

const rename = operation({
  name: "topics/rename",
  summary: "Rename a topic",
  input: Schema.Struct({
    topic: required(Schema.String, "Its name now"),
    name: required(Schema.String, "Its new name"),
  }),
  output: Schema.Struct({ name: Schema.String }),
  tap: ({ topic, name }) => Effect.succeed({ title: `Rename ${topic}?`, detail: `To: ${name}` }),
  run: Effect.fnUntraced(function* ({ topic, name }) {
    const routes = yield* Routes
    yield* routes.rename((yield* findByName(routes.all(), topic)).id, name)
    return { name }
  }),
  show: ({ name }) => `It is now ${name}.`,
})
  .chat({
    name: "rename",
    usage: "NAME",
    parse: ({ route, args }) => Effect.succeed({ topic: `#${route.id}`, name: args }),
  })
  .cli({ name: "rename", params: { topic: word("TOPIC"), name: word("NAME") }, json: true })
  .tool({ name: "rename_topic", description: "Rename a topic. Waits for the user's tap." })

it("is the code that the page shows", () => {
  const page = readFileSync(new URL("../../../docs/internals/extending.md", import.meta.url), "utf8")
  expect(readFileSync(import.meta.filename, "utf8")).toContain(/```ts\n([^]+?)\n```/.exec(page)[1])
})

it.scoped("one declaration reaches chat, the CLI, the socket and agents, and only an agent needs a tap", () =>
  Effect.gen(function* () {
    const broker = yield* makeAttachedWith([{ operations: [rename] }])
    const names = () =>
      broker
        .get(Routes)
        .all()
        .map(({ name }) => name)
    expect(yield* broker.command("/rename one")).toBe("It is now one.")
    expect(yield* broker.cli("rename", { topic: "one", name: "two" })).toBe("It is now two.")
    expect(JSON.parse(yield* broker.cli("rename", { topic: "two", name: "three", json: true }))).toEqual({
      name: "three",
    })
    expect(yield* broker.get(Endpoints).call("topics/rename", { topic: "three", name: "four" })).toEqual({
      name: "four",
    })

    const denied = yield* broker.startTool(broker.agent, "rename_topic", { topic: "four", name: "never" })
    yield* broker.tap(broker.posts("To: never")[0], "Deny")
    expect(yield* denied).toContain("No operator allowed this")
    const allowed = yield* broker.startTool(broker.agent, "rename_topic", { topic: "four", name: "five" })
    expect(names()).toContain("four")
    yield* broker.tap(broker.posts("To: five")[0], "Allow")
    expect(yield* allowed).toBe("It is now five.")
    expect(names()).toContain("five")
  }),
)
