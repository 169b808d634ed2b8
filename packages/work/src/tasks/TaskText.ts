// How a task reads in chat, in listings and as `--json`.
import { describeUsage, dollars } from "@c3/agents/Costs"
import { bold, buttonRows, code, type Content, markdown, type Piece, say } from "@c3/core/ports/Content"
import type { TapQuestion } from "@c3/core/runtime/Operation"
import { howToRestore, type TrashEntry } from "@c3/core/store/Trash"
import { shortPath } from "@c3/util/Folders"
import { age, count, preview } from "@c3/util/Text"
import { describeCondition } from "../loops/Condition.ts"
import { causeOf } from "../sandbox/FailureCause.ts"
import { buttonsOf } from "./Buttons.ts"
import { awaitsVerdict, isActive, kindOf, spentBy, type Task, type TaskData, titleOf } from "./Task.ts"

const ICONS: Record<Task["state"], string> = {
  offered: "🔔",
  queued: "⏳",
  running: "⚙️",
  waiting: "🔔",
  done: "✅",
  failed: "❌",
  cancelled: "⏹",
  exhausted: "🛑",
}

const NAMES_SHOWN = 6
/** How many characters of a failed command's output a message shows. */
export const CAUSE_SHOWN = 600

type Parts = ReadonlyArray<string | false | undefined>

export const lines = (...parts: Parts): string => parts.filter(Boolean).join("\n")
export const paragraphs = (...parts: Parts): string => parts.filter(Boolean).join("\n\n")

const duration = (ms: number): string =>
  ms < 60_000 ? age(ms) : `${Math.floor(ms / 60_000)}m ${Math.floor(ms / 1000) % 60}s`

const iconOf = ({ state, onCard }: Task): string => ICONS[onCard ? "waiting" : state]

export const stateOf = ({ state, question, team, loop, heldUntil, onCard }: Task): string => {
  const tries = loop?.iterations.length
  if (state === "exhausted")
    return tries ? `stopped after ${count(tries, "try", "tries")}` : "stopped at its limit"
  if (onCard) return "waiting for you"
  if (state === "waiting") return team && !question ? "waiting for its members" : "waiting for you"
  return state === "queued" && heldUntil ? "waiting for a usage limit to reset" : state
}

const sizeOf = ({ changes, work }: Task): string | undefined => {
  if (!changes) return undefined
  const size = `${count(changes.files, "file")} +${changes.added} −${changes.removed}`
  return changes.files === 0 ? "no changes" : `${size}, ${work === "kept" ? "not merged" : work}`
}

const figuresOf = (task: Task): ReadonlyArray<string> =>
  [
    task.loop && count(task.loop.iterations.length, "try", "tries"),
    sizeOf(task),
    (task.spentMs > 0 || !isActive(task)) && duration(task.spentMs),
  ].filter((it) => typeof it === "string")

/** One line for a listing. */
export const lineOf = (task: Task): string => {
  const cost = task.usage.costUsd ? [dollars(task.usage.costUsd)] : []
  return `${iconOf(task)} ${titleOf(task)} ${[stateOf(task), ...figuresOf(task), ...cost].join(" · ")}: ${preview(task.goal)}`
}

/** All that an agent may see of another topic's task without a tap. */
export const foreignLineOf = ({ id, agent, state }: Task): string =>
  `#${id} ${agent}: ${state} (another topic's)`

export const listOf = (tasks: ReadonlyArray<Task>, none = "There are none."): string =>
  tasks.map(lineOf).join("\n") || none

export const IN_PLACE =
  "It works in place, in your own folder: the agent has no sandbox and asks as it does in chat, and there is no Diff or Discard."

/** With a rate, it adds the equivalent in tokens. */
export const describeCap = (usd: number, tokensPerUsd: number | undefined): string =>
  tokensPerUsd === undefined
    ? dollars(usd)
    : `${dollars(usd)}, or ${count(Math.ceil(usd * tokensPerUsd), "token")} where no cost is reported`

export const someOf = (names: ReadonlyArray<string>, total = names.length): string => {
  const shown = names.slice(0, NAMES_SHOWN).map((it) => preview(it))
  return shown.join(", ") + (total > shown.length ? ` and ${total - shown.length} more` : "")
}

export const describeTrash = (entry: TrashEntry): string => {
  const { branch, names } = entry
  const kept = [branch && "its commits", someOf(names)].filter(Boolean).join(", and ")
  return `In the trash: ${kept}. ${howToRestore(entry)}`
}

/** Exactly what would run, for a confirmation card. */
export const detailOf = (task: TaskData): string =>
  lines(
    `Agent: ${task.agent} in ${task.directory}`,
    task.team && `Team: ${task.team.name}, with ${task.team.members.join(", ")}`,
    task.inPlace === "anywhere" && IN_PLACE,
    ...termsOf(task),
    `Task: ${task.goal}`,
    task.context?.text,
  )

