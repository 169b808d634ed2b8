// A task's buttons. Each carries a version of the task, and is removed when that changes.
import type { Button } from "@c3/core/ports/Content"
import { commandButton } from "@c3/core/runtime/Commands"
import { shortHash } from "@c3/util/ShortHash"
import { awaitsVerdict, isActive, type Task, type TaskId } from "./Task.ts"

export const subjectOf = (id: TaskId): string => `task:${id}`

/** It stays the same from the queue to the end of a run, so Cancel works throughout. */
export const versionOf = (task: Task): string => {
  const { createdAt, round = 0, loop, work, changes } = task
  const state = isActive(task) ? [awaitsVerdict(task) && loop?.iterations.length] : [work, changes?.head]
  return shortHash(JSON.stringify([createdAt, round, state]))
}

const button = (task: Task, text: string, line: `/${string}`): Button =>
  commandButton(text, line, { subject: subjectOf(task.id), version: versionOf(task) })

export const cancelButton = (task: Task, text = "⏹ Cancel"): Button =>
  button(task, text, `/cancel ${task.id}`)

export const resolveButtons = (task: Task): ReadonlyArray<Button> =>
  task.work === "kept" && !isActive(task) && (task.obstacle || task.changes?.conflicts?.length)
    ? [button(task, "🛠 Resolve", `/continue ${task.id} --resolve`)]
    : []

export const startSubjectOf = (id: TaskId): string => `task-start:${id}`

/** It stays until the worktree goes, since a task may end before the person has read its start. */
export const bringButtons = ({ id, work, worktree, notice }: Task): ReadonlyArray<Button> => {
  const { uncommitted, uncommittedVersion: version } = notice ?? {}
  return work === "kept" && !worktree?.brought && uncommitted && version
    ? [commandButton("📥 Bring my changes", `/bring ${id}`, { subject: startSubjectOf(id), version })]
    : []
}

export const letOutButtons = (task: Task): ReadonlyArray<Button> =>
  task.offersLetOut && (task.work ?? "kept") === "kept"
    ? [button(task, "🔓 Run outside the sandbox", `/let_out ${task.id}`)]
    : []

export const buttonsOf = (task: Task): ReadonlyArray<ReadonlyArray<Button>> => {
  const { id, state, work, loop, changes } = task
  const hasDiff = work === "kept" && changes?.files !== 0
  const diff = hasDiff ? [button(task, "📄 Diff", `/diff ${id}`)] : []
  if (isActive(task)) {
    const iteration = `${id}.${loop?.iterations.length}`
    const verdicts = [
      button(task, "✅ Approve", `/loop_approve ${iteration}`),
      button(task, "↩️ Reject", `/loop_reject ${iteration}`),
    ]
    return [awaitsVerdict(task) ? verdicts : [], [...diff, cancelButton(task)], letOutButtons(task)]
  }
  const canContinue = state !== "done" && (work ?? "kept") === "kept"
  return [
    [
      ...diff,
      ...(hasDiff ? [button(task, "🔀 Merge", `/merge ${id}`)] : []),
      ...(work === "kept" ? [button(task, "🗑 Discard", `/discard ${id}`)] : []),
    ],
    hasDiff && changes?.hasRemote ? [button(task, "🚀 Pull request", `/pr ${id}`)] : [],
    letOutButtons(task),
    [...resolveButtons(task), ...(canContinue ? [button(task, "▶️ Continue", `/continue ${id}`)] : [])],
  ]
}
