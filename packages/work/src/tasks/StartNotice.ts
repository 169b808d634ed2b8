// The one message that says how a task starts: what it got, what it lacks, and how its setup goes.
import { Outbox } from "@c3/core/outbound/Outbox"
import { type Content, say } from "@c3/core/ports/Content"
import { Context, Effect, Layer } from "effect"
import { bringButtons, cancelButton } from "./Buttons.ts"
import { isActive, type Notice, type Task, type TaskId, titleOf } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { IN_PLACE, lines, termsOf } from "./TaskText.ts"

export const noticeOf = (task: Task): Content => {
  const { notice = {}, worktree, inPlace, setupDue } = task
  const { wait, remark, noSandbox, copied, ignored, failed, uncommitted, repositories, setup } = notice
  const text = lines(
    `🚀 ${titleOf(task)} ${wait ?? "is starting"}.`,
    remark,
    inPlace && !worktree && IN_PLACE,
    ...termsOf(task),
    noSandbox &&
      `⚠️ Its commands run with no sandbox${notice.isAuto ? "" : ", so they need your tap"}. ${noSandbox}`,
    copied && `Copied in: ${copied}`,
    failed && `⚠️ Could not copy: ${failed}`,
    ignored && `Left out, as git ignores them: ${ignored}. To include any, list them in .worktreeinclude.`,
    uncommitted &&
      (worktree?.brought
        ? `📥 It has your uncommitted changes: ${uncommitted}. Merge commits them with its work.`
        : `Left out, as they are uncommitted: ${uncommitted}`),
    repositories && `Left out: your uncommitted changes inside ${repositories}`,
    notice.secrets &&
      `Left out, as they may hold secrets: ${notice.secrets}. To include any, list them in .worktreeinclude.`,
    setup,
  )
  const canStop = isActive(task) && (remark !== undefined || setupDue !== undefined)
  const buttons = [...bringButtons(task), ...(canStop ? [cancelButton(task, "⏹ Stop")] : [])]
  return { ...say(text), single: true, ...(buttons.length > 0 && { buttons: [buttons] }) }
}

const make = Effect.gen(function* () {
  const outbox = yield* Outbox
  const repo = yield* TaskRepo

  /** Posts it as the task stands now. Later changes edit that message. */
  const post = Effect.fnUntraced(function* (id: TaskId, replyTo?: number) {
    const task = yield* repo.read(id)
    const priority = replyTo === undefined ? "notice" : "answer"
    const row = yield* repo.post(task, noticeOf(task), { priority, replyTo, alert: false })
    yield* repo.update(id, { notice: { ...task.notice, post: row } })
  }, repo.transaction)

  /** A task that no chat command started gets a notice only once there is something to act on. */
  const change = Effect.fnUntraced(function* (id: TaskId, fields: Notice) {
    const task = yield* repo.update(id, (it) => ({ notice: { ...it.notice, ...fields } }))
    const { post: row, answersCommand, noSandbox, failed, uncommitted, ignored, setup } = task.notice ?? {}
    if (row !== undefined) return yield* outbox.revise(row, noticeOf(task))
    const team = task.parent === undefined ? undefined : yield* repo.find(task.parent)
    // The team's own notice has said it.
    const isNews = team?.directory !== task.directory && (noSandbox ?? uncommitted ?? ignored)
    if (!answersCommand && (isNews || failed || setup)) yield* post(id)
  }, repo.transaction)

  return { post, change }
})

export class StartNotice extends Context.Tag("c3/work/StartNotice")<
  StartNotice,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(StartNotice, make)
}
