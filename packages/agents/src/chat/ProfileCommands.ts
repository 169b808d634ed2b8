import { Inbox } from "@c3/core/inbound/Inbox"
import { block, bold, code, type Content, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { commandButton, Commands, type Invocation, isOutdated } from "@c3/core/runtime/Commands"
import { expandHome, shortPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { joinWords, parseSwitch, splitWords } from "@c3/util/Words"
import { Effect } from "effect"
import { createHash } from "node:crypto"
import { resolve } from "node:path"
import { type Agent, Agents } from "../Agents.ts"
import { Bindings } from "../Bindings.ts"
import { FolderTrust } from "../FolderTrust.ts"
import { makeRoster } from "../Roster.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import { describeAgent, makeChatHelpers, SECTION } from "./Helpers.ts"

const PAGE = 12

/** Tells an agent from a later one of the same name. */
const profileVersion = ({ cwd, runner, purpose, persona }: Agent): string =>
  createHash("sha256")
    .update(JSON.stringify([cwd, runner, purpose, persona]))
    .digest("hex")
    .slice(0, 8)

/** The list of `/agents`, with its buttons. */
const makePanel = Effect.map(
  Effect.all([Agents, Bindings, makeRoster]),
  ([agents, bindings, roster]) =>
    (route: Route, note = "", page = 1): Content => {
      const all = agents.all()
      const shown = all.slice((page - 1) * PAGE, page * PAGE)
      const active = bindings.agentAt(route.id)?.name
      if (all.length === 0) return say(note, "There are no agents yet. Make one with /create.")
      return {
        ...say(
          note,
          ...shown.flatMap((agent) => [
            agent.name === active ? "● " : "○ ",
            ...describeAgent(roster.statusOf(agent)),
            "\n",
          ]),
          "\nTap a name to have it answer here.",
        ),
        buttons: [
          ...shown.map(({ name }) => [
            commandButton(`${name === active ? "●" : "○"} ${name}`, `/agents switch ${name}`),
            commandButton("🔄 Restart", `/agents restart ${name}`),
            commandButton("🗑 Delete", `/agents delete ${name}`),
          ]),
          ...(all.length > page * PAGE ? [[commandButton("More", `/agents ${page + 1}`)]] : []),
        ],
      }
    },
)

export const restartAgent = Effect.fnUntraced(function* (agent: Agent, invocation: Invocation) {
  const [roster, panel, { inPlace }] = yield* Effect.all([makeRoster, makePanel, makeChatHelpers])
  yield* roster.restart(agent, "The agent was restarted.")
  const note = `🔄 ${agent.name} starts anew at its next message, on the same conversation.\n\n`
  return yield* inPlace(invocation, panel(invocation.route, note))
})

export const registerProfileCommands = Effect.gen(function* () {
  const agents = yield* Agents
  const supervisor = yield* AgentSupervisor
  const inbox = yield* Inbox
  const folderTrust = yield* FolderTrust
  const roster = yield* makeRoster
  const panel = yield* makePanel
  const services = yield* Effect.context<Effect.Effect.Context<ReturnType<typeof restartAgent>>>()
  const { target, inPlace, terminalAt } = yield* makeChatHelpers

  const manage = Effect.fnUntraced(function* (invocation: Invocation) {
    const { route } = invocation
    const [verb = "", name] = splitWords(invocation.args).map(({ text }) => text.toLowerCase())
    if (/^\d*$/.test(verb)) return yield* inPlace(invocation, panel(route, "", Number(verb) || 1))
    if (!["switch", "restart", "delete", "retry"].includes(verb))
      return yield* refuse("Send /agents, or /agents switch, restart or delete with a name.")
    const agent = yield* target(route, name)
    if (verb === "retry") {
      if (supervisor.state(route.id)._tag !== "Stopped") return say(bold(agent.name), " is running already.")
      yield* supervisor.reset(route.id, "")
      if ((yield* inbox.list(route.id, "queued", 1)).length === 0)
        return say("No message waits, so ", bold(agent.name), " tries again at your next one.")
      return say("🔄 Trying again.")
    }
    if (verb === "delete")
      return yield* inPlace(invocation, {
        ...say("Delete ", bold(agent.name), "? Its files and saved conversations stay."),
        buttons: [
          [
            {
              ...commandButton("🗑 Delete", `/delete ${agent.name}`, {
                subject: `agent:${agent.name}`,
                version: profileVersion(agent),
              }),
              tone: "danger",
            },
            commandButton("Keep", "/agents"),
          ],
        ],
      })
    if (verb === "restart") return yield* Effect.provide(restartAgent(agent, invocation), services)
    yield* roster.bind(route.id, agent)
    return yield* inPlace(invocation, panel(route))
  })

  /** Reads `[AGENT] VALUE`, where the value is one word. */
  const agentAndWord = Effect.fnUntraced(function* ({ route, args }: Invocation, example: string) {
    const [first, second, ...extra] = splitWords(args).map(({ text }) => text)
    if (extra.length > 0) return yield* refuse(`That is too many words. For example: ${example}`)
    const named = second !== undefined || (first !== undefined && agents.find(first) !== undefined)
    return [yield* target(route, named ? first : undefined), named ? second : first] as const
  })

  const commands = yield* Commands
  yield* commands.register(
    {
      name: "agents",
      synonyms: ["list_agents"],
      usage: "[switch|restart|delete NAME]",
      alsoIn: SECTION,
      summary: "List and switch agents",
      run: manage,
    },
    {
      name: "delete",
      synonyms: ["delagent", "delete_agent"],
      usage: "NAME",
      section: SECTION,
      summary: "Delete an agent",
      details: "Its files and saved conversations stay.",
      run: Effect.fnUntraced(function* (invocation) {
        if (invocation.args === "") return yield* refuse("Say which agent, as in: /delete backend")
        const agent = yield* agents.get(joinWords(splitWords(invocation.args)))
        if (isOutdated(invocation, profileVersion(agent)))
          return yield* inPlace(
            invocation,
            panel(invocation.route, `${agent.name} has changed since, so it was not deleted.\n\n`),
          )
        const { name } = yield* agents.remove(agent.name)
        return yield* inPlace(invocation, panel(invocation.route, `🗑 Deleted ${name}.\n\n`))
      }),
    },
    {
      name: "bind",
      usage: "NAME|off",
      section: SECTION,
      summary: "Choose the agent that answers here",
      details: "Each topic has its own conversation with it. A terminal that attaches comes first.",
      run: Effect.fnUntraced(function* ({ route, args }) {
        if (args === "") return panel(route)
        const name = joinWords(splitWords(args))
        const agent = /^(off|none)$/i.test(name) && !agents.find(name) ? undefined : yield* agents.get(name)
        yield* roster.bind(route.id, agent)
        if (!agent) return say("No agent answers here now.")
        return say(
          bold(agent.name),
          terminalAt(route) ? " answers here once the terminal has left." : " answers here.",
        )
      }),
    },
    {
      name: "model",
      synonyms: ["set_model"],
      usage: "[AGENT] [MODEL|default]",
      section: SECTION,
      summary: "Show or change an agent's model",
      run: Effect.fnUntraced(function* (invocation) {
        const [before, model] = yield* agentAndWord(invocation, "/model backend sonnet")
        const agent = model === undefined ? before : yield* agents.update(before.name, { model })
        const when = model === undefined ? "." : " from its next turn."
        return say(
          bold(agent.name),
          " uses ",
          agent.model ? code(agent.model) : "its runner's default model",
          when,
        )
      }),
    },
    {
      name: "auto",
      usage: "[AGENT] [on|off]",
      section: SECTION,
      summary: "Let an agent run tools without asking",
      details: "Dangerous commands still need a tap. That check is a guard rail and no sandbox.",
      run: Effect.fnUntraced(function* (invocation) {
        const [before, word] = yield* agentAndWord(invocation, "/auto backend on")
        const auto = word === undefined ? before.auto : parseSwitch(word)
        if (auto === undefined) return yield* refuse("Send /auto on or /auto off.")
        const { name } = yield* agents.update(before.name, { auto })
        return auto
          ? say(
              "Auto is on: ",
              bold(name),
              " runs tools without asking, everywhere it works. Dangerous commands still need a tap.",
            )
          : say("Auto is off: ", bold(name), " asks before it changes anything.")
      }),
    },
    {
      name: "cwd",
      usage: "[PATH]",
      section: SECTION,
      summary: "Show or change the agent's directory",
      details: "In a new directory, each of its topics starts a fresh conversation.",
      run: Effect.fnUntraced(function* ({ route, args }) {
        const before = yield* target(route)
        const cwd = resolve(before.cwd, expandHome(joinWords(splitWords(args))))
        const agent = args === "" ? before : yield* agents.update(before.name, { cwd })
        // Naming its own folder is how a person takes back an answer about trusting it.
        if (args !== "" && agent.cwd === before.cwd) yield* folderTrust.forget(agent)
        if (args !== "") yield* folderTrust.askAhead(agent, route.id)
        const fresh = agent.cwd === before.cwd ? "" : ", and its next message starts a fresh conversation"
        return say(bold(agent.name), " works in ", code(shortPath(agent.cwd)), `${fresh}.`)
      }),
    },
    {
      name: "persona",
      usage: "[TEXT|off]",
      section: SECTION,
      summary: "Show or set what is added to the agent's instructions",
      run: Effect.fnUntraced(function* ({ route, args }) {
        const before = yield* target(route)
        const persona = /^(off|none)$/i.test(args) ? null : args
        const agent = args === "" ? before : yield* agents.update(before.name, { persona })
        return agent.persona === null
          ? say(bold(agent.name), " has no persona.")
          : say("The persona of ", bold(agent.name), ":\n", block(agent.persona))
      }),
    },
  )
})
