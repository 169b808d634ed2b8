// Acts on two offers that a task's messages make: to bring uncommitted changes, and to leave the sandbox.
import { refuse } from "@c3/util/Refusal"
import { shorten } from "@c3/util/Text"
import { Effect } from "effect"
import { Confinement } from "../sandbox/Confinement.ts"
import { bringUncommitted, requireSameBranch } from "../worktrees/Uncommitted.ts"
import { StartNotice } from "./StartNotice.ts"
import {
  awaitsVerdict,
  isActive,
  newIteration,
  reopened,
  type Task,
  type TaskId,
  titleOf,
  withLastIteration,
} from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { TaskRunner } from "./TaskRunner.ts"
import { uncommittedNotice } from "./TaskStart.ts"
import { lines } from "./TaskText.ts"
import type { Worktree } from "./Worktree.ts"

const briefingOn = (names: string, conflicts: ReadonlyArray<string>): string =>
  lines(
    `The user's uncommitted changes have been added to your worktree: ${names}. Read those files again, keep the changes, and carry on with the task.`,
    conflicts.length > 0 &&
      `They conflict with your edits. First edit these so that they keep both and have no conflict markers:\n${shorten(conflicts.join("\n"), 4000)}`,
  )

/** What makes a task take another turn. One that waits on a card, or on its team, does so afterwards. */
const takingAnotherTurn = (task: Task): Partial<Task> => {
  if (!isActive(task)) return reopened(task)
  if (task.state === "waiting" && !awaitsVerdict(task)) return {}
  const stage = task.loop?.iterations.at(-1)?.stage
  return {
    state: "queued",
    reason: undefined,
    ...(stage !== "failed" && withLastIteration(task, { stage: "work" })),
  }
}

/** Call these only while nothing else acts on the task. `halt` ends its processes. */
export const makeTaskOffers = Effect.fnUntraced(function* (halt: (id: TaskId) => Effect.Effect<unknown>) {
  const repo = yield* TaskRepo
  const runner = yield* TaskRunner
  const notice = yield* StartNotice
  const confinement = yield* Confinement

  const addChanges = Effect.fnUntraced(function* (id: TaskId, worktree: Worktree, names: string) {
    const unresolved = (yield* runner.commit(id))?.conflicts ?? []
    if (unresolved.length > 0)
      return yield* refuse(`#${id} has unresolved conflicts. Try again once it has fixed them.`)
    const brought = yield* bringUncommitted(worktree)
    const { conflicts = [] } = (yield* runner.commit(id)) ?? {}
    yield* repo.update(id, (task) => ({
      worktree: { ...worktree, brought, leftOut: task.notice?.repositories !== undefined },
      bringsChanges: task.team && true,
      briefing: task.conversation && briefingOn(names, conflicts),
      ...takingAnotherTurn(task),
    }))
  })

  /** `shown` is the version of the list that the person saw. A turn that runs is stopped, and goes on afterwards. */
  const bring = Effect.fnUntraced(function* (task: Task, worktree: Worktree, shown: string | undefined) {
    const { id } = task
    if (worktree.brought) return yield* refuse(`${titleOf(task)} has your changes already.`)
    yield* requireSameBranch(worktree)
    const now = yield* uncommittedNotice(worktree)
    const { uncommitted: names, uncommittedVersion } = now
    if (names === undefined || uncommittedVersion !== (shown ?? uncommittedVersion)) {
      yield* notice.change(id, now)
      return yield* refuse(
        names === undefined
          ? "Your checkout has no uncommitted changes now, so nothing was brought."
          : `That list is out of date, so nothing was brought. Your changes are now in: ${names}\nTo bring those: /bring ${id}`,
      )
    }
    yield* halt(id)
    yield* Effect.tapError(addChanges(id, worktree, names), () =>
      repo.update(id, ({ state }) => (state === "running" ? { state: "queued" } : {})),
    )
    yield* notice.change(id, now)
    return `📥 ${titleOf(task)} has your changes now, and carries on with them: ${names}`
  })

  const letOut = Effect.fnUntraced(function* (before: Task) {
    const { id, loop, state, setupDue, work = "kept" } = before
    if (!before.offersLetOut && !before.letOut)
      return yield* refuse(`Nothing of ${titleOf(before)} has failed in the sandbox.`)
    const task = yield* repo.update(id, {
      letOut: true,
      offersLetOut: undefined,
      checkRuns: loop && "freely",
    })
    yield* confinement.guardGit(task)
    const what = setupDue ? "setup command" : loop ? "check" : "git filters"
    const said = `🔓 ${titleOf(task)} now runs its ${what} outside the sandbox.`
    if (isActive(task) || work !== "kept")
      return `${said}${isActive(task) ? " That starts with the next run." : ""}`
    if (state === "done" || (!loop && !setupDue)) {
      yield* repo.update(id, { reason: state === "done" ? undefined : task.reason })
      yield* runner.save(task)
      return said
    }
    // The work may be right as it is, so the check comes before any turn.
    const checking = loop &&
      !setupDue && { loop: { ...loop, iterations: [...loop.iterations, newIteration(task, "check")] } }
    yield* repo.update(id, { ...reopened(task), ...checking })
    return `${said} It is trying again.`
  })

  return { bring, letOut }
})