export const startQuestion = (task: TaskData): TapQuestion => ({
  title: `Start this ${kindOf(task)}?`,
  detail: paragraphs(task.notice?.remark, detailOf(task)),
})

const CHECK_RUNS = {
  confined: "The check runs in a sandbox.",
  freely: "The check runs code that the agent has edited, with your rights and outside any sandbox.",
  "after-tap": "The check has no sandbox, so it needs your tap.",
}

export const termsOf = ({ loop, maxMinutes, tokensPerUsd, checkRuns }: TaskData): ReadonlyArray<string> =>
  loop
    ? [
        `Done when: ${describeCondition(loop.condition)}`,
        ...(loop.condition.kind === "command" ? [CHECK_RUNS[checkRuns ?? "confined"]] : []),
        ...(loop.type === "agent" ? ["The agent retries by itself, and c3 checks once at the end."] : []),
        `Limits: ${count(loop.max, "try", "tries")}, ${count(maxMinutes, "minute")}, ${describeCap(loop.maxCostUsd, tokensPerUsd)}`,
      ]
    : []

const locationOf = ({
  work,
  worktree,
  changes,
  directory,
  conversation,
  trash,
}: Task): ReadonlyArray<Piece> => {
  if (!worktree) return conversation ? ["\nIt worked in place, in ", code(shortPath(directory))] : []
  if (work !== "kept") return trash ? [`\n${trash}`] : []
  const ignored = someOf(changes?.ignored ?? [], changes?.ignoredCount)
  const conflicts = someOf(changes?.conflicts ?? [])
  return [
    "\nBranch ",
    code(worktree.branch),
    " in ",
    code(shortPath(worktree.path)),
    worktree.leftOut ? "\nIt started from the last commit, without your uncommitted changes." : "",
    worktree.brought ? "\nIt includes the uncommitted changes that you brought." : "",
    changes?.submodules?.length
      ? `\nIt cannot be merged, as it changed files in a submodule: ${someOf(changes.submodules)}`
      : "",
    ignored ? `\nNot committed, so Merge moves them to the trash: ${ignored}` : "",
    conflicts ? `\nIt cannot be merged yet. Unresolved conflicts: ${conflicts}` : "",
  ]
}

/** A task as it stands, with the buttons that apply. Once it has ended, this is its result. */
export const reportOf = (task: Task): Content => ({
  ...say(
    `${iconOf(task)} `,
    bold(`${titleOf(task)} ${stateOf(task)}`),
    `: ${preview(task.goal, 120)}`,
    (task.parent ?? task.partOf) ? `\nPart of team task #${task.parent ?? task.partOf?.parent}.` : "",
    task.reason ? `\n${task.reason}` : "",
    task.checkFiles ? `\n⚠️ It changed the check's own files: ${task.checkFiles}` : "",
    ...(task.summary.trim() ? ["\n\n", markdown(task.summary)] : []),
    `\n\n${[...figuresOf(task), ...describeUsage(task.usage)].join(" · ")}`,
    task.conversation && task.usage.costUsd === undefined ? " · no cost reported" : "",
    ...locationOf(task),
    task.notes.length > 0 ? `\nNot yet given to the agent: ${count(task.notes.length, "follow-up")}.` : "",
    awaitsVerdict(task)
      ? "\nReply to reject it with feedback."
      : isActive(task)
        ? ""
        : "\nReply to continue.",
  ),
  buttons: buttonRows(...buttonsOf(task)),
})

export const jsonOf = (task: Task): object => {
  const { id, agent, goal, state, loop, summary, createdAt, changes } = task
  const queued = state === "queued" || state === "offered"
  const kept = task.work === "kept" ? task.worktree : undefined
  return {
    id,
    kind: kindOf(task),
    agent,
    goal,
    // A loop is never `queued`: it is `running`, and `queued` below is true.
    state: queued ? (loop ? "running" : "queued") : task.onCard ? "waiting" : state,
    queued,
    iterations: loop?.iterations.length,
    max: loop?.max,
    type: loop?.type,
    doneWhen: loop && describeCondition(loop.condition),
    parent: task.parent ?? null,
    reason: task.reason || null,
    summary,
    createdAt,
    durationMs: task.spentMs,
    costUsd: task.usage.costUsd ?? null,
    work: task.work ?? null,
    branch: kept?.branch ?? null,
    worktree: kept?.path ?? null,
    changes: changes ? { files: changes.files, added: changes.added, removed: changes.removed } : null,
  }
}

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
        feedback && `Check: ${preview(causeOf(feedback, 200), 200)}`,
      ),
    ),
  )
