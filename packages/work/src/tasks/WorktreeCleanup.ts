// Removes a task's worktree by way of the trash, and finishes the git steps that a crash cut short.
import { say } from "@c3/core/ports/Content"
import { Paths } from "@c3/core/runtime/Paths"
import { untilStored } from "@c3/core/store/StoreFaults"
import { findInTrash, newTrashId } from "@c3/core/store/Trash"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Context, Effect, Either, Layer } from "effect"
import { existsSync } from "node:fs"
import { uptime } from "node:os"
import { join } from "node:path"
import { editsIn } from "../worktrees/Staging.ts"
import { awaitOrphans, clearLocks, tipOf } from "./Git.ts"
import { describeLanding, type Landing, resumeLanding, scratchOf } from "./GitMerge.ts"
import { type Removal, type Task, type TaskId, titleOf } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { describeTrash, lines } from "./TaskText.ts"
import { headOf, removeFolder, removeWorktree, type Worktree } from "./Worktree.ts"
import { isKeptBy, trashWork } from "./WorktreeTrash.ts"

export const PARTLY_WRITTEN = "Some of its files may be in your checkout already: look with git status."
export const WORKTREE_STAYS = "Its folder could not be removed. c3 tries again every hour."

const isGone = ({ checkout, path, branch }: Worktree): Effect.Effect<boolean> =>
  Effect.map(tipOf(checkout, branch), (tip) => tip === undefined && !existsSync(path))

/** Removes the locks of a git process that died with the last broker, before the time `to`. */
const clearLocksOf = Effect.fnUntraced(function* ({ createdAt: from }: Task, worktree: Worktree, to: number) {
  yield* clearLocks(worktree.checkout, { from, to, withIndex: false })
  if (existsSync(join(worktree.path, ".git"))) yield* clearLocks(worktree.path, { from, to, withIndex: true })
})

/** Waits for the git processes that the last broker left, or with `stop` ends them, and clears up after any that died. */
export const settleGit = (task: Task, worktree: Worktree, stop: boolean): Effect.Effect<void, Refusal> =>
  Effect.zipRight(
    awaitOrphans(worktree.path, stop),
    Effect.suspend(() => clearLocksOf(task, worktree, Date.now())),
  )

