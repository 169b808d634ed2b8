import { makeConfirm } from "@c3/core/prompts/Confirm"
import { optional, required } from "@c3/core/runtime/Fields"
import { Tools } from "@c3/core/runtime/Tools"
import { Effect, Schema } from "effect"
import { Agents } from "./Agents.ts"
import { makeRoster } from "./Roster.ts"

const listed = (fields: object): string =>
  Object.entries(fields)
    .flatMap(([field, value]) =>
      value === null || value === undefined ? [] : `${field}: ${JSON.stringify(value)}`,
    )
    .join("\n")

const name = required(Schema.String, "The agent's name")
const profile = {
  model: optional(Schema.String, "A model's name, or default"),
  purpose: optional(Schema.String, "What it is for"),
  persona: optional(Schema.String, "Added to its system prompt"),
}

export const registerAgentTools = Effect.gen(function* () {
  const tools = yield* Tools
  const confirm = yield* makeConfirm
  const agents = yield* Agents
  const roster = yield* makeRoster

  yield* tools.register({
    name: "list_agents",
    description: "List the agents that c3 can start, with their directories, topics and state.",
    input: Schema.Struct({}),
    readOnly: true,
    repeatable: true,
    // One host fails any result that is a bare JSON array.
    run: () => Effect.sync(() => JSON.stringify({ agents: agents.all().map(roster.statusOf) })),
  })
  yield* tools.register({
    name: "create_agent",
    description:
      "Save an agent that c3 starts when it gets a message or a task. Waits for the user's tap in chat.",
    input: Schema.Struct({
      name,
      path: required(Schema.String, "Its directory: a full path, or one that starts with ~/"),
      runner: optional(Schema.String, "Such as claude or codex"),
      ...profile,
      topic: optional(Schema.String, "A topic for it to answer in, created if need be"),
    }),
    run: Effect.fnUntraced(function* ({ path, topic, ...rest }, context) {
      const checked = yield* agents.check({ ...rest, cwd: path })
      yield* confirm(context, `Create the agent ${checked.name}?`, listed({ ...checked, topic }))
      const route = topic === undefined ? undefined : yield* roster.topicNamed(topic)
      const agent = yield* agents.create({ ...rest, cwd: checked.cwd, runner: checked.runner })
      if (route) yield* roster.bind(route.id, agent)
      return JSON.stringify(roster.statusOf(agent))
    }),
  })
  yield* tools.register({
    name: "update_agent",
    description: "Change an agent. Waits for the user's tap in chat, unless it only turns auto off.",
    input: Schema.Struct({
      name,
      cwd: optional(Schema.String, "Another directory. Its conversations start afresh"),
      ...profile,
      auto: optional(Schema.Boolean, "Whether it runs tools without asking"),
    }),
    run: Effect.fnUntraced(function* ({ name: given, ...change }, context) {
      const agent = yield* agents.get(given)
      const title = change.auto
        ? `Let ${agent.name} run tools without asking?`
        : `Change the agent ${agent.name}?`
      if (Object.values(change).some((value) => value !== false))
        yield* confirm(context, title, listed(change))
      return JSON.stringify(roster.statusOf(yield* agents.update(agent.name, change)))
    }),
  })
  yield* tools.register({
    name: "delete_agent",
    description: "Delete an agent's profile. Its files stay. Waits for the user's tap in chat.",
    input: Schema.Struct({ name }),
    run: Effect.fnUntraced(function* (args, context) {
      const agent = yield* agents.get(args.name)
      yield* confirm(context, `Delete the agent ${agent.name}?`, listed({ cwd: agent.cwd }))
      return `Deleted ${(yield* agents.remove(agent.name)).name}.`
    }),
  })
})
