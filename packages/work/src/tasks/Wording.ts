// How a task reads in chat and in listings.
import { describeUsage, dollars } from "@c3/agents/Costs"
import { bold, code, type Content, markdown, type Piece, say } from "@c3/core/ports/Content"
import { howToRestore, type TrashEntry } from "@c3/core/store/Trash"
import { shortPath } from "@c3/util/Folders"
import { age, count, preview } from "@c3/util/Text"
import { describeCondition, RUNS_AGENT_CODE } from "../loops/Condition.ts"
import { buttonsOf } from "./Buttons.ts"
import { awaitsVerdict, isActive, type State, type Task, titleOf } from "./Task.ts"

const ICONS: Record<State, string> = {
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

export const duration = (ms: number): string =>
  ms < 60_000 ? age(ms) : `${Math.floor(ms / 60_000)}m ${Math.floor(ms / 1000) % 60}s`

const iconOf = ({ state, onCard }: Task): string => ICONS[onCard ? "waiting" : state]

const stateOf = ({ state, question, team, heldUntil, onCard }: Task): string => {
  if (onCard) return "waiting for you"
  if (state === "waiting") return team && !question ? "waiting for its members" : "waiting for you"
  return state === "queued" && heldUntil ? "held by a usage limit" : state
}

const sizeOf = ({ changes, work }: Task): string | undefined => {
  if (!changes) return undefined
  const size = `${count(changes.files, "file")} +${changes.added} −${changes.removed}`
  return changes.files === 0 ? "no changes" : `${size}, ${work === "kept" ? "not merged" : work}`
}

const figuresOf = (task: Task): ReadonlyArray<string> =>
  [
    task.loop && count(task.loop.iterations.length, "iteration"),
    sizeOf(task),
    (task.spentMs > 0 || !isActive(task)) && duration(task.spentMs),
  ].filter((it) => typeof it === "string")

/** One line for a listing. */
export const lineOf = (task: Task): string => {
  const cost = task.usage.costUsd ? [dollars(task.usage.costUsd)] : []
  return `${iconOf(task)} ${titleOf(task)} ${[stateOf(task), ...figuresOf(task), ...cost].join(" · ")}: ${preview(task.goal)}`
}

/** What was asked in another topic is not a session's to read without a tap. */
export const foreignLineOf = ({ id, agent, state }: Task): string =>
  `#${id} ${agent}: ${state} (another topic's)`

export const listOf = (tasks: ReadonlyArray<Task>, none: string): string =>
  tasks.map(lineOf).join("\n") || none

export const IN_PLACE = "It works in place, so there is no Diff and no Discard."

/** With a rate, also as the tokens that stand for it. */
export const describeCap = (usd: number, tokensPerUsd: number | undefined): string =>
  tokensPerUsd === undefined
    ? dollars(usd)
    : `${dollars(usd)}, or ${count(Math.ceil(usd * tokensPerUsd), "token")} where no cost is reported`

const someOf = (names: ReadonlyArray<string>, total = names.length): string => {
  const shown = names.slice(0, NAMES_SHOWN).map((it) => preview(it))
  return shown.join(", ") + (total > shown.length ? ` and ${total - shown.length} more` : "")
}

export const describeTrash = (entry: TrashEntry): string => {
  const { branch, names } = entry
  const kept = [branch && "its commits", someOf(names)].filter(Boolean).join(", and ")
  return `In the trash: ${kept}. ${howToRestore(entry)}`
}

/** All that would run, literally, for a confirmation. */
export const detailOf = ({ agent, directory, goal, team, context, ...task }: Omit<Task, "id">): string =>
  [
    `Agent: ${agent} in ${directory}`,
    ...(team ? [`Team: ${team.name}, with ${team.members.join(", ")}`] : []),
    ...(task.inPlace === "anywhere" ? [IN_PLACE] : []),
    ...termsOf(task),
    `Task: ${goal}`,
    ...(context ? [context.text] : []),
  ].join("\n")

export const termsOf = ({
  loop,
  maxMinutes,
  tokensPerUsd,
}: Pick<Task, "loop" | "maxMinutes" | "tokensPerUsd">): ReadonlyArray<string> =>
  loop
    ? [
        `Done when: ${describeCondition(loop.condition)}`,
        ...(loop.condition.kind === "command" ? [RUNS_AGENT_CODE] : []),
        `Caps: ${count(loop.max, loop.type === "agent" ? "attempt" : "iteration")}, ${count(maxMinutes, "minute")}, ${describeCap(loop.maxCostUsd, tokensPerUsd)} (${loop.type} loop)`,
      ]
    : []

const placeOf = ({ work, worktree, changes, directory, conversation, trash }: Task): ReadonlyArray<Piece> => {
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
    ignored ? `\nIgnored by git, so Merge moves them to the trash: ${ignored}` : "",
    conflicts ? `\nIt cannot be merged yet. Unresolved conflicts: ${conflicts}` : "",
  ]
}

/** A task as it stands, with the buttons that apply. Once it has ended, this is its result. */
export const reportOf = (task: Task): Content => ({
  ...say(
    `${iconOf(task)} `,
    bold(`${titleOf(task)} ${stateOf(task)}`),
    `: ${preview(task.goal, 120)}`,
    task.parent === undefined ? "" : `\nPart of team task #${task.parent}.`,
    task.reason ? `\n${task.reason}` : "",
    ...(task.summary.trim() ? ["\n\n", markdown(task.summary)] : []),
    `\n\n${[...figuresOf(task), ...describeUsage(task.usage)].join(" · ")}`,
    task.conversation && task.usage.costUsd === undefined ? " · no cost reported" : "",
    ...placeOf(task),
    task.notes.length > 0 ? `\nNot yet given to the agent: ${count(task.notes.length, "follow-up")}.` : "",
    awaitsVerdict(task)
      ? "\nReply to reject it with feedback."
      : isActive(task)
        ? ""
        : "\nReply to continue.",
  ),
  buttons: buttonsOf(task),
})
