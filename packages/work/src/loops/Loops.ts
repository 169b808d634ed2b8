import { dollars } from "@c3/agents/Costs"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import type { IterationView } from "../tasks/Api.ts"
import { awaitsVerdict, isActive, spentBy, type Task } from "../tasks/Task.ts"
import { Tasks } from "../tasks/Tasks.ts"
import { duration, lineOf, termsOf } from "../tasks/Wording.ts"

export const iterationsOf = (task: Task): ReadonlyArray<IterationView> =>
  (task.loop?.iterations ?? []).map(({ stage, summary, feedback, from }, at, all) => {
    const to = all[at + 1]?.from ?? spentBy(task)
    const open = isActive(task) && at === all.length - 1 ? "open" : "unfinished"
    return {
      iteration: at + 1,
      outcome: stage === "passed" || stage === "failed" ? stage : open,
      summary,
      feedback,
      durationMs: to.ms - from.ms,
      costUsd: task.usage.costUsd === undefined ? null : to.costUsd - from.costUsd,
    }
  })

export const historyOf = (task: Task): string =>
  [
    [lineOf(task), ...termsOf(task)].join("\n"),
    ...iterationsOf(task).map(({ iteration, outcome, summary, feedback, durationMs, costUsd }) =>
      [
        `${iteration}. ${[outcome, duration(durationMs), ...(costUsd ? [dollars(costUsd)] : [])].join(" · ")}`,
        summary && `Agent: ${preview(summary, 200)}`,
        feedback && `Check: ${preview(feedback.slice(-200), 200)}`,
      ]
        .filter(Boolean)
        .join("\n"),
    ),
  ].join("\n\n")

export const makeLoopFinder = Effect.map(Tasks, (tasks) => ({
  /** A loop by its number or, given an agent or nothing, those that are active or else the latest. */
  current: Effect.fnUntraced(function* (given: string | undefined) {
    if (given && /^#?\d+$/.test(given)) return [yield* tasks.get(given)]
    const filter = { loops: true, agent: given || undefined }
    const active = yield* tasks.list({ ...filter, active: true })
    return active.length > 0 ? active : yield* tasks.list({ ...filter, limit: 1 })
  }),
  /** The numbered loop, or the only one that waits for a verdict. */
  waiting: Effect.fnUntraced(function* (given: string | undefined) {
    if (given) return yield* tasks.get(given)
    const found = (yield* tasks.list({ loops: true, active: true })).filter(awaitsVerdict)
    if (found[0] && found.length === 1) return found[0]
    return yield* refuse(
      found[0]
        ? `Several loops wait. Give a number, as in: /loop_approve ${found[0].id}\n${found.map(lineOf).join("\n")}`
        : "No loop is waiting for approval.",
    )
  }),
}))
