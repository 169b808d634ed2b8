// Lists, changes, restarts and deletes agents.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { inPlace } from "@c3/core/outbound/InPlace"
import { block, bold, code, say } from "@c3/core/ports/Content"
import { phrase, word } from "@c3/core/runtime/CliCommand"
import { commandButton, type Invocation, isOutdated } from "@c3/core/runtime/Commands"
import { optional, required } from "@c3/core/runtime/Fields"
import { type Caller, chatCommand, type CliCaller, operation } from "@c3/core/runtime/Operation"
import { expandHome, shortPath } from "@c3/util/Folders"
import { type Refusal, refuse } from "@c3/util/Refusal"
import { shortHash } from "@c3/util/ShortHash"
import { table } from "@c3/util/Table"
import { parseSwitch, phraseOf, splitWords, wordsOf } from "@c3/util/Words"
import { Effect, Schema } from "effect"
import { isAbsolute, resolve } from "node:path"
import { Agents } from "../Agents.ts"
import { statusOf } from "../AgentStatus.ts"
import { Agent, AgentStatus, CheckLogins, ListAgents } from "../Api.ts"
import { Bindings } from "../Bindings.ts"
import { agentFor } from "../chat/Target.ts"
import { FolderTrust } from "../FolderTrust.ts"
import { Runners } from "../Runners.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import { TopicModes } from "../TopicModes.ts"
import { agentList, bindAgent } from "./Bind.ts"

/** An optional argument of a tool. Unlike with `optional`, the CLI and chat may pass undefined for it. */
export const textField = (description: string) => Schema.optional(Schema.String).annotations({ description })

export const Named = Schema.Struct({ name: required(Schema.String, "The agent's name") })
export const profileFields = {
  model: textField("A model's name, or default"),
  purpose: textField("What it is for"),
  persona: textField("Added to its system prompt"),
}

export const cardLines = (fields: object): string =>
  Object.entries(fields)
    .map(([field, value]) => `${field}: ${value === null ? "none" : JSON.stringify(value)}`)
    .join("\n")

/** A relative path starts where the CLI runs, which is not where the broker does. */
export const fullPath = (path: string, { cwd }: CliCaller): Effect.Effect<string, Refusal> =>
  cwd === undefined && !isAbsolute(expandHome(path))
    ? refuse("The folder that this shell is in has been deleted. Give a full path.")
    : Effect.succeed(resolve(cwd ?? "/", expandHome(path)))

export const agentTable = (...agents: ReadonlyArray<AgentStatus>): string =>
  table([
    ["NAME", "STATE", "RUNNER", "MODEL", "AUTO", "DIRECTORY", "TOPICS"],
    ...agents.map(({ name, state, runner, model, auto, cwd, topics }) => [
      name,
      state,
      runner,
      model ?? "default",
      auto ? "on" : "off",
      cwd,
      topics.join(", "),
    ]),
  ]).join("\n")

const list = operation({
  ...ListAgents,
  run: () => Effect.flatMap(Agents, ({ all }) => Effect.forEach(all(), statusOf)),
})
  .cli({
    name: "agents list",
    synonyms: ["agents", "list-agents"],
    summary: "List the agents",
    params: {},
    json: true,
    show: (agents) =>
      agents.length > 0 ? agentTable(...agents) : "There are no agents. Make one with: c3 create NAME PATH",
  })
  .tool({
    name: "list_agents",
    description: "List the agents that c3 can start, with their directories, topics and state.",
    readOnly: true,
    repeatable: true,
    // One host fails any result that is a bare JSON array.
    show: (agents) => JSON.stringify({ agents }),
  })

/** Ends the agent's sessions in its topics. The next message resumes them. */
export const restartAgent = Effect.fnUntraced(function* ({ name }: Agent) {
  const [bindings, { reset }] = yield* Effect.all([Bindings, AgentSupervisor])
  yield* Effect.forEach(bindings.routesOf(name), ({ id }) => reset(id, "The agent was restarted."), {
    concurrency: "unbounded",
  })
})

export const restartFromChat = Effect.fnUntraced(function* (agent: Agent, invocation: Invocation) {
  yield* restartAgent(agent)
  const note = `🔄 ${agent.name} starts anew at its next message, on the same conversation.\n\n`
  return yield* inPlace(invocation, yield* agentList(invocation.route, note))
})

const getAgent = ({ name }: typeof Named.Type) => Effect.flatMap(Agents, ({ get }) => get(name))

const restart = operation({
  name: "agents/restart",
  input: Named,
  output: Named,
  run: (input) => Effect.tap(getAgent(input), restartAgent),
}).cli({
  name: "agents restart",
  summary: "End an agent's sessions; the next message resumes them",
  params: { name: word("NAME") },
  show: ({ name }) => `Restarted ${name}.`,
})

/** Tells an agent from a later one of the same name. */
const profileVersion = ({ cwd, runner, purpose, persona }: Agent): string =>
  shortHash(JSON.stringify([cwd, runner, purpose, persona]))

