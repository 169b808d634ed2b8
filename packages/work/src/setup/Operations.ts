// The command and the tool that show or set an agent's setup command.
import { Agents } from "@c3/agents/Agents"
import { code, say } from "@c3/core/ports/Content"
import { phrase, word } from "@c3/core/runtime/CliCommand"
import { optional } from "@c3/core/runtime/Fields"
import { operation } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { asTyped, unquoteCommand } from "../tasks/Grammar.ts"
import { agentArg, TAP } from "../tasks/Operations.ts"
import { agentHere, findAgentHere } from "../tasks/TopicAgent.ts"
import { SetupRepo } from "./SetupRepo.ts"

const MAX_COMMAND = 2000
const EXAMPLE = "/task_setup backend npm ci"
const RUNS = "It runs in each new worktree before the agent starts, with your rights and outside any sandbox."

const Request = Schema.Struct({
  agent: agentArg,
  command: optional(Schema.String, "A shell command, or off. Without it, the present one is returned"),
})
const Setup = Schema.Struct({ agent: Schema.String, command: Schema.NullOr(Schema.String) })

const check = Effect.fnUntraced(function* (request: typeof Request.Type) {
  const agent = yield* (yield* Agents).get(request.agent)
  const given = request.command?.trim() ?? ""
  if (given.length > MAX_COMMAND || given.includes("\0"))
    return yield* refuse(
      `A setup command is text of at most ${MAX_COMMAND} characters. Put more in a script.`,
    )
  return { agent, changes: given !== "", command: /^(off|none|clear)\.?$/i.test(given) ? undefined : given }
})

export const setupOperation = operation({
  name: "tasks/setup",
  summary: "Set the command that prepares an agent's new worktrees",
  input: Request,
  output: Setup,
  prepare: check,
  tap: ({ agent, changes, command }) =>
    Effect.succeed({
      title: `${!changes ? "Show it" : command ? "Set" : "Remove"} the setup command of ${agent.name}?`,
      detail: `Agent: ${agent.name} in ${agent.cwd}${command ? `\nCommand: ${command}\n${RUNS}` : ""}`,
    }),
  run: Effect.fnUntraced(function* ({ agent, changes, command }) {
    const setups = yield* SetupRepo
    if (changes) yield* setups.set(agent.name, command)
    return { agent: agent.name, command: (yield* setups.get(agent.name)) ?? null }
  }),
  show: ({ agent, command }) =>
    command === null
      ? `${agent} has no setup command. To give it one: /task_setup ${agent} npm ci`
      : say(
          `${agent}'s setup command is `,
          code(command),
          `\n${RUNS}\nTo remove it: /task_setup ${agent} off`,
        ),
})
  .chat({
    name: "task_setup",
    usage: "[AGENT] [COMMAND|off]",
    section: "tasks",
    details: `${RUNS} For example: ${EXAMPLE}`,
    parse: Effect.fnUntraced(function* ({ route, args }) {
      const [, first = "", rest = ""] = /^(\S*)([^]*)$/.exec(args) ?? []
      const named = (yield* Agents).find(first)
      const command = unquoteCommand(asTyped(named ? rest : args))
      const agent = named ?? (yield* command === "" ? findAgentHere(route) : agentHere(route))
      return agent ? { agent: agent.name, command } : yield* refuse(`Name an agent, as in: ${EXAMPLE}`)
    }),
  })
  .cli({
    name: "task-setup",
    details: `${RUNS} For example: c3 task-setup backend "npm ci". Give off to remove it.`,
    params: { agent: word("AGENT"), command: phrase("COMMAND") },
    json: true,
  })
  .tool({
    name: "task_setup",
    description: `Read or set the command that runs in each new worktree of an agent's tasks, such as npm ci. ${TAP}.`,
  })
