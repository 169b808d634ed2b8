// Finds the agent for a chat command that may name none.
import { type Agent, Agents, suggestName } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { Runners } from "@c3/agents/Runners"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { LAST_CWD } from "@c3/core/routes/RouteSettings"
import type { Invocation } from "@c3/core/runtime/Commands"
import { Sessions } from "@c3/core/sessions/Sessions"
import { realPath, shortPath } from "@c3/util/Folders"
import type { Refusal } from "@c3/util/Refusal"
import { foldName } from "@c3/util/Text"
import { Effect } from "effect"
import { basename } from "node:path"
import { parseAddressed, parseUnaddressed } from "./Grammar.ts"

/** The folder and host of the topic's terminal, or else of its agent, or else of its last terminal. */
export const placeOf = Effect.fnUntraced(function* ({ id, kind }: Route) {
  const bound = (yield* Bindings).agentAt(id)
  const holder = (yield* Sessions).holder(id)?.info
  const terminal = holder?.managed ? undefined : holder
  const last = kind === "topic" ? (yield* Routes).setting(id, LAST_CWD) : undefined
  const folder = terminal?.cwd || bound?.cwd || last
  if (!folder) return undefined
  const cwd = realPath(folder)
  const runner = terminal && (yield* Runners).find(terminal.host)?.name
  const fits = (it: Agent): boolean => it.cwd === cwd && it.runner === (runner ?? it.runner)
  // Of another topic's agents, one that asks first is the safer choice.
  const others = (yield* Agents).all().toSorted((left, right) => Number(left.auto) - Number(right.auto))
  return { cwd, runner, agent: [...(bound ? [bound] : []), ...others].find(fits) }
})

export const findAgentHere = (route: Route) => Effect.map(placeOf(route), (place) => place?.agent)

/** Makes an agent if the topic's folder and host have none. Undefined if the topic has no folder. */
export const agentHere = Effect.fnUntraced(function* (route: Route) {
  const agents = yield* Agents
  const place = yield* placeOf(route)
  if (!place || place.agent) return place?.agent
  const { cwd, runner } = place
  return yield* agents.create({ name: suggestName(basename(cwd), agents.all()), cwd, runner })
})

/** One letter wrong, missing, added, or swapped with the next. */
const isOneSlipFrom = (word: string, name: string): boolean => {
  let at = 0
  while (at < word.length && word[at] === name[at]) at++
  const restMatches = (ofWord: number, ofName: number): boolean =>
    word.slice(at + ofWord) === name.slice(at + ofName)
  const isSwap = word[at] === name[at + 1] && word[at + 1] === name[at] && restMatches(2, 2)
  return name.length >= 3 && (restMatches(1, 1) || restMatches(0, 1) || restMatches(1, 0) || isSwap)
}

interface Addressed {
  /** Empty if none was named and the topic has none. */
  readonly agent: string
  readonly rest: string
  readonly inPlace: boolean
  readonly confirm: boolean
  /** How the words were read, where that may surprise. */
  readonly remark?: string | undefined
}

/**
 * A first word that is an agent's name is always that. One that is nearly a name waits for a tap. `check` sees the
 * text before any agent is made for it.
 */
export const addresseeOf = Effect.fnUntraced(function* (
  { route, args }: Invocation,
  check: (text: string) => Effect.Effect<unknown, Refusal> = () => Effect.void,
): Effect.fn.Return<Addressed, Refusal, Agents | Bindings | Sessions | Routes | Runners> {
  const agents = yield* Agents
  const { name, ...addressed } = parseAddressed(args)
  const place = yield* placeOf(route)
  const named = agents.find(name)
  if (named || !place || name === "" || name.startsWith("@")) {
    const remark =
      named && place && named.cwd !== place.cwd
        ? `"${named.name}" is an agent's name, so this runs in ${shortPath(named.cwd)}. For this topic's folder, start with another word.`
        : undefined
    return { ...addressed, agent: name, remark }
  }
  const { rest, inPlace, confirm } = parseUnaddressed(args)
  yield* check(rest)
  const agent = place.agent ?? (yield* agentHere(route))
  const similar = agents.all().find((it) => isOneSlipFrom(foldName(name), it.name))
  const remark = similar
    ? `No agent is named "${name}", so that word is part of the task. Did you mean ${similar.name}?`
    : place.agent
      ? undefined
      : `It runs on a new agent for ${shortPath(place.cwd)}.`
  return { agent: agent?.name ?? "", rest, inPlace, confirm: confirm || similar !== undefined, remark }
})
