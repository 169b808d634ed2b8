// Puts the overview together, and has it sent to the connected pages whenever something in it may have changed.
import { Agents } from "@c3/agents/Agents"
import type { Steering } from "@c3/controls/Api"
import { readSteering } from "@c3/controls/Steering"
import { mask } from "@c3/core/outbound/secrets/Masking"
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { shortPath } from "@c3/util/Folders"
import { Audience } from "@c3/webchat/Audience"
import type { Task } from "@c3/work/tasks/Task"
import { Effect } from "effect"
import type { Overview } from "./Api.ts"
import { postedPrompts, showCards } from "./OpenCards.ts"
import { ownConversations } from "./Places.ts"
import { sessionEntries } from "./SessionEntries.ts"
import { readSchedules, readEndedTasks, taskEntries } from "./TaskEntries.ts"

/** `Audience` itself follows routes and the events of sessions. */
const CHANGES = [
  "promptChanged",
  "promptClosed",
  "waitingChanged",
  "sessionEnded",
  "claimEnded",
  "agentCreated",
  "agentChanged",
  "agentDeleted",
  "bindingChanged",
  "jobsChanged",
  "configChanged",
] as const
const CHANGES_TO_TASKS = ["taskChanged", "housekeeping"] as const

const readOverview = Effect.fnUntraced(function* (tasks: ReadonlyArray<Task>) {
  const rules = (yield* Secrets).rules(false)
  const hide = (text: string): string => mask(text, rules)
  const prompts = yield* postedPrompts
  const steering: Record<number, Steering> = {}
  for (const { id } of yield* ownConversations) {
    const found = yield* readSteering(id)
    if (found) steering[id] = found
  }
  return {
    cards: yield* showCards(prompts),
    entries: [
      ...(yield* sessionEntries(new Set(prompts.map(({ owner }) => owner)), hide)),
      ...(yield* taskEntries(tasks, hide)),
    ],
    schedules: yield* readSchedules(hide),
    agents: (yield* Agents).all().map(({ name, cwd }) => ({ name, folder: shortPath(cwd) })),
    steering,
    zone: (yield* Config).zone(),
  } satisfies Overview
})

/** Returns the effect that reads this machine's overview. */
export const makeOverviewReader = Effect.fnUntraced(function* (onChange: Effect.Effect<void>) {
  const hooks = yield* Hooks
  /** Ended tasks are slow to read and seldom change, while sessions report many events a second. */
  let [tasks, areTasksStale] = [[] as ReadonlyArray<Task>, true]
  for (const event of CHANGES) yield* hooks.on(event, () => onChange)
  for (const event of CHANGES_TO_TASKS)
    yield* hooks.on(event, () => {
      areTasksStale = true
      return onChange
    })
  const read = Effect.gen(function* () {
    if (areTasksStale) {
      areTasksStale = false
      tasks = yield* readEndedTasks
    }
    return yield* readOverview(tasks)
  })
  return Effect.provide(read, yield* Effect.context<Effect.Effect.Context<typeof read>>())
})

export const followOverview = Effect.gen(function* () {
  const audience = yield* Audience
  audience.setOverview(yield* makeOverviewReader(audience.listChanged.open))
})
