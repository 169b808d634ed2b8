import { print, printJson } from "@c3/client/Output"
import { withBroker } from "@c3/client/WithBroker"
import {
  type LocalCommand,
  command,
  json,
  option,
  optionalWord,
  phrase,
  wholeNumber,
  word,
} from "@c3/core/runtime/CliCommand"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { preview } from "@c3/util/Text"
import { parseSwitch } from "@c3/util/Words"
import { Effect } from "effect"
import { resolve } from "node:path"
import * as Api from "../Api.ts"
import { resume } from "./Resume.ts"

const name = word("NAME")

const fullPath = (path: string): string => (/^~(\/|$)/.test(path) ? path : resolve(path))

const printAgents = (agents: ReadonlyArray<Api.AgentStatus>): Effect.Effect<void> =>
  print(
    ...table([
      ["NAME", "STATE", "RUNNER", "MODEL", "AUTO", "DIRECTORY", "TOPICS"],
      ...agents.map((it) => [
        it.name,
        it.state,
        it.runner,
        it.model ?? "default",
        it.auto ? "on" : "off",
        it.cwd,
        it.topics.join(", "),
      ]),
    ]),
  )

const update = (agent: string, change: typeof Api.UpdateAgent.input.Type.change) =>
  Effect.flatMap(withBroker(Api.UpdateAgent, { name: agent, change }), (updated) => printAgents([updated]))

export const agentCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "create",
    synonyms: ["create-agent"],
    summary: "Create an agent that c3 starts itself",
    details: 'For example: c3 create backend ~/projects/api "API development" --topic backend',
    params: {
      name,
      path: optionalWord("PATH"),
      words: phrase("PURPOSE"),
      purpose: option("purpose", "TEXT", "The same as PURPOSE"),
      runner: option("runner", "RUNNER", "Such as claude or codex; by default the first that is installed"),
      model: option("model", "MODEL", "By default the runner's own"),
      persona: option("persona", "TEXT", "Added to its instructions"),
      topic: option("topic", "TOPIC", "Where it answers: a topic, created if need be, or dm"),
      json,
    },
    run: Effect.fnUntraced(function* ({ path = ".", words, purpose = words, json: asJson, ...rest }) {
      const agent = yield* withBroker(Api.CreateAgent, { ...rest, purpose, cwd: fullPath(path) })
      yield* asJson ? printJson(agent) : printAgents([agent])
    }),
  }),
  command({
    name: "agents list",
    synonyms: ["agents", "list-agents"],
    summary: "List the agents",
    params: { json },
    run: Effect.fnUntraced(function* (flags) {
      const agents = yield* withBroker(Api.ListAgents, {})
      if (flags.json) return yield* printJson(agents)
      yield* agents.length > 0
        ? printAgents(agents)
        : print("There are no agents. Make one with: c3 create NAME PATH")
    }),
  }),
  command({
    name: "agents restart",
    summary: "End an agent's sessions; the next message resumes them",
    params: { name },
    run: (values) =>
      Effect.flatMap(withBroker(Api.RestartAgent, values), (it) => print(`Restarted ${it.name}.`)),
  }),
  command({
    name: "delete",
    synonyms: ["delete-agent"],
    summary: "Delete an agent, and keep its files and conversations",
    params: { name },
    run: (values) =>
      Effect.flatMap(withBroker(Api.DeleteAgent, values), (it) => print(`Deleted ${it.name}.`)),
  }),
  command({
    name: "bind",
    summary: "Have an agent answer in a topic, or in dm",
    details:
      "The topic is created if need be, and is named after the agent by default. To unbind one: c3 bind off TOPIC",
    params: { name, topic: phrase("TOPIC") },
    run: Effect.fnUntraced(function* ({ name: given, topic = given }) {
      const agent = /^off$/i.test(given) ? undefined : given
      yield* withBroker(Api.BindAgent, { name: agent, topic })
      yield* print(`${agent ?? "No agent"} answers in ${topic}.`)
    }),
  }),
  command({
    name: "set-model",
    synonyms: ["model"],
    summary: "Change an agent's model; default is the runner's own",
    params: { name, model: word("MODEL") },
    run: (values) => update(values.name, { model: values.model }),
  }),
  command({
    name: "cwd",
    summary: "Move an agent to another directory, with fresh conversations",
    params: { name, path: word("PATH") },
    run: (values) => update(values.name, { cwd: fullPath(values.path) }),
  }),
  command({
    name: "persona",
    summary: "Set what is added to an agent's instructions, or off",
    params: { name, text: phrase("TEXT") },
    run: ({ name: agent, text }) =>
      text === undefined
        ? refuse('Give the text, or off, as in: c3 persona backend "Answer briefly"')
        : update(agent, { persona: /^off$/i.test(text) ? null : text }),
  }),
  command({
    name: "auto",
    summary: "Let an agent run tools without asking, or stop that",
    params: { name, mode: word("on|off") },
    run: (values) => {
      const auto = parseSwitch(values.mode)
      return auto === undefined
        ? refuse("Say on or off, as in: c3 auto backend on")
        : update(values.name, { auto })
    },
  }),
  command({
    name: "always",
    summary: "List or revoke what Always has allowed an agent",
    params: { name, revoke: option("revoke", "NUMBER", "Revoke one, or all"), json },
    run: Effect.fnUntraced(function* (values) {
      const grants = yield* withBroker(Api.ReadGrants, values)
      if (values.json) return yield* printJson(grants)
      yield* print(
        ...(grants.length > 0
          ? table(grants.map(({ id, grant }) => [id, grant]))
          : ["Nothing is allowed by an Always button."]),
      )
    }),
  }),
  command({
    name: "audit",
    summary: "Print agents' tool calls, and who allowed them",
    params: { name: optionalWord("NAME"), limit: option("limit", "N", "How many; 50 by default"), json },
    run: Effect.fnUntraced(function* (values) {
      const limit = yield* wholeNumber("--limit", values.limit ?? "50")
      const entries = yield* withBroker(Api.ReadAudit, { name: values.name, limit })
      if (values.json) return yield* printJson(entries)
      const rows = entries.map((it) => [
        new Date(it.at).toLocaleString("sv"),
        it.agent,
        it.verdict + (it.danger ? " (guarded)" : ""),
        it.tool,
        preview(it.detail, 200),
      ])
      yield* print(...(rows.length > 0 ? table(rows) : ["No tool call is on record."]))
    }),
  }),
  command({
    name: "cost",
    summary: "Print what agents have used",
    params: {
      name: optionalWord("NAME"),
      period: option("period", "PERIOD", "today, week, month (the default) or all"),
      json,
    },
    run: Effect.fnUntraced(function* (values) {
      const rows = yield* withBroker(Api.ReadCosts, values)
      if (values.json) return yield* printJson(rows)
      yield* print(
        ...(rows.length > 0 ? table(rows.map((it) => [it.agent, it.summary])) : ["No turns in that period."]),
      )
    }),
  }),
  resume,
]
