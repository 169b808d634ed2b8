// A loop's step: begin an iteration, run its turn, or check it.
import { block, buttonRows, say } from "@c3/core/ports/Content"
import { Config } from "@c3/core/runtime/Config"
import { count, shorten } from "@c3/util/Text"
import { Duration, Effect } from "effect"
import { causeOf } from "../sandbox/FailureCause.ts"
import { cancelButton, letOutButtons } from "../tasks/Buttons.ts"
import { tasksSection } from "../tasks/Settings.ts"
import { Spending } from "../tasks/Spending.ts"
import {
  type Iteration,
  type Loop,
  newIteration,
  spentBy,
  type Task,
  titleOf,
  withLastIteration,
} from "../tasks/Task.ts"
import { TaskRepo } from "../tasks/TaskRepo.ts"
import { TaskRunner, OutOfTime } from "../tasks/TaskRunner.ts"
import { CAUSE_SHOWN, lines, paragraphs } from "../tasks/TaskText.ts"
import { runCheck } from "./Checks.ts"
import { type Condition, describeCondition } from "./Condition.ts"

const SUMMARY_KEPT = 1000

/** A judge's reasons, or a person's, are read from the start. */
const shownOf = ({ kind }: Condition, feedback: string): string => {
  if (kind !== "command") return shorten(feedback, CAUSE_SHOWN)
  const ending = feedback.lastIndexOf("\n") + 1
  return lines(causeOf(feedback.slice(0, ending), CAUSE_SHOWN), feedback.slice(ending))
}

const describeGoal = (condition: Condition): string => {
  switch (condition.kind) {
    case "command":
      return `this command exits with 0 in your directory: ${condition.command}`
    case "file_exists":
      return `this file exists: ${condition.path}`
    case "file_contains":
      return `the file ${condition.path} contains: ${condition.text}`
    case "llm_judge":
      return `a judge finds that the work meets this rubric: ${condition.rubric}`
    case "manual":
      return "the user approves the work."
  }
}

const instructionOf = ({ type, max, condition, iterations }: Loop): string => {
  const last = iterations.at(-2)
  return paragraphs(
    `Iteration ${iterations.length}. c3 checks your work after your turn. The task is done only when ${describeGoal(condition)}`,
    type === "agent" &&
      `Check that yourself and try again, for up to ${count(max, "attempt")}. c3 checks once.`,
    last?.stage === "failed" && `The last check did not pass:\n${last.feedback}`,
  )
}

/** Times differ from one run of a check to the next, and so do a judge's words. */
const comparableFeedback = ({ feedback }: Iteration, { kind }: Condition): string =>
  kind === "llm_judge"
    ? ""
    : feedback.replace(/\b\d+:\d\d:\d\d(\.\d+)?|\b\d+(\.\d+)? ?(ms|s|secs?|seconds)\b|_ms:? [\d.]+/g, "")

const isStuck = ({ condition }: Loop, recent: ReadonlyArray<Iteration>, limit: number): boolean =>
  condition.kind !== "manual" &&
  recent.length >= limit &&
  recent.slice(-limit).every((it) => !it.changedFiles) &&
  new Set(recent.slice(-limit).map((it) => comparableFeedback(it, condition))).size === 1

export const makeLoopStep = Effect.gen(function* () {
  const config = yield* Config
  const repo = yield* TaskRepo
  const runner = yield* TaskRunner
  const spending = yield* Spending

  const begin = Effect.fnUntraced(function* (task: Task, loop: Loop) {
    const { id, since } = task
    const from = spentBy(task)
    const recent = loop.iterations.slice(since.iterations)
    const last = recent.at(-1)
    const idleLimit = config.read(tasksSection).max_idle_iterations
    const stop = (why: string): Effect.Effect<void> =>
      runner.conclude(
        id,
        last?.turnFailed ? "failed" : "exhausted",
        `${why}\n${shownOf(loop.condition, last?.feedback ?? "")}`,
      )
    if (loop.type === "agent" && last) return yield* stop("The agent stopped, and the check does not pass.")
    if (recent.length >= loop.max)
      return yield* stop(`It reached its cap of ${count(loop.max, "try", "tries")}.`)
    const allowance = yield* spending.allowanceOf(id)
    if (allowance.usd <= 0) return yield* stop(allowance.reached.message)
    if (isStuck(loop, recent, idleLimit))
      return yield* stop(`It made no progress: ${count(idleLimit, "try", "tries")} in a row changed nothing.`)
    if (from.ms - since.ms >= task.maxMinutes * 60_000) return yield* new OutOfTime()

    const next = newIteration(task, "work")
    const added = repo.update(id, { loop: { ...loop, iterations: [...loop.iterations, next] } })
    if (!last || loop.condition.kind === "manual") return yield* added
    const letOut = recent.length === 1 ? letOutButtons(task) : []
    const content = {
      ...say(
        `🔄 ${titleOf(task)} is not done after try ${from.iterations} of ${since.iterations + loop.max}.\n`,
        block(shownOf(loop.condition, last.feedback)),
        letOut[0]
          ? "\nThe check ran in a sandbox. If it needs the network or other folders, let it out."
          : "",
      ),
      buttons: buttonRows(letOut, [cancelButton(task)]),
    }
    yield* repo.transaction(Effect.zipRight(added, repo.post(task, content, { priority: "notice" })))
  })

  const work = Effect.fnUntraced(function* (task: Task, loop: Loop) {
    // What the last check wrote is not the agent's progress.
    const before = (yield* runner.commit(task.id))?.head
    const { text, outcome, acted } = yield* runner.turn(task.id, instructionOf(loop))
    const after = yield* runner.save(task)
    yield* repo.update(task.id, (it) =>
      withLastIteration(it, {
        stage: "check",
        summary: shorten(text, SUMMARY_KEPT),
        changedFiles: after === undefined ? acted : after !== before,
        turnFailed: outcome !== "answered",
      }),
    )
  })

  const check = Effect.fnUntraced(function* (task: Task, { condition, iterations }: Loop) {
    if (condition.kind === "manual") {
      const reason = `Try ${iterations.length} is ready. ${condition.message}`.trim()
      return yield* runner.report(task.id, { state: "waiting", reason })
    }
    const [time, result] = yield* Effect.timed(runCheck(task, condition))
    const { passed, feedback } = result
    yield* repo.update(task.id, (it) => ({
      ...withLastIteration(it, { stage: passed ? "passed" : "failed", feedback }),
      offersLetOut: !passed && !it.letOut && "wasConfined" in result && result.wasConfined === true,
      spentMs: it.spentMs + Math.round(Duration.toMillis(time)),
    }))
  })

  return (task: Task, loop: Loop) => {
    // A loop that is continued starts a new iteration, whatever became of its last.
    const stage = loop.iterations.slice(task.since.iterations).at(-1)?.stage
    const passed = `The check passed: ${shorten(describeCondition(loop.condition), 300)}`
    if (stage === "passed") return runner.conclude(task.id, "done", passed)
    return (stage === "work" ? work : stage === "check" ? check : begin)(task, loop)
  }
})