const make = Effect.gen(function* () {
  const paths = yield* Paths
  const repo = yield* TaskRepo
  const record = (id: TaskId, change: Partial<Task>): Effect.Effect<Task> =>
    untilStored(repo.revise(id, change))

  const moveToTrash = Effect.fnUntraced(function* (task: Task, worktree: Worktree, removal: Removal) {
    const { id, route } = task
    const what = `${titleOf(task)}, ${removal.as}: ${preview(task.goal)}`
    yield* trashWork(paths, worktree, { id: removal.entry, what, route, name: `rescued-${id}` })
    // An earlier try may have moved everything already.
    const entry = yield* Effect.orElseSucceed(findInTrash(paths, removal.entry), () => undefined)
    const trash = entry && describeTrash(entry)
    return yield* record(id, { work: removal.as, trash, pending: { ...removal, step: "remove" } })
  })

  /** The task counts as discarded only once its work is in the trash. A merged one is merged either way. */
  const finishRemoval = Effect.fnUntraced(function* (task: Task, worktree: Worktree, removal: Removal) {
    if (removal.step === "trash")
      yield* Effect.tapError(moveToTrash(task, worktree, removal), () =>
        task.work === "kept" ? record(task.id, { pending: undefined }) : Effect.void,
      )
    yield* removeWorktree(worktree)
    return yield* record(task.id, { pending: undefined })
  })

  const remove = Effect.fnUntraced(function* (id: TaskId, worktree: Worktree, as: Removal["as"]) {
    const pending: Removal = { step: "trash", as, entry: newTrashId() }
    const task = yield* record(id, { pending, ...(as === "merged" ? { work: as } : {}) })
    return yield* finishRemoval(task, worktree, pending)
  })

  /** Removes the worktree of merged work, and returns what to tell the user. */
  const closeMerged = Effect.fnUntraced(function* (task: Task, worktree: Worktree, landing: Landing) {
    const rest = yield* Effect.match(remove(task.id, worktree, "merged"), {
      onSuccess: ({ trash }) => trash,
      onFailure: ({ message }) => `${WORKTREE_STAYS} ${message}`,
    })
    return lines(`🔀 Merged ${titleOf(task)}. ${describeLanding(landing)}`, rest)
  })

  /** Clears what an interrupted start, or a removal by an earlier version, left behind. */
  const removeLeftovers = Effect.fnUntraced(function* (task: Task, worktree: Worktree) {
    const { work } = task
    if (work === "kept") return undefined
    yield* settleGit(task, worktree, true)
    if (work === undefined) return yield* Effect.as(removeWorktree(worktree), undefined)
    if (yield* isGone(worktree)) return undefined
    return (yield* remove(task.id, worktree, work)).trash
  })

  const finish = Effect.fnUntraced(function* (task: Task, worktree: Worktree) {
    const { id, pending } = task
    const landing = pending?.step === "merge" ? pending.landing : undefined
    yield* settleGit(task, worktree, landing === undefined)
    if (pending && pending.step !== "merge") {
      const { trash } = yield* finishRemoval(task, worktree, pending)
      const done = { merged: "🔀 Merged", discarded: "🗑 Discarded" }[pending.as as string] ?? "🗑 Removed"
      return lines(`${done} ${titleOf(task)}. Its worktree is removed now.`, trash)
    }
    yield* removeFolder(worktree.checkout, scratchOf(worktree))
    let why = "Nothing was changed."
    if (landing) {
      const resumed = yield* Effect.either(resumeLanding(worktree, landing, pending?.at ?? 0))
      if (Either.isRight(resumed)) return yield* closeMerged(task, worktree, landing)
      why = lines(PARTLY_WRITTEN, resumed.left.message)
    }
    yield* record(id, { pending: undefined })
    return `⚠️ c3 restarted during the merge of ${titleOf(task)}, which is not merged. ${why}\nTo try again: /merge ${id}`
  })

  /** Finishes the task's pending step, if it has one, and posts the outcome. */
  const resume = Effect.fnUntraced(function* (task: Task) {
    if (!task.pending || !task.worktree) return task
    const text = yield* Effect.mapError(finish(task, task.worktree), ({ message }) =>
      refuse(`c3 could not finish its last step on ${titleOf(task)}. ${message}`),
    )
    yield* untilStored(repo.post(task, say(text), { priority: "answer", alert: false }))
    return yield* repo.read(task.id)
  })

  /** Whether the destination has all of an ended task's work, as after a merge by hand. */
  const isMergedAlready = Effect.fnUntraced(function* ({ changes }: Task, worktree: Worktree) {
    const { path, base } = worktree
    const head = yield* headOf(worktree)
    if (!changes?.files || !head || head === base || !(yield* isKeptBy(worktree, head))) return false
    return (
      !existsSync(path) ||
      (yield* Effect.match(editsIn(path), { onSuccess: (it) => it.length === 0, onFailure: () => false }))
    )
  })

  /** Makes the record of an ended task agree with the repository. */
  const reconcile = Effect.fnUntraced(function* (task: Task) {
    const { id, worktree, work } = task
    if (!worktree) return
    // The person may be using git there now, unless c3 has a commit to make up for. No lock outlives a reboot, though.
    if (work === "kept")
      yield* task.changes
        ? clearLocksOf(task, worktree, Date.now() - uptime() * 1000)
        : settleGit(task, worktree, true)
    if (existsSync(scratchOf(worktree))) yield* removeFolder(worktree.checkout, scratchOf(worktree))
    if (yield* isGone(worktree)) {
      if (work === "kept") yield* record(id, { work: "gone" })
    } else if (work !== "kept") {
      const trash = yield* removeLeftovers(task, worktree)
      if (trash) yield* repo.notify(task, `🗑 c3 removed what was left of ${titleOf(task)}.\n${trash}`)
    } else if (yield* isMergedAlready(task, worktree)) {
      const { trash } = yield* remove(id, worktree, "merged")
      yield* repo.notify(
        task,
        lines(`🔀 Merged ${titleOf(task)}: c3 found its work in your branch already.`, trash),
      )
    }
  })

  return { record, remove, closeMerged, removeLeftovers, resume, isMergedAlready, reconcile }
})

/** Call these only while nothing else acts on the task. Each records its intent before it touches anything. */
export class WorktreeCleanup extends Context.Tag("c3/work/WorktreeCleanup")<
  WorktreeCleanup,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(WorktreeCleanup, make)
}
