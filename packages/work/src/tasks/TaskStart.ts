// Gets a task ready for its agent: its worktree, the files that it needs, and its setup command.
import { Agents } from "@c3/agents/Agents"
import { Managed } from "@c3/agents/Managed"
import { Config } from "@c3/core/runtime/Config"
import { Paths, worktreeFolder } from "@c3/core/runtime/Paths"
import { isDirectory } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { age, preview, shorten } from "@c3/util/Text"
import { Context, Duration, Effect, Either, Layer } from "effect"
import { existsSync, realpathSync } from "node:fs"
import { basename, join } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { Confinement } from "../sandbox/Confinement.ts"
import { causeOf } from "../sandbox/FailureCause.ts"
import { runShell } from "../sandbox/Shell.ts"
import { SetupRepo } from "../setup/SetupRepo.ts"
import { fillWorktree } from "../worktrees/Filling.ts"
import { bringUncommitted, uncommittedIn } from "../worktrees/Uncommitted.ts"
import { fileTime, readRecord, updateRecord } from "../worktrees/WorktreeRecord.ts"
import { slugOf } from "./CommitMessages.ts"
import { tipOf } from "./Git.ts"
import { tasksSection } from "./Settings.ts"
import { StartNotice } from "./StartNotice.ts"
import type { Notice, Task, TaskId } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { CAUSE_SHOWN, detailOf, lines, paragraphs, someOf } from "./TaskText.ts"
import {
  createWorktree,
  ensureRecord,
  planWorktree,
  removeWorktree,
  restoreWorktree,
  type Worktree,
} from "./Worktree.ts"
import { WorktreeCleanup } from "./WorktreeCleanup.ts"

const PROGRESS_EVERY = Duration.seconds(15)

const listed = (names: ReadonlyArray<string>): string | undefined => someOf(names) || undefined

/** What the start notice says of the checkout's uncommitted changes. */
export const uncommittedNotice = (worktree: Worktree): Effect.Effect<Notice, Refusal> =>
  Effect.map(uncommittedIn(worktree), ({ files, repositories, secrets, version }) => ({
    uncommitted: listed(files),
    uncommittedVersion: version,
    repositories: listed(repositories),
    secrets: listed(secrets),
  }))

/** Named for the goal. The folder's name, which is random, stands in if that is taken or has no words. */
const branchFor = Effect.fnUntraced(function* ({ id, goal, directory, worktree }: Task, path: string) {
  if (worktree) return worktree.branch
  const slug = slugOf(goal)
  const branch = `c3-task-${id}-${slug}`
  return slug === "" || (yield* tipOf(directory, branch)) ? basename(path) : branch
})

