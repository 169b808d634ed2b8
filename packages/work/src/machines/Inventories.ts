// What the hub knows of each machine's agents, teams and tasks, and the blocks of task numbers that it gives out.
import { Agents } from "@c3/agents/Agents"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { Members } from "@c3/machines/hub/Members"
import { whereOf } from "@c3/machines/link/Wire"
import { refuse } from "@c3/util/Refusal"
import { foldName } from "@c3/util/Text"
import { Context, Effect, Layer } from "effect"
import { JobRepo } from "../jobs/JobRepo.ts"
import { awaitsVerdict, type Task, TaskId } from "../tasks/Task.ts"
import { TaskRepo } from "../tasks/TaskRepo.ts"
import { TeamRepo } from "../teams/TeamRepo.ts"
import { BLOCK_SIZE, type Lease, machineWorkRepo } from "./MachineWorkRepo.ts"
import {
  type Inventory,
  type Listing,
  MAX_JOBS,
  MAX_NAMES,
  MAX_OPEN,
  type NumberRange,
  type OpenTask,
} from "./Wire.ts"

/** A member gets its next block while it has this many numbers left, so that it does not run out while it is away. */
const RESERVE = 500
/** The hub skips a member's block this early, since one transaction can add several tasks. */
const MARGIN = 50
const MAX_BLOCKS_EACH = 1000
/** A member's word makes others skip only numbers below this, so that it cannot use them all up. */
const MAX_SKIPPED = 100_000

const blockOf = (number: number): number => Math.floor(number / BLOCK_SIZE)
const firstOf = (block: number): number => block * BLOCK_SIZE + 1
const covers = ({ first, last }: NumberRange, number: number): boolean => first <= number && number <= last

/** A team's task stands for its parts. */
const openTasksOf = (tasks: ReadonlyArray<Task>, routes: Routes["Type"]): ReadonlyArray<OpenTask> =>
  tasks
    .filter(({ state, parent }) => state !== "offered" && !tasks.some(({ id }) => id === parent))
    .slice(0, MAX_OPEN)
    .map((task) => ({
      id: task.id,
      at: whereOf(routes.get(task.route)),
      isLoop: task.loop !== undefined,
      awaitsVerdict: awaitsVerdict(task),
    }))

const namesOf = (all: ReadonlyArray<{ readonly name: string }>): ReadonlyArray<string> =>
  all.slice(0, MAX_NAMES).map(({ name }) => name)

/** Whether a machine has anything for each command to show. */
const HAS_ANY: Record<typeof Listing.Type, (inventory: Inventory) => boolean> = {
  agents: ({ agents }) => agents.length > 0,
  cost: ({ agents }) => agents.length > 0,
  history: ({ numbers }) => numbers.length > 0,
  loop_list: ({ open }) => open.some(({ isLoop }) => isLoop),
  team_status: ({ teams }) => teams.length > 0,
  jobs: ({ jobs }) => jobs.length > 0,
}

export const sayWhich = (name: string, machines: ReadonlyArray<string>): string =>
  machines.map((machine) => `${name}@${machine}`).join(" or ")

