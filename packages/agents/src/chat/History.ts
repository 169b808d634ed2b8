// Lists, searches, resumes and forks an agent's saved conversations.
import { bold, say } from "@c3/core/ports/Content"
import type { Route, RouteId } from "@c3/core/ports/Route"
import type { SavedConversation } from "@c3/core/ports/Runner"
import { commandButton, type Invocation, requireAlone } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Sessions } from "@c3/core/sessions/Sessions"
import { refuse } from "@c3/util/Refusal"
import { age, preview } from "@c3/util/Text"
import { phraseOf } from "@c3/util/Words"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import type { Agent } from "../Api.ts"
import { Bindings } from "../Bindings.ts"
import { Runners } from "../Runners.ts"
import { isBusy } from "../supervisor/AgentState.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import { agentFor } from "./Target.ts"

const SHOWN = 8
const DEADLINE = Duration.seconds(60)
/** What fits in a button after `/sessions `. */
const MAX_ID = 50

/** What each route was last shown, with the agent that it was shown for. */
export class HistoryLists extends Context.Tag("c3/agents/HistoryLists")<
  HistoryLists,
  Map<RouteId, { readonly agent: Agent; readonly found: ReadonlyArray<SavedConversation> }>
>() {
  static readonly layer = Layer.sync(HistoryLists, () => new Map())
}

const search = Effect.fnUntraced(
  function* (agent: Agent, text?: string) {
    const runners = yield* Runners
    const runner = runners.find(agent.runner)
    if (!runner?.history)
      return yield* refuse(`${runner?.label ?? agent.name} gives c3 no list of its conversations.`)
    return yield* runner.history(yield* runners.program(runner, agent.cwd), { limit: SHOWN, text })
  },
  Effect.scoped,
  Effect.timeoutFail({
    duration: DEADLINE,
    onTimeout: () => refuse("The list did not come within a minute."),
  }),
  Effect.mapError(({ message }) => refuse(message)),
)

const list = Effect.fnUntraced(function* (route: Route, text?: string) {
  const [bindings, shown] = yield* Effect.all([Bindings, HistoryLists])
  const agent = yield* agentFor(route)
  const found = yield* search(agent, text)
  if (found.length === 0)
    return say(text ? `No conversation contains "${preview(text)}".` : "There is no saved conversation yet.")
  shown.set(route.id, { agent, found })
  const now = yield* Clock.currentTimeMillis
  const current = bindings.savedAt(route.id)?.conversation
  return {
    ...say(
      ...found.flatMap(({ id, title, updatedAt, excerpt }, index) => [
        `${index + 1}. `,
        bold(preview(title)),
        ` ${age(now - updatedAt)} ago${id === current ? " (current)" : ""}\n`,
        excerpt ? `…${preview(excerpt, 160)}…\n` : "",
      ]),
      "\nTap one to resume it.",
    ),
    buttons: found.map(({ id, title }, index) => [
      commandButton(`${index + 1}. ${preview(title, 40)}`, `/sessions ${id.slice(0, MAX_ID)}`),
    ]),
  }
})

const resume = Effect.fnUntraced(function* ({ route, args }: Invocation) {
  const agent = yield* agentFor(route)
  const [bindings, supervisor, sessions] = yield* Effect.all([Bindings, AgentSupervisor, Sessions])
  const last = (yield* HistoryLists).get(route.id)
  const listed = last?.agent.cwd === agent.cwd && last.agent.runner === agent.runner ? last.found : []
  const matches = ({ id }: SavedConversation): boolean => id.slice(0, MAX_ID) === args
  const chosen = listed.find(matches) ?? listed[Number(args) - 1] ?? (yield* search(agent)).find(matches)
  if (!chosen) return yield* refuse("That is not in the latest list. Send /sessions or /find again.")
  const { id: conversation, title } = chosen
  const fork =
    sessions.isOpenInTerminal(conversation) ||
    bindings.holding(conversation).some((other) => other !== route.id)
  if (fork && !(yield* Runners).find(agent.runner)?.canFork)
    return yield* refuse("That conversation is in use in a terminal or another topic.")
  yield* supervisor.reset(
    route.id,
    "Another conversation was resumed.",
    bindings.save(route.id, agent.name, { conversation, fork }),
  )
  return say(
    "The next message continues ",
    fork ? "a copy of " : "",
    bold(preview(title)),
    fork ? ", which is in use elsewhere." : ".",
  )
})

export const historyOperations = [
  chatCommand({
    name: "sessions",
    synonyms: ["resume"],
    section: "conversation",
    summary: "Resume one of the agent's recent conversations",
    run: (invocation) => (invocation.args === "" ? list(invocation.route) : resume(invocation)),
  }),
  chatCommand({
    name: "find",
    usage: "TEXT",
    section: "conversation",
    summary: "Search the agent's past conversations",
    run: ({ route, args }) => {
      const text = phraseOf(args)
      return text === "" ? refuse("Say what to look for, as in: /find pagination") : list(route, text)
    },
  }),
  chatCommand({
    name: "fork",
    section: "conversation",
    summary: "Go on in a copy of this conversation",
    details: "The original stays as it is, under /sessions.",
    run: Effect.fnUntraced(function* (invocation) {
      yield* requireAlone("fork", invocation)
      const { route } = invocation
      const agent = yield* agentFor(route)
      const [bindings, supervisor] = yield* Effect.all([Bindings, AgentSupervisor])
      const saved = bindings.savedAt(route.id)
      if (!(yield* Runners).find(agent.runner)?.canFork)
        return yield* refuse(`${agent.name} cannot copy its conversation. For a fresh one, send /new.`)
      if (!saved) return yield* refuse("There is no conversation to fork yet.")
      if (isBusy(supervisor.state(route.id)))
        return yield* refuse(`${agent.name} is busy. Wait for it, or send /stop first.`)
      yield* supervisor.reset(
        route.id,
        "The conversation was forked.",
        bindings.save(route.id, agent.name, { ...saved, fork: true }),
      )
      return say("🍴 The next message goes to a copy of this conversation. /sessions has the original.")
    }),
  }),
]