const make = Effect.gen(function* () {
  const config = yield* Config
  const paths = yield* Paths
  const agents = yield* Agents
  const managed = yield* Managed
  const repo = yield* TaskRepo
  const setups = yield* SetupRepo
  const cleanup = yield* WorktreeCleanup
  const confinement = yield* Confinement
  const notice = yield* StartNotice

  const offerInPlace = (task: Task, { message }: Refusal): Effect.Effect<unknown> => {
    if (task.inPlace) return Effect.void
    const why = `${shorten(message, 1000)}\nIn place, edits go straight into your folder, with no Diff and no Discard.`
    const question = {
      key: randomId(),
      title: `Run #${task.id} in place?`,
      detail: paragraphs(why, detailOf(task)),
    }
    return repo.update(task.id, { state: "waiting", question })
  }

  /** Makes the worktree whole, or leaves nothing. */
  const create = (task: Task, worktree: Worktree) =>
    Effect.gen(function* () {
      yield* createWorktree(worktree)
      const { copied, ignored, failed } = yield* fillWorktree(worktree)
      const left = yield* Effect.orElseSucceed(uncommittedNotice(worktree), (): Notice => ({}))
      const brought = task.bringsChanges && left.uncommitted ? yield* bringUncommitted(worktree) : undefined
      const leftOut = Boolean((left.uncommitted && !brought) || left.repositories)
      const facts = { ...left, copied: listed(copied), ignored: listed(ignored), failed: listed(failed) }
      return { worktree: { ...worktree, leftOut, brought }, facts }
    }).pipe(Effect.onError(() => Effect.ignore(removeWorktree(worktree))))

  /** Gives the task a worktree, or has it wait for permission to run in place. */
  const provideWorktree = Effect.fnUntraced(function* (task: Task) {
    const { id, directory, worktree: old, conversation } = task
    if (!isDirectory(directory)) return yield* refuse(`${directory} no longer exists.`)
    if (!old && (conversation || task.inPlace === "anywhere")) return
    // Hosts keep conversations by directory, so a task that continues after a merge gets its old path again.
    const folder = worktreeFolder({ ...paths, state: realpathSync.native(paths.state) })
    const path = old?.path ?? join(folder, `c3-task-${id}-${randomId().slice(0, 4)}`)
    const planned = yield* Effect.either(planWorktree(directory, path, yield* branchFor(task, path)))
    if (Either.isLeft(planned)) return yield* old ? planned.left : offerInPlace(task, planned.left)
    if (old) yield* Effect.uninterruptible(cleanup.removeLeftovers(task, old))
    // A worktree with no `work` is one that was never finished, and the next broker removes it.
    const fresh = {
      work: undefined,
      changes: undefined,
      trash: undefined,
      subject: undefined,
      checkFiles: undefined,
    }
    yield* repo.update(id, { ...fresh, worktree: planned.right, ...(task.work && { notice: {} }) })
    const made = yield* Effect.either(create(task, planned.right))
    if (Either.isLeft(made)) {
      const why = refuse(`c3 could not make a worktree for it. ${made.left.message}`)
      if (conversation || existsSync(path)) return yield* why
      return yield* offerInPlace(yield* repo.update(id, { worktree: undefined }), why)
    }
    const { worktree, facts } = made.right
    const setupDue = (yield* setups.get(task.agent)) ? "fresh" : undefined
    const ready = repo.update(id, {
      worktree,
      work: "kept",
      setupDue,
      bringsChanges: task.team && task.bringsChanges,
    })
    yield* repo.transaction(Effect.zipRight(ready, notice.change(id, facts)))
  })

  /** A folder that was deleted, or that an earlier version made, has no copies or submodules. */
  const completeWorktree = Effect.fnUntraced(function* (task: Task, worktree: Worktree) {
    yield* restoreWorktree(worktree)
    yield* ensureRecord(worktree)
    if (readRecord(worktree.path)?.copiedAt !== undefined) return
    yield* confinement.guardGit(task)
    yield* fillWorktree(worktree)
    yield* repo.update(task.id, { setupDue: "edited" })
  })

  const setUp = Effect.fnUntraced(function* (task: Task, { path, cwd }: Worktree, command: string) {
    const { id, agent, setupDue } = task
    // Until the agent has had a turn in it, the worktree holds only the person's own code.
    const wrapper = setupDue === "edited" ? yield* confinement.wrapperFor(task) : undefined
    const name = preview(command)
    const show = (setup: string): Effect.Effect<void> => notice.change(id, { setup })
    let printed = ""
    const progress = Effect.gen(function* () {
      for (let elapsed = 0; ; elapsed += Duration.toMillis(PROGRESS_EVERY)) {
        const last =
          stripVTControlCharacters(printed)
            .trim()
            .split(/[\r\n]/)
            .at(-1) ?? ""
        yield* show(
          lines(`⏳ Setting up: ${name}${elapsed > 0 ? ` · ${age(elapsed)}` : ""}`, preview(last, 120)),
        )
        yield* Effect.sleep(PROGRESS_EVERY)
      }
    })
    const from = yield* fileTime
    const seconds = config.read(tasksSection).setup_timeout_seconds
    const onOutput = (text: string): void => void (printed = (printed + text).slice(-1000))
    const { passed, output, ending } = yield* runShell({ command, cwd, seconds, wrapper, onOutput }).pipe(
      Effect.raceFirst(Effect.zipRight(progress, Effect.never)),
      Effect.onInterrupt(() => show(`⏹ Setup stopped: ${name}`)),
    )
    if (setupDue === "fresh") yield* updateRecord(path, { setup: { from, to: yield* fileTime } })
    yield* repo.update(id, passed ? { setupDue: undefined } : { offersLetOut: wrapper !== undefined })
    yield* show(passed ? `Set up with: ${name}` : `❌ Setup failed: ${name}`)
    if (!passed)
      return yield* refuse(
        lines(
          `Its setup command, ${name}, ${ending}${wrapper ? " in the sandbox" : ""}, so the agent did not start.`,
          causeOf(output, CAUSE_SHOWN),
          `Continue tries again. To change the command: /task_setup ${agent} COMMAND`,
        ),
      )
  })

  /** Tells the person what is confined. A loop whose check cannot be asks now, while they are still there. */
  const announceSandbox = Effect.fnUntraced(function* (task: Task) {
    const { id, loop, worktree } = task
    const agent = yield* agents.get(task.agent)
    const noSandbox = worktree && (yield* managed.sandboxProblem(agent, worktree.path))
    const check =
      loop?.condition.kind === "command" ? yield* Effect.either(confinement.wrapperFor(task)) : undefined
    if (check)
      yield* repo.update(id, {
        checkRuns: Either.isLeft(check) ? "after-tap" : check.right ? "confined" : "freely",
      })
    yield* notice.change(id, { noSandbox, isAuto: agent.auto })
    if (check) yield* check
  })

  const prepare = Effect.fnUntraced(function* (id: TaskId) {
    const before = yield* repo.read(id)
    if (before.notice?.wait) yield* notice.change(id, { wait: undefined })
    yield* before.worktree && before.work === "kept"
      ? completeWorktree(before, before.worktree)
      : provideWorktree(before)
    const task = yield* repo.read(id)
    if (task.state !== "running") return
    if (!task.conversation) yield* announceSandbox(task)
    const command = task.setupDue && (yield* setups.get(task.agent))
    if (command && task.worktree) yield* setUp(task, task.worktree, command)
    else if (task.setupDue) yield* repo.update(id, { setupDue: undefined })
  })

  return { prepare }
})

export class TaskStart extends Context.Tag("c3/work/TaskStart")<
  TaskStart,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TaskStart, make)
}