const make = Effect.gen(function* () {
  const [store, members, hooks] = yield* Effect.all([Store, Members, Hooks])
  const [agents, tasks, teams, routes] = yield* Effect.all([Agents, TaskRepo, TeamRepo, Routes])
  const jobs = yield* JobRepo
  const repo = machineWorkRepo(store)
  const leases = new Map((yield* repo.leases).map((it) => [it.block, it]))
  const known = new Map(
    leases.size > 0 ? (yield* repo.inventories).map((it) => [it.machine, it.inventory]) : [],
  )
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const own = Effect.gen(function* (): Effect.fn.Return<Inventory> {
    return {
      agents: namesOf(agents.all()),
      teams: namesOf(yield* teams.all),
      jobs: (yield* jobs.all).slice(0, MAX_JOBS).map(({ id }) => id),
      numbers: yield* repo.ranges,
      open: openTasksOf(yield* tasks.open, routes),
      lastNumber: yield* repo.lastNumber,
    }
  })

  /** The hub comes first. */
  const having = (
    isOnHub: boolean,
    has: (inventory: Inventory, machine: string) => boolean,
  ): Array<string> => [
    ...(isOnHub ? [members.ownName()] : []),
    ...[...known].flatMap(([machine, inventory]) =>
      members.get(machine) && has(inventory, machine) ? machine : [],
    ),
  ]
  const where = (has: (inventory: Inventory) => boolean): Effect.Effect<ReadonlyArray<string>> =>
    Effect.map(own, (inventory) => having(has(inventory), has))
  const usedRanges = (): ReadonlyArray<NumberRange> =>
    [...known.values()].flatMap(({ numbers }) => numbers.filter(({ last }) => last < MAX_SKIPPED))

  /** Keeps the hub's next number out of members' blocks, and off the tasks that they had before they joined. */
  const skipOthers = Effect.gen(function* () {
    let next = (yield* repo.lastNumber) + 1
    const used = usedRanges().toSorted((one, other) => one.first - other.first)
    for (let before = 0; before !== next;) {
      before = next
      for (const range of used) if (covers(range, next)) next = range.last + 1
      for (const ahead of [0, MARGIN])
        while (leases.has(blockOf(next + ahead))) next = firstOf(blockOf(next + ahead) + 1)
    }
    yield* repo.skipTo(next)
  }).pipe(store.transaction)

  /** Returns the block that the member should be using. Asking again gives the same one. */
  const leaseFor = Effect.fnUntraced(function* (machine: string, lastNumber: number) {
    const machineId = members.get(machine)?.id ?? ""
    const held = [...leases.values()].filter((it) => it.machine === machine && it.machineId === machineId)
    const latest = held.at(-1)
    if (latest && lastNumber + RESERVE < firstOf(latest.block + 1)) return latest
    if (held.length >= MAX_BLOCKS_EACH) return yield* refuse("This machine has used up its task numbers.")
    const used = new Set(usedRanges().map(({ last }) => blockOf(last)))
    let block = blockOf(Math.max(lastNumber, (yield* repo.lastNumber) + MARGIN)) + 1
    while (leases.has(block) || used.has(block)) block++
    const lease: Lease = { block, machine, machineId }
    yield* repo.addLease(lease)
    yield* store.afterCommit(Effect.sync(() => leases.set(block, lease)))
    return lease
  }, store.transaction)

  if (leases.size > 0) yield* skipOthers
  yield* hooks.on("taskChanged", () => (leases.size > 0 ? skipOthers : Effect.void))
  yield* hooks.on("machineChanged", ({ name }) =>
    !members.get(name) && known.delete(name) ? Effect.asVoid(repo.removeInventory(name)) : Effect.void,
  )

  return {
    /** This machine's, whether it is the hub or a member. */
    own,
    /** Whether this machine is, or has been, a hub. */
    isInUse: (): boolean => leases.size > 0,
    /** Returns the number that the member should go on from. */
    receive: Effect.fnUntraced(
      function* (machine: string, inventory: Inventory) {
        yield* store.requireDisk
        yield* repo.saveInventory(machine, inventory)
        known.set(machine, inventory)
        const { block } = yield* leaseFor(machine, inventory.lastNumber)
        yield* skipOthers
        return firstOf(block)
      },
      Effect.uninterruptible,
      oneAtATime,
    ),
    /** Reads `api@devbox`. Unless the end is a machine's name, all of it is the name. */
    split: (given: string): { readonly name: string; readonly machine?: string } => {
      const [, name = "", end = ""] = /^(.+)@([^@]+)$/.exec(given) ?? []
      const machine = foldName(end)
      return machine === members.ownName() || members.get(machine)
        ? { name: name.trim(), machine }
        : { name: given }
    },
    withAgent: (given: string): ReadonlyArray<string> => {
      const name = foldName(given)
      return having(agents.find(name) !== undefined, (it) => it.agents.includes(name))
    },
    withTeam: (name: string) => where(({ teams: names }) => names.includes(foldName(name))),
    withJob: (number: number) => where(({ jobs: numbers }) => numbers.includes(number)),
    /** More than one only for tasks from before a machine joined. */
    withTask: Effect.fnUntraced(function* (number: number) {
      const owner = leases.get(blockOf(number))?.machine
      const isOnHub = (yield* tasks.find(TaskId.make(number))) !== undefined
      return having(
        isOnHub,
        (it, name) => name === owner || it.numbers.some((range) => covers(range, number)),
      )
    }),
    /** A member counts only in a topic where it may post. */
    openIn: Effect.fnUntraced(function* ({ id, chat, thread }: Route) {
      const all = [{ machine: members.ownName(), open: openTasksOf(yield* tasks.open, routes) }]
      for (const [machine, { open }] of known)
        if (yield* members.mayPost(id, machine)) all.push({ machine, open })
      return all.flatMap(({ machine, open }) =>
        open.filter(({ at }) => at.chat === chat && at.thread === thread).map((it) => ({ ...it, machine })),
      )
    }),
    withAny: (listing: typeof Listing.Type) => where(HAS_ANY[listing]),
  }
})

/** It is kept on disk, so it also covers machines that are away. */
export class Inventories extends Context.Tag("c3/work/Inventories")<
  Inventories,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Inventories, make)
}
