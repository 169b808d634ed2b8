// A member's half of a team that spans machines: it runs the hub's parts as tasks, and says when one has changed.
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { operation } from "@c3/core/runtime/Operation"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { CHANNEL } from "@c3/machines/link/Wire"
import { Member } from "@c3/machines/member/Member"
import { Membership } from "@c3/machines/member/Membership"
import { shorten } from "@c3/util/Text"
import { Effect, Either } from "effect"
import { isActive, type PartReport, type Task } from "../tasks/Task.ts"
import { TaskRepo } from "../tasks/TaskRepo.ts"
import { newTask } from "../tasks/TaskRequest.ts"
import { Tasks } from "../tasks/Tasks.ts"
import { RESULT_KEPT } from "../teams/TeamStep.ts"
import { type NewPart, PartsChanged, RETRY_AFTER, SyncPart } from "./Wire.ts"

const REASON_KEPT = 1000

const reportOf = (task: Task): PartReport => {
  const { id, state, reason = "", summary, spentMs, usage, changes, work } = task
  if (isActive(task) || state === "offered")
    return { id, state: task.onCard || state === "offered" ? "waiting" : state }
  return {
    id,
    state,
    reason: shorten(reason, REASON_KEPT),
    summary: shorten(summary, RESULT_KEPT),
    spentMs,
    usage,
    changes,
    work,
  }
}

/** Returns the task with this key, which it adds unless it has already. */
const startOnce = Effect.fnUntraced(function* (
  key: string,
  { agent, goal, place, parent, ...part }: NewPart,
) {
  const [repo, tasks, routes] = yield* Effect.all([TaskRepo, Tasks, Routes])
  const { id: route } =
    routes.find({ channel: CHANNEL, ...place }) ?? (yield* routes.ensure({ ...place, channel: CHANNEL }))
  const context = part.context === undefined ? undefined : { text: part.context, files: [] }
  const start = Effect.gen(function* () {
    const known = yield* repo.ofPartKey(key)
    if (known) return known
    // The goal holds the whole job as well, so it may be longer than what a person can type.
    const data = yield* newTask({ agent, goal: "a part", inPlace: part.inPlace }, { route, context })
    const maxCostUsd = Math.min(part.maxCostUsd, data.maxCostUsd ?? Infinity)
    return (yield* tasks.submit({ ...data, goal, maxCostUsd, partOf: { key, parent } })).task
  })
  return yield* repo.transaction(start)
})

export const syncPart = operation({
  ...SyncPart,
  run: Effect.fnUntraced(function* ({ key, start, cancel }: typeof SyncPart.input.Type) {
    const [repo, tasks] = yield* Effect.all([TaskRepo, Tasks])
    const found = yield* Effect.either(start ? startOnce(key, start) : repo.ofPartKey(key))
    if (Either.isLeft(found))
      return { state: "failed" as const, reason: shorten(found.left.message, REASON_KEPT) }
    const task = found.right
    if (!task) return null
    if (cancel && isActive(task))
      yield* Effect.ignore(tasks.cancel(task.id, { text: "Its team's task was cancelled." }))
    return reportOf(yield* repo.read(task.id))
  }),
})

/** The hub asks about every part when a link comes up, so nothing is kept while there is none. */
export const announceParts = Effect.gen(function* () {
  const [member, membership, repo, hooks] = yield* Effect.all([Member, Membership, TaskRepo, Hooks])
  const worker = yield* makeWorkers(
    "News of parts for the hub",
    Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
      return !membership.link() || (yield* Effect.isSuccess(member.request(PartsChanged, {})))
        ? "idle"
        : RETRY_AFTER
    }),
  )
  yield* hooks.on("taskChanged", ({ id }) =>
    membership.link()
      ? Effect.flatMap(repo.find(id), (task) => (task?.partOf ? worker.wake("") : Effect.void))
      : Effect.void,
  )
  // A part may have changed between the hub's question and this end's learning of the link.
  yield* hooks.on("membershipChanged", () => (membership.link() ? worker.wake("") : Effect.void))
})