const remove = operation({
  name: "agents/delete",
  input: Named,
  output: Schema.Struct({ name: Schema.String, isDeleted: Schema.Boolean }),
  prepare: getAgent,
  tap: ({ name, cwd }) => Effect.succeed({ title: `Delete the agent ${name}?`, detail: cardLines({ cwd }) }),
  run: Effect.fnUntraced(function* (agent: Agent, caller: Caller) {
    const isDeleted = caller.via !== "chat" || !isOutdated(caller, profileVersion(agent))
    if (isDeleted) yield* (yield* Agents).remove(agent.name)
    return { name: agent.name, isDeleted }
  }),
  show: ({ name }) => `Deleted ${name}.`,
})
  .chat({
    name: "delete",
    synonyms: ["delagent", "delete_agent"],
    usage: "NAME",
    section: "agents",
    summary: "Delete an agent",
    details: "Its files and saved conversations stay.",
    parse: ({ args }) =>
      args === ""
        ? refuse("Say which agent, as in: /delete backend")
        : Effect.succeed({ name: phraseOf(args) }),
    show: Effect.fnUntraced(function* ({ name, isDeleted }, invocation) {
      const note = isDeleted ? `🗑 Deleted ${name}.` : `${name} has changed since, so it was not deleted.`
      return yield* inPlace(invocation, yield* agentList(invocation.route, `${note}\n\n`))
    }),
  })
  .cli({
    name: "delete",
    synonyms: ["delete-agent"],
    summary: "Delete an agent, and keep its files and conversations",
    params: { name: word("NAME") },
  })
  .tool({
    name: "delete_agent",
    description: "Delete an agent's profile. Its files stay. Waits for the user's tap in chat.",
  })

const manage = chatCommand({
  name: "agents",
  synonyms: ["list_agents"],
  usage: "[switch|restart|delete NAME]",
  alsoIn: "agents",
  summary: "List and switch agents",
  run: Effect.fnUntraced(function* (invocation) {
    const { route } = invocation
    const [verb = "", name] = splitWords(invocation.args).map(({ text }) => text.toLowerCase())
    if (/^\d*$/.test(verb)) return yield* inPlace(invocation, yield* agentList(route, "", Number(verb) || 1))
    if (!["switch", "restart", "delete", "retry"].includes(verb))
      return yield* refuse("Send /agents, or /agents switch, restart or delete with a name.")
    const agent = yield* agentFor(route, name)
    if (verb === "restart") return yield* restartFromChat(agent, invocation)
    if (verb === "retry") {
      const supervisor = yield* AgentSupervisor
      if (supervisor.state(route.id)._tag !== "Stopped") return say(bold(agent.name), " is running already.")
      yield* supervisor.reset(route.id, "")
      return (yield* (yield* InboxRepo).list(route.id, "queued", 1)).length === 0
        ? say("No message waits, so ", bold(agent.name), " tries again at your next one.")
        : say("🔄 Trying again.")
    }
    if (verb === "delete") {
      const shows = { subject: `agent:${agent.name}`, version: profileVersion(agent) }
      const confirm = commandButton("🗑 Delete", `/delete ${agent.name}`, shows)
      return yield* inPlace(invocation, {
        ...say("Delete ", bold(agent.name), "? Its files and saved conversations stay."),
        buttons: [[{ ...confirm, tone: "danger" }, commandButton("Keep", "/agents")]],
      })
    }
    yield* bindAgent(route.id, agent)
    return yield* inPlace(invocation, yield* agentList(route))
  }),
})

/** Reads `[AGENT] VALUE`, where the value is one word. */
const agentAndWord = Effect.fnUntraced(function* ({ route, args }: Invocation, example: string) {
  const [first, second, ...extra] = wordsOf(args)
  if (extra.length > 0) return yield* refuse(`That is too many words. For example: ${example}`)
  const named = second !== undefined || (yield* Agents).find(first ?? "") !== undefined
  return [(yield* agentFor(route, named ? first : undefined)).name, named ? second : first] as const
})

const Change = Schema.Struct({
  ...Named.fields,
  cwd: textField("Another directory. Its conversations start afresh"),
  ...profileFields,
  auto: optional(Schema.Boolean, "Whether it runs tools without asking"),
})

const planChange = Effect.fnUntraced(function* (input: typeof Change.Type) {
  const before = yield* getAgent(input)
  return { before, change: yield* (yield* Agents).checkChange(before, input) }
})

