// The hub's half of a team that spans machines: it starts, follows and cancels the parts that run on members.
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { fromMember } from "@c3/machines/hub/MemberCalls"
import { Members } from "@c3/machines/hub/Members"
import { Context, Duration, Effect, Layer, Option } from "effect"
import { isActive, isOpenPart, type PartReport, type RemotePart, type Task, titleOf } from "../tasks/Task.ts"
import { TaskRepo } from "../tasks/TaskRepo.ts"
import { partGoal } from "../teams/TeamStep.ts"
import { Inventories } from "./Inventories.ts"
import { type NewPart, PartsChanged, RETRY_AFTER, SyncPart } from "./Wire.ts"

const CALL_DEADLINE = Duration.minutes(2)

/** A team's task that was cancelled and then continued does not want its earlier parts either. */
const isWanted = (team: Task, part: RemotePart): boolean =>
  isActive(team) && part.teamRound === (team.round ?? 0)

/** A person may continue a part that has ended. That counts only while the team still waits. */
const isFollowed = (team: Task, part: RemotePart): boolean =>
  isOpenPart(part) || (team.state === "waiting" && isWanted(team, part) && part.report?.id !== undefined)

/** For a part that its machine cannot report on. One that has ended keeps its result. */
const lost = (part: RemotePart, state: "failed" | "cancelled", reason: string): PartReport =>
  part.report && !isOpenPart(part) ? part.report : { ...part.report, state, reason }

const make = Effect.gen(function* () {
  const [members, inventories, repo] = yield* Effect.all([Members, Inventories, TaskRepo])
  const [routes, hooks] = yield* Effect.all([Routes, Hooks])

  const record = Effect.fnUntraced(function* ({ id }: Task, key: string, change: Partial<RemotePart>) {
    const team = yield* repo.find(id)
    const before = team?.remoteParts ?? []
    const after = before.map((it) =>
      team && it.key === key && isFollowed(team, it) ? { ...it, ...change } : it,
    )
    if (JSON.stringify(after) !== JSON.stringify(before)) yield* repo.update(id, { remoteParts: after })
  }, repo.transaction)

  const newPart = (team: Task, { agent, goal, maxCostUsd }: RemotePart): NewPart => {
    const { chat, thread, kind, name } = routes.get(team.route)
    const { text, files = [] } = team.context ?? {}
    return {
      agent,
      goal: partGoal(goal, team),
      context: files[0] ? `${text}\nThose files are on another machine, so you cannot read them.` : text,
      place: { chat, thread, kind, name },
      parent: team.id,
      maxCostUsd,
      inPlace: team.inPlace === "anywhere",
    }
  }

  const tellAway = Effect.fnUntraced(function* (team: Task, part: RemotePart) {
    const waitsTo = !isWanted(team, part) ? "stop" : part.report ? undefined : "start"
    if (waitsTo === undefined || waitsTo === part.toldAway) return
    const then = waitsTo === "start" ? "starts" : "may still be running, and is cancelled"
    yield* record(team, part.key, { toldAway: waitsTo })
    yield* repo.notify(
      team,
      `⏳ ${part.machine} is away. The part of ${part.agent} in ${titleOf(team)} ${then} when it is back.`,
    )
  }, repo.transaction)

  /** Returns false if it has to be tried again. */
  const sync = Effect.fnUntraced(function* (team: Task, part: RemotePart) {
    const { key, machine } = part
    if (!members.get(machine))
      return yield* Effect.as(
        record(team, key, { report: lost(part, "failed", `${machine} was removed.`) }),
        true,
      )
    if (!members.linkTo(machine)) return yield* Effect.as(tellAway(team, part), true)
    const cancel = !isWanted(team, part)
    const start = cancel || part.report ? undefined : newPart(team, part)
    if (start) yield* members.noteAsked(team.route, machine)
    const answer = yield* Effect.option(
      Effect.timeout(members.call(machine, SyncPart, { key, start, cancel }), CALL_DEADLINE),
    )
    if (Option.isNone(answer)) return false
    const report =
      answer.value ??
      (cancel
        ? lost(part, "cancelled", "Its team's task was cancelled.")
        : lost(part, "failed", `${machine} no longer has it.`))
    yield* record(team, key, { report })
    return !cancel || !isActive(report)
  })

  const workers = yield* makeWorkers(
    "Teams' parts on",
    Effect.fnUntraced(function* (machine: string): Effect.fn.Return<Next> {
      let next: Next = "idle"
      for (const { id, remoteParts = [] } of yield* repo.withRemoteParts)
        // Newest first when cancelling, so that stopping one does not start the next.
        for (const { key } of (yield* repo.read(id)).endedAt ? remoteParts.toReversed() : remoteParts) {
          // The team's task may have been cancelled during the last call.
          const team = yield* repo.read(id)
          const part = team.remoteParts?.find((it) => it.key === key && it.machine === machine)
          if (part && isFollowed(team, part) && !(yield* sync(team, part))) next = RETRY_AFTER
        }
      return next
    }),
  )
  const wakeFor = (teams: ReadonlyArray<Task | undefined>): Effect.Effect<void> =>
    Effect.forEach(
      teams.flatMap((it) => it?.remoteParts ?? []),
      ({ machine }) => workers.wake(machine),
      { discard: true },
    )

  yield* hooks.on("machineChanged", ({ name }) => workers.wake(name))
  yield* hooks.on("taskChanged", ({ id }) =>
    inventories.isInUse() ? Effect.flatMap(repo.find(id), (task) => wakeFor([task])) : Effect.void,
  )

  return {
    wake: workers.wake,
    resume: Effect.suspend(() =>
      inventories.isInUse() ? Effect.flatMap(repo.withRemoteParts, wakeFor) : Effect.void,
    ),
  }
})

export class HubParts extends Context.Tag("c3/work/HubParts")<
  HubParts,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(HubParts, make)
}

export const hearOfParts = fromMember(PartsChanged, (machine) =>
  Effect.flatMap(HubParts, ({ wake }) => Effect.as(wake(machine), {})),
)
