// Reads a request for a loop from the words of /loop, and checks it.
import { Agents } from "@c3/agents/Agents"
import { Config } from "@c3/core/runtime/Config"
import { isInside } from "@c3/util/Containment"
import { expandHome } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { ON_WINDOWS } from "@c3/util/system/Platform"
import { preview } from "@c3/util/Text"
import { Effect, Schema } from "effect"
import { relative, resolve } from "node:path"
import { asTyped, flag, unquote } from "../tasks/Grammar.ts"
import { tasksSection } from "../tasks/Settings.ts"
import type { TaskData } from "../tasks/Task.ts"
import { newTask, type Origin, TaskRequest } from "../tasks/TaskRequest.ts"
import { type Condition, KINDS, parseCondition } from "./Condition.ts"

const Amount = Schema.optional(Schema.Union(Schema.String, Schema.Number))

/** The values as they were typed. */
export const LoopRequest = Schema.Struct({
  ...TaskRequest.fields,
  doneWhen: Schema.optional(Schema.String),
  type: Schema.optional(Schema.String),
  max: Amount,
  maxCost: Amount,
  maxMinutes: Amount,
})
export type LoopRequest = typeof LoopRequest.Type

const MAX_ITERATIONS = 100
/** Above this, `auto` leaves the retries to c3. */
const AGENT_LOOP_MAX = 5

const amount = (name: string, given: string | number): Effect.Effect<number, Refusal> => {
  const value = Number(String(given).replace(/^\$/, ""))
  return value > 0 && Number.isFinite(value)
    ? Effect.succeed(value)
    : refuse(`--${name} takes a number above 0, as in --${name} 5, not "${preview(String(given))}".`)
}

/** A full path into the agent's directory means the same file in the worktree. */
const relocated = (condition: Condition, directory: string): Condition => {
  if (!("path" in condition)) return condition
  const path = resolve(directory, expandHome(condition.path))
  return {
    ...condition,
    path: isInside(directory, path) ? relative(directory, path) || "." : expandHome(condition.path),
  }
}

export const conditionOf = (
  { doneWhen = "" }: Pick<LoopRequest, "doneWhen">,
  example: string,
): Effect.Effect<Condition, Refusal> =>
  Effect.mapError(parseCondition(doneWhen), ({ message }) => refuse(`${message}\nFor example: ${example}`))

export const newLoop = Effect.fnUntraced(function* (
  request: LoopRequest,
  origin: Origin,
  example: (agent: string) => string,
) {
  const settings = (yield* Config).read(tasksSection)
  const task = yield* newTask(request, origin, example)
  const condition = yield* conditionOf(request, example(task.agent))
  const max = yield* amount("max", request.max ?? Math.min(MAX_ITERATIONS, settings.max_iterations))
  if (!Number.isInteger(max) || max > MAX_ITERATIONS)
    return yield* refuse(`--max takes a whole number from 1 to ${MAX_ITERATIONS}, as in --max 5.`)
  const type = request.type?.toLowerCase() ?? "bridge"
  if (!["bridge", "agent", "auto"].includes(type))
    return yield* refuse("--type is bridge, agent or auto, as in --type bridge.")
  const agentCanCheck = condition.kind !== "manual" && condition.kind !== "llm_judge"
  const byAgent = agentCanCheck && (type === "agent" || (type === "auto" && max <= AGENT_LOOP_MAX))
  return {
    ...task,
    checkRuns: (yield* Agents).find(task.agent)?.auto ? "freely" : ON_WINDOWS ? "after-tap" : "confined",
    maxMinutes: yield* amount("max-minutes", request.maxMinutes ?? task.maxMinutes),
    loop: {
      condition: relocated(condition, task.directory),
      type: byAgent ? "agent" : "bridge",
      max,
      maxCostUsd: yield* amount("max-cost", request.maxCost ?? settings.max_cost_usd),
      iterations: [],
    },
  } satisfies TaskData
})

const valued = (name: string): RegExp => new RegExp(`(?:^|\\s)${name}(?:=|\\s+)([^\\s"“”'‘’]+)$`, "i")

const OPTIONS = [
  ["max", valued(flag("max(?:-iterations)?"))],
  ["max", /,?\smax:?\s*(\d+)(?: (?:iterations?|times|tries))?\.?$/i],
  ["type", valued(flag("type"))],
  ["maxCost", valued(flag("max-cost"))],
  ["maxMinutes", valued(flag("max-minutes"))],
] as const

const DONE_WHEN = new RegExp(`(?:^|\\s)${flag("done-when")}(?:=|\\s|$)`, "i")
const UNTIL_KIND = new RegExp(`\\suntil\\s(?=\\s*["“”'‘’]?(?:${KINDS})\\s*:)`, "i")

/** Options come off the end, so that one inside quotes or in mid-sentence stays text. */
const takeOptions = (given: string, found: Record<string, string>, flagsOnly = false): string => {
  const text = given.trim()
  for (const [key, pattern] of OPTIONS) {
    const match = key in found ? null : pattern.exec(text)
    if (!match || (flagsOnly && !/^\s*[-–—]/.test(match[0]))) continue
    found[key] = match[1] as string
    return takeOptions(text.slice(0, match.index), found, flagsOnly)
  }
  return text
}

/** Reads `GOAL until CONDITION max 5` and `GOAL --done-when CONDITION --max 5`. */
export const parseLoop = (args: string): Omit<LoopRequest, "agent"> => {
  const found: Record<string, string> = {}
  const text = takeOptions(args, found)
  const divider = DONE_WHEN.exec(text) ?? UNTIL_KIND.exec(text) ?? [...text.matchAll(/\suntil\s/gi)].at(-1)
  const at = divider?.index ?? text.length
  const goal = unquote(takeOptions(text.slice(0, at), found, true))
  const condition = text.slice(at + (divider?.[0].length ?? 0)).trim()
  const isProse = /^\W?(file[-_ ]|llm[-_ ]judge|manual)/i.test(condition)
  return { ...found, goal, doneWhen: isProse ? condition : asTyped(condition) }
}
