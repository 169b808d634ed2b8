// Merge, Discard and Resolve for a task that has ended.
import type { RouteId } from "@c3/core/ports/Route"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { refuse } from "@c3/util/Refusal"
import { shorten } from "@c3/util/Text"
import { Effect, Either, Exit, Fiber, RcMap } from "effect"
import { unresolvedIn } from "./Conflicts.ts"
import { statusOf } from "./Git.ts"
import {
  mergeDestinationIn,
  conflictIn,
  hasLanded,
  land,
  type Landing,
  prepareMerge,
  resumeLanding,
} from "./GitMerge.ts"
import { type Task, type TaskId, titleOf } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { TaskRunner } from "./TaskRunner.ts"
import { lines, paragraphs } from "./TaskText.ts"
import type { Worktree } from "./Worktree.ts"
import { WorktreeCleanup, PARTLY_WRITTEN, WORKTREE_STAYS } from "./WorktreeCleanup.ts"

/** `stop` is absent once the user's branch is being moved, which must finish. */
type Merge = { readonly route: RouteId; readonly stop?: Effect.Effect<void> }

const UNCHANGED = "is not merged, and nothing was changed."

/** Call these only while nothing else acts on the task, and with its work saved. */
export const makeTaskMerges = Effect.gen(function* () {
  const lifecycle = yield* Lifecycle
  const repo = yield* TaskRepo
  const runner = yield* TaskRunner
  const cleanup = yield* WorktreeCleanup
  const checkouts = yield* RcMap.make({ lookup: (_path: string) => Effect.makeSemaphore(1) })
  const merges = new Map<TaskId, Merge>()

  /** Git can die with half of the files written. The landing is then finished, since it cannot be safely undone. */
  const landOrResume = Effect.fnUntraced(function* ({ id }: Task, worktree: Worktree, landing: Landing) {
    const status = Effect.orElseSucceed(statusOf(worktree.checkout), () => undefined)
    const before = yield* status
    // Real time, since it is compared with a file's.
    const at = Date.now()
    yield* cleanup.record(id, { pending: { step: "merge", landing, at } })
    const landed = yield* Effect.either(land(worktree, landing))
    if (Either.isRight(landed) || (yield* hasLanded(worktree, landing))) return
    if ((yield* status) === before) return yield* refuse(`#${id} ${UNCHANGED} ${landed.left.message}`)
    yield* Effect.mapError(resumeLanding(worktree, landing, at), ({ message }) =>
      refuse(`#${id} is not merged. ${PARTLY_WRITTEN}\n${message}`),
    )
  })

  const merge = Effect.fnUntraced(function* (task: Task, worktree: Worktree, given: string) {
    const { id, route, subject, changes } = task
    yield* lifecycle.blockRestart({ route: null, what: `the merge of task #${id}` })
    const lock = yield* RcMap.get(checkouts, worktree.checkout)
    const takeLock = Effect.uninterruptibleMask((restore) =>
      Effect.tap(restore(lock.take(1)), () => Effect.addFinalizer(() => lock.release(1))),
    )
    const prepare = changes?.conflicts?.length
      ? conflictIn(changes.conflicts, "There are unresolved conflict markers")
      : Effect.zipRight(takeLock, prepareMerge(worktree, changes?.head as string, { given, subject }))

    yield* cleanup.record(id, { pending: { step: "merge" }, obstacle: undefined })
    // On a fiber of its own, so that /stop can end it and a shutdown does not.
    const preparing = yield* Effect.forkDaemon(Effect.interruptible(prepare))
    let stopped = false
    merges.set(id, { route, stop: Effect.suspend(() => ((stopped = true), Fiber.interruptFork(preparing))) })
    yield* Effect.addFinalizer(() => Effect.sync(() => merges.delete(id)))

    const landing = yield* Effect.gen(function* () {
      const exit = yield* Fiber.await(preparing)
      merges.set(id, { route })
      if (stopped || Exit.isInterrupted(exit))
        return yield* refuse(`#${id} ${UNCHANGED} You stopped the merge.`)
      const prepared = yield* exit.pipe(
        Effect.tapErrorTag("NeedsWork", ({ message }) => cleanup.record(id, { obstacle: message })),
        Effect.mapError(({ _tag, message }) => {
          const next =
            _tag === "NeedsWork" ? `\nTo have the agent resolve this: /continue ${id} --resolve` : ""
          return refuse(`#${id} ${UNCHANGED} ${message}${next}`)
        }),
      )
      return yield* Effect.as(landOrResume(task, worktree, prepared), prepared)
    }).pipe(Effect.tapError(() => cleanup.record(id, { pending: undefined })))
    return yield* cleanup.closeMerged(task, worktree, landing)
  }, Effect.scoped)

  const discard = Effect.fnUntraced(function* (task: Task, worktree: Worktree, wasMerged: boolean) {
    const removed = yield* Effect.either(
      cleanup.remove(task.id, worktree, wasMerged ? "merged" : "discarded"),
    )
    const { work, trash } = yield* repo.read(task.id)
    const problem = Either.isLeft(removed) ? removed.left.message : undefined
    if (work === "kept") return yield* refuse(`#${task.id} is not discarded. ${problem}`)
    return lines(
      wasMerged
        ? `🔀 ${titleOf(task)} is merged already, and its work stays in your branch.`
        : `🗑 Discarded ${titleOf(task)}.`,
      trash,
      problem && `${WORKTREE_STAYS} ${problem}`,
    )
  })

  /** Brings the conflicts into the worktree, and returns the agent's instruction. */
  const prepareResolve = Effect.fnUntraced(function* (task: Task, worktree: Worktree) {
    yield* runner.save(task)
    yield* mergeDestinationIn(worktree)
    const conflicts = yield* unresolvedIn(worktree.path)
    return paragraphs(
      "Your work cannot be merged as it is. Resolve that, and change nothing else.",
      conflicts.length > 0 &&
        `${worktree.target ?? "The user's work"} is being merged into your worktree, with conflicts in:\n${shorten(conflicts.join("\n"), 4000)}\n` +
          "Edit each file so that it keeps the intent of both sides and has no conflict markers. " +
          "To keep a file as it is, run touch on it. c3 commits the merge.",
      task.obstacle && `The user was told:\n${task.obstacle}`,
    )
  })

  return { merge, discard, prepareResolve, merges: merges as ReadonlyMap<TaskId, Merge> }
})
