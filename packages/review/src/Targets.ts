// Finds the folder and the changes of a topic or a task.
import { folderOf } from "@c3/controls/Target"
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { isDirectory, shortPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { versionOf } from "@c3/work/tasks/Buttons"
import { cwdOf, isActive, titleOf } from "@c3/work/tasks/Task"
import { Tasks } from "@c3/work/tasks/Tasks"
import { forkPointOf, headOf } from "@c3/work/tasks/Worktree"
import { Effect } from "effect"
import type { Summary, Target } from "./Api.ts"
import { type Changes, changesIn, commitsSince, filesBetween, totalsOf } from "./git/Changes.ts"
import { isWorthPushing } from "./git/Remotes.ts"
import { repositoryAt, repositoryOf } from "./git/Repository.ts"

const requireFolder = (folder: string) =>
  isDirectory(folder) ? Effect.succeed(folder) : refuse(`The folder ${shortPath(folder)} no longer exists.`)

export const topicFolder = Effect.fnUntraced(function* (route: RouteId) {
  const folder = yield* folderOf(route)
  if (folder !== undefined) return yield* requireFolder(folder)
  return yield* refuse("This chat has no folder yet. Send /attach for a terminal, or /create for an agent.")
})

/** Where the target's messages go. */
export const routeOf = Effect.fnUntraced(function* (target: Target) {
  if ("task" in target) return (yield* (yield* Tasks).get(target.task)).route
  const route = (yield* Routes).all().find(({ id, kind }) => id === target.topic && kind !== "peer")
  return route?.id ?? (yield* refuse("There is no such conversation."))
})

export const targetFolder = Effect.fnUntraced(function* (target: Target) {
  if ("topic" in target) return yield* topicFolder(yield* routeOf(target))
  return yield* requireFolder(cwdOf(yield* (yield* Tasks).get(target.task)))
})

/** A task's commits. They are read through the person's checkout, whose settings the agent could not edit. */
export const workOf = Effect.fnUntraced(function* (number: number | string) {
  const tasks = yield* Tasks
  const { task, worktree } = yield* tasks.saved((yield* tasks.get(number)).id)
  const head = yield* headOf(worktree)
  if (head === undefined) return yield* refuse(`Git cannot find the work of ${titleOf(task)}.`)
  const repository = yield* repositoryAt(worktree.checkout)
  return { task, worktree, repository, head, from: yield* forkPointOf(worktree) }
})

export const taskChanges = Effect.fnUntraced(function* (number: number | string) {
  const { task, worktree, repository, head, from } = yield* workOf(number)
  const { files, unlisted } = yield* filesBetween(repository, from, head)
  const summary: Summary = {
    root: repository.root,
    title: titleOf(task),
    branch: worktree.branch,
    head,
    ahead: yield* commitsSince(repository, worktree.target ?? from.slice(0, 7), from, head),
    isCommitted: true,
    canPush: yield* isWorthPushing(repository, worktree.target, true),
    unlisted,
    ...totalsOf(files),
    task: { id: task.id, version: versionOf(task), isActive: isActive(task) },
  }
  return { summary, files } satisfies Changes
})

export const folderChanges = (folder: string) => Effect.flatMap(repositoryOf(folder), changesIn)
