// What waits, works and has finished, across terminals, agents and tasks. It holds nothing that a desk turn said.
import { Bindings } from "@c3/agents/Bindings"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { OutboxId } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { OtherMachines, type RemoteWork } from "@c3/core/sessions/OtherMachines"
import { Sessions } from "@c3/core/sessions/Sessions"
import { activityOf, terminalsOf } from "@c3/core/sessions/Terminals"
import { type PastRow, TurnRepo } from "@c3/core/sessions/TurnRepo"
import { ago } from "@c3/core/store/Rows"
import { preview } from "@c3/util/Text"
import { awaitsVerdict, isActive, type Task, titleOf } from "@c3/work/tasks/Task"
import { TaskRepo } from "@c3/work/tasks/TaskRepo"
import { Duration, Effect } from "effect"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** `readActivities` may now give something else. */
    readonly activitiesChanged: void
  }
}

export interface Entry extends Omit<RemoteWork, "machine" | "version"> {
  /** Opens its card, its result or its topic, where the channel has links. */
  readonly link: string | undefined
  /** Set where there are several. */
  readonly machine?: string | undefined
}

/** After this long, what has finished is only idle. */
const FINISHED_LASTS = Duration.hours(24)
const RECENT_TASKS = 20
const ORDER: ReadonlyArray<Entry["state"]> = ["waiting", "working", "finished", "idle"]

const NOTES: Partial<Record<string, string>> = {
  failed: "failed",
  interrupted: "stopped",
  cancelled: "stopped",
  exhausted: "stopped at its limit",
  unknown: "cut off",
  queued: "queued",
}

type Progress = Pick<Entry, "state" | "note" | "since">

const progressOf = (
  session: SessionState | undefined,
  last: PastRow | undefined,
  hasCard: boolean,
): Progress => {
  // The card of a tool or a wire adapter is no dialog of the host's, so the session does not know of it.
  const state = hasCard ? "waiting" : session ? activityOf(session) : "idle"
  return state === "idle" && last
    ? { state: "finished", note: NOTES[last.outcome ?? ""], since: last.endedAt ?? undefined }
    : { state, note: undefined, since: session?.waitingSince }
}

const progressOfTask = (task: Task): Progress => ({
  state: isActive(task)
    ? awaitsVerdict(task) || task.onCard || task.question
      ? "waiting"
      : "working"
    : "finished",
  note: NOTES[task.state] ?? (task.work === "kept" && !isActive(task) ? "to review" : undefined),
  since: isActive(task) ? undefined : task.endedAt,
})

/** The most urgent first, and of those that have finished, the latest. */
export const readActivities = Effect.gen(function* () {
  const [sessions, routes, channels, outbox] = yield* Effect.all([Sessions, Routes, Channels, Outbox])
  const [bindings, taskRepo] = yield* Effect.all([Bindings, TaskRepo])
  const cutoff = yield* ago(FINISHED_LASTS)
  const ended = yield* (yield* TurnRepo).lastEnded(cutoff)
  const cards = yield* (yield* Prompts).waiting

  const cardOf = (owner: string | undefined): OutboxId | undefined =>
    cards.find((it) => it.owner === owner && it.card !== undefined)?.card
  const linkTo = Effect.fnUntraced(function* (id: RouteId | null, post: OutboxId | undefined) {
    const sent = post === undefined ? undefined : yield* outbox.sentAs(post)
    const route = sent?.route ?? (id === null ? undefined : routes.get(id))
    return { link: route && channels.of(route).link(route, sent?.messageId), messageId: sent?.messageId }
  })

  const entries: Array<Entry> = []
  for (const { session, key, name } of terminalsOf(sessions)) {
    const { info, route } = session
    const progress = progressOf(
      session,
      ended.find((it) => it.session === info.id),
      cardOf(info.id) !== undefined,
    )
    const link = yield* linkTo(route, cardOf(info.id))
    entries.push({ kind: "terminal", key, name, detail: info.label, ...progress, route, ...link })
  }
  for (const { id, name } of routes.all()) {
    const [agent, holder] = [bindings.agentAt(id), sessions.holder(id)]
    if (!agent || (holder && !holder.info.managed)) continue
    const last = ended.find(({ route, origin }) => route === id && origin !== "keyboard")
    const link = yield* linkTo(id, cardOf(holder?.info.id))
    const progress = progressOf(holder, last, cardOf(holder?.info.id) !== undefined)
    entries.push({
      kind: "agent",
      key: String(id),
      name,
      detail: agent.name,
      ...progress,
      route: id,
      ...link,
    })
  }
  const recent = (yield* taskRepo.list({ limit: RECENT_TASKS })).filter(
    (task) => !isActive(task) && (task.endedAt ?? 0) > cutoff,
  )
  for (const task of [...(yield* taskRepo.list({ active: true })).toReversed(), ...recent]) {
    const link = yield* linkTo(task.route, cardOf(task.session) ?? task.result)
    const about = { key: String(task.id), name: titleOf(task), detail: preview(task.goal, 40) }
    entries.push({ kind: "task", ...about, ...progressOfTask(task), route: task.route, ...link })
  }
  const finishedAt = ({ state, since = 0 }: Entry): number => (state === "finished" ? since : 0)
  const members = (yield* OtherMachines).members()
  const remote = (members?.work ?? []).map((work): Entry => {
    const route = work.route === null ? undefined : routes.get(work.route)
    return { ...work, link: route && channels.of(route).link(route, work.messageId) }
  })
  return [...entries.map((it) => ({ ...it, machine: members?.ownName })), ...remote].sort(
    (left, right) =>
      ORDER.indexOf(left.state) - ORDER.indexOf(right.state) || finishedAt(right) - finishedAt(left),
  )
})

const CAUSES = [
  "waitingChanged",
  "awayChanged",
  "claimBegan",
  "claimEnded",
  "sessionEnded",
  "promptChanged",
  "promptClosed",
  "taskChanged",
  "agentDeleted",
  "bindingChanged",
  "routeRenamed",
  "housekeeping",
] as const
const SESSION_CAUSES = new Set(["ReachChanged", "Received", "TurnStarted", "TurnFinished"])

export const announceActivities = Effect.gen(function* () {
  const hooks = yield* Hooks
  const changed = Effect.suspend(() => hooks.emit("activitiesChanged", undefined))
  for (const cause of CAUSES) yield* hooks.on(cause, () => changed)
  yield* hooks.on("sessionEvent", ({ event }) => (SESSION_CAUSES.has(event._tag) ? changed : Effect.void))
})
