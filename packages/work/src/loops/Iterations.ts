// How a loop's iterations read, as text and as `--json`.
import { dollars } from "@c3/agents/Costs"
import { preview } from "@c3/util/Text"
import { isActive, spentBy, type Task } from "../tasks/Task.ts"
import { duration, lineOf, lines, paragraphs, termsOf } from "../tasks/TaskText.ts"

export const iterationsOf = (task: Task) =>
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
  paragraphs(
    lines(lineOf(task), ...termsOf(task)),
    ...iterationsOf(task).map(({ iteration, outcome, summary, feedback, durationMs, costUsd }) =>
      lines(
        `${iteration}. ${[outcome, duration(durationMs), ...(costUsd ? [dollars(costUsd)] : [])].join(" · ")}`,
        summary && `Agent: ${preview(summary, 200)}`,
        feedback && `Check: ${preview(feedback.slice(-200), 200)}`,
      ),
    ),
  )
