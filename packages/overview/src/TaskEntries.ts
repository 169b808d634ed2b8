// The overview's entries for tasks, loops and teams, and its schedules.
import { Sessions } from "@c3/core/sessions/Sessions"
import { ago } from "@c3/core/store/Rows"
import { preview } from "@c3/util/Text"
import { JobRepo, type JobRow } from "@c3/work/jobs/JobRepo"
import { versionOf } from "@c3/work/tasks/Buttons"
import { awaitsVerdict, isActive, type Task, titleOf } from "@c3/work/tasks/Task"
import { TaskRepo } from "@c3/work/tasks/TaskRepo"
import { stateOf } from "@c3/work/tasks/TaskText"
import { Array as Arrays, Duration, Effect, String as Strings } from "effect"
import type { Entry, Scheduled } from "./Api.ts"
import { whereIs } from "./Places.ts"
import { type Hide, todosOf, WITH_CARD } from "./SessionEntries.ts"

const RESULT_LASTS = Duration.hours(24)
const RECENT_TASKS = 20
const MAX_TASKS = 100

const changesOf = ({ work, changes }: Task): NonNullable<Entry["task"]>["changes"] =>
  work === "kept" && changes?.files
    ? { files: changes.files, added: changes.added, removed: changes.removed }
    : undefined

/** Those that hold unmerged work, and the latest, newest first. It reads the whole table. */
export const readEndedTasks = Effect.gen(function* () {
  const repo = yield* TaskRepo
  const [unmerged, recent] = [yield* repo.openOrUnmerged, yield* repo.list({ limit: RECENT_TASKS })]
  return Arrays.unionWith(unmerged, recent, (left, right) => left.id === right.id)
    .filter((task) => task.state !== "offered" && !isActive(task))
    .toSorted((left, right) => right.id - left.id)
})

/** A result with nothing to merge shows for a day, unless the person has dealt with it. */
const isShown = (task: Task, cutoff: number): boolean => {
  const isDealtWith = task.state === "cancelled" || task.work === "merged" || task.work === "discarded"
  return changesOf(task) !== undefined || (!isDealtWith && (task.endedAt ?? 0) > cutoff)
}

const standingOf = (task: Task): Pick<Entry, "stage" | "state"> => {
  if (awaitsVerdict(task)) return { stage: "waiting", state: "Waiting for your approval" }
  if (isActive(task) && (task.onCard || task.question)) return WITH_CARD
  return { stage: isActive(task) ? "running" : "finished", state: Strings.capitalize(stateOf(task)) }
}

export const taskEntries = Effect.fnUntraced(function* (ended: ReadonlyArray<Task>, hide: Hide) {
  const [sessions, cutoff] = [yield* Sessions, yield* ago(RESULT_LASTS)]
  const entries: Array<Entry> = []
  const active = yield* (yield* TaskRepo).list({ active: true })
  const results = ended.filter((it) => isShown(it, cutoff) && !active.some(({ id }) => id === it.id))
  for (const task of [...active, ...results].slice(0, MAX_TASKS)) {
    const { id, loop, session, state, goal, endedAt, route } = task
    entries.push({
      key: `task:${id}`,
      ...standingOf(task),
      title: titleOf(task),
      detail: loop && isActive(task) ? `try ${Math.max(1, loop.iterations.length)} of ${loop.max}` : "",
      goal: preview(hide(goal), 200),
      todos: state === "running" ? todosOf(sessions.get(session ?? ""), hide) : undefined,
      since: endedAt,
      where: yield* whereIs(route),
      task: { id, version: versionOf(task), isActive: isActive(task), changes: changesOf(task) },
    })
  }
  return entries
})

const PROBLEMS: Record<NonNullable<JobRow["blockedBy"]>, string> = {
  unread: "Held: its last run is unread",
  rate: "Held: too many runs this hour",
  budget: "Held: over the budget",
  restored: "Held: restored from a backup",
  moved: "Skipped: its topic is on another machine",
}

export const readSchedules = Effect.fnUntraced(function* (hide: Hide) {
  const schedules: Array<Scheduled> = []
  for (const { id, kind, text, rule, words, nextAt, blockedBy, route } of yield* (yield* JobRepo).all)
    schedules.push({
      id,
      kind,
      text: preview(hide(text), 200),
      repeats: rule.kind === "once" ? undefined : words,
      nextAt,
      problem: blockedBy ? PROBLEMS[blockedBy] : undefined,
      where: yield* whereIs(route),
    })
  return schedules
})
