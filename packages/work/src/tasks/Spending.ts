// Counts what a task uses, and enforces its cost cap and the monthly budget.
import { Costs } from "@c3/agents/Costs"
import type { SessionEvent } from "@c3/core/ports/Session"
import { addUsage, type Usage } from "@c3/core/ports/Usage"
import { Config } from "@c3/core/runtime/Config"
import { Context, Data, Effect, Layer } from "effect"
import { setAsideBy } from "../teams/RemoteParts.ts"
import { tasksSection } from "./Settings.ts"
import { spentBy, type Task, type TaskId } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { describeCap } from "./TaskText.ts"

class CapReached extends Data.TaggedError("CapReached")<{ readonly message: string }> {}

export class OverBudget extends Data.TaggedError("OverBudget")<{
  readonly spentUsd: number
  readonly budgetUsd: number
}> {}

/** A team's parts share its cap. A part that a person continues gets one of its own. */
const drawsOn = (team: Task, part: Task): boolean =>
  part.round === undefined && part.teamRound === (team.round ?? 0)

const make = Effect.gen(function* () {
  const config = yield* Config
  const costs = yield* Costs
  const repo = yield* TaskRepo

  /** What is left of the task's cap. */
  const allowanceOf = Effect.fnUntraced(function* (id: TaskId) {
    const settings = config.read(tasksSection)
    const task = yield* repo.read(id)
    const team = task.parent === undefined ? undefined : yield* repo.find(task.parent)
    const owner = team && drawsOn(team, task) ? team : task
    const parts = owner.team ? (yield* repo.partsOf(owner.id)).filter((it) => drawsOn(owner, it)) : []
    const { maxCostUsd = settings.max_cost_usd, tokensPerUsd = settings.tokens_per_usd } = owner
    const cap = owner.loop?.maxCostUsd ?? maxCostUsd
    const usedBy = (it: Task): number =>
      it.usage.costUsd === undefined
        ? ((spentBy(it).tokens ?? 0) - (it.since.tokens ?? 0)) / tokensPerUsd
        : it.usage.costUsd - it.since.costUsd
    const usd = [owner, ...parts].reduce(
      (left, it) => left - usedBy(it),
      cap - setAsideBy(owner, tokensPerUsd),
    )
    const terms = describeCap(cap, task.usage.costUsd === undefined ? tokensPerUsd : undefined)
    const message = `${owner === task ? "It" : "Its team"} reached its cost cap of ${terms}.`
    return {
      usd,
      tokens: Math.ceil(usd * tokensPerUsd),
      /** Other tasks draw on it too, so no single session can tell when it is used up. */
      isShared: owner !== task,
      reached: new CapReached({ message }),
    }
  })

  /** Call it before each session. It returns what that session may spend. */
  const authorize = Effect.fnUntraced(function* (id: TaskId) {
    const allowance = yield* allowanceOf(id)
    if (allowance.usd <= 0) return yield* allowance.reached
    const over = (yield* repo.read(id)).mayPassBudget ? undefined : yield* costs.overBudget
    return over ? yield* new OverBudget(over) : allowance
  })

  /** Takes one session's events. Figures are stored as they come, so a turn that is cut short still counts. */
  const meter = (id: TaskId): ((event: SessionEvent) => Effect.Effect<void>) => {
    let beforeTurn: Usage | undefined
    return Effect.fnUntraced(function* (event) {
      if (event._tag !== "Used" && event._tag !== "TurnFinished") return
      const { usage } = event
      if (usage) yield* repo.update(id, (it) => ({ usage: addUsage((beforeTurn ??= it.usage), usage) }))
      if (event._tag === "TurnFinished") beforeTurn = undefined
    })
  }

  return { allowanceOf, authorize, meter }
})

export class Spending extends Context.Tag("c3/work/Spending")<
  Spending,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Spending, make)
}