const update = operation({
  name: "agents/update",
  input: Change,
  /** With no field to set, it only reports the agent. */
  output: Schema.Struct({ agent: AgentStatus, before: Agent, isSet: Schema.Boolean }),
  prepare: planChange,
  tap: ({ before: { name }, change }) => {
    const title = change.auto ? `Let ${name} run tools without asking?` : `Change the agent ${name}?`
    const needsTap = Object.values(change).some((value) => value !== false)
    return Effect.succeed(needsTap ? { title, detail: cardLines(change) } : undefined)
  },
  run: Effect.fnUntraced(function* (
    { before, change }: Effect.Effect.Success<ReturnType<typeof planChange>>,
    caller: Caller,
  ) {
    const isSet = Object.keys(change).length > 0
    const agent = isSet ? yield* (yield* Agents).update(before.name, change) : before
    if (change.auto !== undefined) yield* (yield* TopicModes).followAgent(agent.name)
    if (caller.via === "chat" && change.cwd) {
      const folderTrust = yield* FolderTrust
      // Naming its own folder is how a person takes back an answer about trusting it.
      if (agent.cwd === before.cwd) yield* folderTrust.forget(agent)
      yield* folderTrust.askAhead(agent, caller.route.id)
    }
    return { agent: yield* statusOf(agent), before, isSet }
  }),
  show: ({ agent }) => agentTable(agent),
})
  .tool({
    name: "update_agent",
    description: "Change an agent. Waits for the user's tap in chat, unless it only turns auto off.",
    show: ({ agent }) => JSON.stringify(agent),
  })
  .cli({
    name: "set-model",
    synonyms: ["model"],
    summary: "Change an agent's model; default is the runner's own",
    params: { name: word("NAME"), model: word("MODEL") },
  })
  .chat({
    name: "auto",
    usage: "[AGENT] [on|off]",
    section: "agents",
    summary: "Let an agent run tools without asking",
    details:
      "Dangerous commands still need a tap. That check can miss one, and is no sandbox. For this topic alone, use /mode.",
    parse: Effect.fnUntraced(function* (invocation) {
      const [name, mode] = yield* agentAndWord(invocation, "/auto backend on")
      if (mode === undefined) return { name }
      return { name, auto: parseSwitch(mode) ?? (yield* refuse("Send /auto on or /auto off.")) }
    }),
    show: Effect.fnUntraced(function* ({ agent: { name, auto } }, { route }) {
      const isHere = (yield* Bindings).agentAt(route.id)?.name === name
      const mode = isHere ? (yield* TopicModes).at(route.id) : undefined
      if (mode && mode !== (auto ? "auto" : "ask"))
        return say(
          `Auto is ${auto ? "on" : "off"} for `,
          bold(name),
          `, but this topic has its own mode, ${mode}. /mode changes it.`,
        )
      return auto
        ? say(
            "Auto is on: ",
            bold(name),
            " runs tools without asking, everywhere it works. Dangerous commands still need a tap.",
          )
        : say("Auto is off: ", bold(name), " asks before it changes anything.")
    }),
  })
  .cli({
    name: "auto",
    summary: "Let an agent run tools without asking, or stop that",
    params: { name: word("NAME"), mode: word("on|off") },
    parse: Effect.fnUntraced(function* ({ name, mode }) {
      return { name, auto: parseSwitch(mode) ?? (yield* refuse("Say on or off, as in: c3 auto backend on")) }
    }),
  })
  .chat({
    name: "cwd",
    usage: "[PATH]",
    section: "agents",
    summary: "Show or change the agent's folder",
    details: "In a new folder, each of its topics starts a fresh conversation.",
    parse: ({ route, args }) =>
      Effect.map(agentFor(route), ({ name, cwd }) =>
        args === "" ? { name } : { name, cwd: resolve(cwd, expandHome(phraseOf(args))) },
      ),
    show: ({ agent, before }) => {
      const fresh = agent.cwd === before.cwd ? "" : ", and its next message starts a fresh conversation"
      return say(bold(agent.name), " works in ", code(shortPath(agent.cwd)), `${fresh}.`)
    },
  })
  .cli({
    name: "cwd",
    summary: "Move an agent to another directory, with fresh conversations",
    params: { name: word("NAME"), path: word("PATH") },
    parse: ({ name, path }, caller) => Effect.map(fullPath(path, caller), (cwd) => ({ name, cwd })),
  })
  .chat({
    name: "persona",
    usage: "[TEXT|off]",
    section: "agents",
    summary: "Show or set what is added to the agent's instructions",
    parse: ({ route, args }) =>
      Effect.map(agentFor(route), ({ name }) =>
        args === "" ? { name } : { name, persona: args.replace(/^(off|none)$/i, "") },
      ),
    show: ({ agent: { name, persona } }) =>
      persona === null
        ? say(bold(name), " has no persona.")
        : say("The persona of ", bold(name), ":\n", block(persona)),
  })
  .cli({
    name: "persona",
    summary: "Set what is added to an agent's instructions, or off",
    params: { name: word("NAME"), text: phrase("TEXT") },
    parse: ({ name, text }) =>
      text === undefined
        ? refuse('Give the text, or off, as in: c3 persona backend "Answer briefly"')
        : Effect.succeed({ name, persona: text.replace(/^off$/i, "") }),
  })

const logins = operation({ ...CheckLogins, run: () => Effect.flatMap(Runners, (it) => it.logins) })

export const profileOperations = [list, manage, restart, remove, update, logins]
