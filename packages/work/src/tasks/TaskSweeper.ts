// Reconciles tasks with their repositories at the start, and sweeps old tasks hourly.
import { Hooks } from "@c3/core/runtime/Hooks"
import type { Refusal } from "@c3/util/Refusal"
import { Array as Arrays, Clock, Duration, Effect, FiberSet } from "effect"
import { existsSync } from "node:fs"
import { askGit } from "./Git.ts"
import { isActive, type Task, type TaskId } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { TaskRunner } from "./TaskRunner.ts"
import { WorktreeCleanup } from "./WorktreeCleanup.ts"

const KEEP_UNCHANGED = Duration.days(7)

type Exclusively = <A, E>(id: TaskId, work: Effect.Effect<A, E>) => Effect.Effect<A, E>

/** Maps c3's branches there to false if the user has one checked out. Undefined if the repository is missing. */
const branchesIn = Effect.fnUntraced(function* (checkout: string, ours: ReadonlySet<string>) {
  const format = "--format=%(refname:lstrip=2) %(worktreepath)"
  const listing = yield* askGit(checkout, "for-each-ref", format, "refs/heads/c3-task-*")
  if (listing === undefined) return undefined
  const branches = listing.split("\n").map((line) => line.split(" "))
  return new Map(branches.map(([name, ...path]) => [name, !path[0] || ours.has(path.join(" "))]))
})

/** Returns the effect that starts the reconciling. */
export const makeTaskSweeper = Effect.fnUntraced(function* (exclusively: Exclusively) {
  const hooks = yield* Hooks
  const repo = yield* TaskRepo
  const runner = yield* TaskRunner
  const cleanup = yield* WorktreeCleanup
  const fork = yield* FiberSet.makeRuntime<never>()
  const oneSweep = yield* Effect.makeSemaphore(1)

  const withEnded = (id: TaskId, action: (task: Task) => Effect.Effect<unknown, Refusal>) =>
    exclusively(
      id,
      Effect.flatMap(repo.find(id), (task) => (task && !isActive(task) ? action(task) : Effect.void)),
    ).pipe(Effect.catchAll(({ message }) => Effect.logWarning(`Cannot tidy task ${id}: ${message}`)))

  const resumePending = Effect.flatMap(repo.withPendingStep, (tasks) =>
    Effect.forEach(tasks, ({ id }) => withEnded(id, cleanup.resume), { concurrency: "unbounded" }),
  )

  const reconcile = Effect.gen(function* () {
    yield* resumePending
    const byCheckout = Arrays.groupBy(yield* repo.worktrees, ({ checkout }) => checkout)
    for (const [checkout, rows] of Object.entries(byCheckout)) {
      const branches = yield* branchesIn(checkout, new Set(rows.map(({ path }) => path)))
      if (!branches) continue
      for (const { id, path, branch, unsettled } of rows)
        if (branches.get(branch) !== false && (unsettled || branches.has(branch) || existsSync(path)))
          yield* withEnded(id, (task) => (task.pending ? Effect.void : cleanup.reconcile(task)))
    }
  })

  const removeIfEmpty = Effect.fnUntraced(function* (task: Task) {
    const { id, worktree } = task
    if (!worktree || (yield* runner.save(task)) !== worktree.base) return
    const { changes } = yield* repo.read(id)
    if (changes?.ignored.length === 0 && !changes.conflicts?.length)
      yield* cleanup.remove(id, worktree, "empty")
  })

  const sweep = Effect.gen(function* () {
    const before = (yield* Clock.currentTimeMillis) - Duration.toMillis(KEEP_UNCHANGED)
    yield* resumePending
    for (const { id } of yield* repo.unchanged(before)) yield* withEnded(id, removeIfEmpty)
    yield* repo.deleteOld
  })

  yield* hooks.on("housekeeping", () => Effect.sync(() => void fork(oneSweep.withPermits(1)(sweep))))
  yield* hooks.on("downloadsSweeping", ({ keep }) =>
    Effect.map(repo.openOrUnmerged, (tasks) =>
      tasks.flatMap(({ context, noteFiles = [] }) => [...(context?.files ?? []), ...noteFiles]).forEach(keep),
    ),
  )
  return Effect.sync(() => void fork(reconcile))
})
