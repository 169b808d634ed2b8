// What the web chat's review screen can ask for and do.
import { filterFile } from "@c3/core/outbound/secrets/FileFilter"
import { mask } from "@c3/core/outbound/secrets/Masking"
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { operation } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { TaskRepo } from "@c3/work/tasks/TaskRepo"
import { Tasks } from "@c3/work/tasks/Tasks"
import { Effect, Fiber, FiberSet } from "effect"
import { CloseTask, ListChanges, PreviewShipping, ReadDiff, Ship } from "../Api.ts"
import type { Changes } from "../git/Changes.ts"
import { diffOfFile } from "../git/FileDiffs.ts"
import { repositoryAt } from "../git/Repository.ts"
import { previewCommit, previewPush, ship } from "../Shipping.ts"
import { folderChanges, routeOf, targetFolder, taskChanges } from "../Targets.ts"
import { ViewRepo } from "../ViewRepo.ts"
import { sendComments } from "./Comments.ts"
import { openPath } from "./OpenPath.ts"

const RELOAD = "Refresh the changes."

const changesView = (id: string) => Effect.flatMap(ViewRepo, (views) => views.get(id, ["changes"], RELOAD))
const saveChanges = ({ summary, files }: Changes) =>
  Effect.flatMap(ViewRepo, (views) => views.save({ kind: "changes", summary }, files))

const listChanges = operation({
  ...ListChanges,
  run: Effect.fnUntraced(function* ({ target }: typeof ListChanges.input.Type) {
    const changes =
      "task" in target ? yield* taskChanges(target.task) : yield* folderChanges(yield* targetFolder(target))
    const worktree = "task" in target ? (yield* (yield* Tasks).get(target.task)).worktree : undefined
    return { ...changes, view: yield* saveChanges(changes), folder: worktree?.path ?? changes.summary.root }
  }),
}).web()

const readDiff = operation({
  ...ReadDiff,
  run: Effect.fnUntraced(function* ({ view, index, unfold }: typeof ReadDiff.input.Type) {
    const { summary } = yield* changesView(view)
    const [file] = yield* (yield* ViewRepo).files(view, index, 1)
    if (!file) return yield* refuse(`That file is not in this list. ${RELOAD}`)
    const diff = yield* diffOfFile(yield* repositoryAt(summary.root), file, unfold)
    const masked = yield* filterFile(Buffer.from(diff.hunks), (yield* Secrets).rules(false))
    return masked ? { ...diff, hunks: masked.toString() } : diff
  }),
}).web()

const closeTask = operation({
  ...CloseTask,
  run: Effect.fnUntraced(function* ({ view, action }: typeof CloseTask.input.Type) {
    const [tasks, repo] = yield* Effect.all([Tasks, TaskRepo])
    const shown = (yield* changesView(view)).summary.task
    if (!shown) return yield* refuse("These changes are no task's.")
    const task = yield* tasks.get(shown.id)
    // It goes on if the page is closed, so the chat is told too.
    const closing = Effect.tap(tasks[action](task.id, { shown: shown.version }), (text) =>
      repo.notify(task, text),
    )
    return yield* Fiber.join(yield* FiberSet.run(tasks.background, Effect.uninterruptible(closing)))
  }),
}).web()

const previewShipping = operation({
  ...PreviewShipping,
  run: Effect.fnUntraced(function* ({
    target,
    view,
    action,
    all = false,
  }: typeof PreviewShipping.input.Type) {
    const { root, task } = (yield* changesView(view)).summary
    const route = yield* routeOf(target)
    const now = task ? yield* taskChanges(task.id) : yield* folderChanges(root)
    if ((yield* saveChanges(now)) !== view)
      return yield* refuse(`The work has changed since this was shown. ${RELOAD}`)
    if (action === "pr") return yield* previewPush(route, task ? { task: task.id } : { folder: root })
    return task
      ? yield* refuse("A task's work is committed already.")
      : yield* previewCommit(route, root, "", all)
  }),
}).web()

const shipPlan = operation({
  ...Ship,
  run: Effect.fnUntraced(function* ({ plan, message }: typeof Ship.input.Type) {
    const view = yield* (yield* ViewRepo).get(plan, ["commit", "push"], RELOAD)
    const started = yield* ship(plan, view, { message })
    if (started._tag === "used")
      return yield* refuse("That was started already. The chat shows how it ended.")
    if (started._tag === "changed") return yield* refuse(`${started.message} ${RELOAD}`)
    const outcome = yield* Fiber.join(started.fiber)
    return { ...outcome, output: outcome.output && mask(outcome.output, (yield* Secrets).rules(false)) }
  }),
}).web()

export const webOperations = [
  listChanges,
  readDiff,
  closeTask,
  previewShipping,
  shipPlan,
  sendComments,
  openPath,
]
