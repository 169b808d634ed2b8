// Checks a request for a loop.
import { Config } from "@c3/core/runtime/Config"
import { isInside } from "@c3/util/Containment"
import { expandHome } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect, Schema } from "effect"
import { relative, resolve } from "node:path"
import { tasksSection } from "../tasks/Settings.ts"
import type { TaskData } from "../tasks/Task.ts"
import { newTask, type Origin, TaskRequest } from "../tasks/TaskRequest.ts"
import { type Condition, parseCondition } from "./Condition.ts"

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

export const newLoop = Effect.fnUntraced(function* (
  request: LoopRequest,
  origin: Origin,
  example: (agent: string) => string,
) {
  const settings = (yield* Config).read(tasksSection)
  const task = yield* newTask(request, origin, example)
  const condition = yield* Effect.mapError(parseCondition(request.doneWhen ?? ""), ({ message }) =>
    refuse(`${message}\nFor example: ${example(task.agent)}`),
  )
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
