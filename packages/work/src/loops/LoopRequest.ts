import { Config } from "@c3/core/runtime/Config"
import { isInside } from "@c3/util/Containment"
import { expandHome } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import { relative, resolve } from "node:path"
import { tasksSection } from "../tasks/Settings.ts"
import { type Asked, makeOrders, type Order } from "../tasks/TaskRequest.ts"
import { type Condition, parseCondition } from "./Condition.ts"
import type { LoopTerms } from "./Grammar.ts"

export const MAX_ITERATIONS = 100
/** Above this, `auto` leaves the retries to c3. */
const AGENT_LOOP_MAX = 5

export const loopExample = (agent: string): string =>
  `/loop ${agent} fix the tests until command:npm test max 5`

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

export const makeLoopOrders = Effect.gen(function* () {
  const config = yield* Config
  const orderTask = yield* makeOrders

  return Effect.fnUntraced(function* (
    asked: Asked & LoopTerms,
    example = loopExample,
  ): Effect.fn.Return<Order, Refusal> {
    const settings = config.read(tasksSection)
    const order = yield* orderTask(asked, example)
    const condition = yield* Effect.mapError(parseCondition(asked.doneWhen), ({ message }) =>
      refuse(`${message}\nFor example: ${example(order.agent)}`),
    )
    const max = yield* amount("max", asked.max ?? Math.min(MAX_ITERATIONS, settings.max_iterations))
    if (!Number.isInteger(max) || max > MAX_ITERATIONS)
      return yield* refuse(`--max takes a whole number from 1 to ${MAX_ITERATIONS}, as in --max 5.`)
    const type = asked.type?.toLowerCase() ?? "bridge"
    if (!["bridge", "agent", "auto"].includes(type))
      return yield* refuse("--type is bridge, agent or auto, as in --type bridge.")
    const agentCanCheck = condition.kind !== "manual" && condition.kind !== "llm_judge"
    const byAgent = agentCanCheck && (type === "agent" || (type === "auto" && max <= AGENT_LOOP_MAX))
    return {
      ...order,
      maxMinutes: yield* amount("max-minutes", asked.maxMinutes ?? order.maxMinutes),
      loop: {
        condition: relocated(condition, order.directory),
        type: byAgent ? "agent" : "bridge",
        max,
        maxCostUsd: yield* amount("max-cost", asked.maxCost ?? settings.max_cost_usd),
        iterations: [],
      },
    }
  })
})
