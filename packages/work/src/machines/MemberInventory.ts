// A member tells the hub which agents, teams, tasks and jobs it has, and gets the numbers for its next tasks.
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { Member } from "@c3/machines/member/Member"
import { Membership } from "@c3/machines/member/Membership"
import { Effect, Option } from "effect"
import { Inventories } from "./Inventories.ts"
import { machineWorkRepo } from "./MachineWorkRepo.ts"
import { fromMember, RETRY_AFTER, SendInventory } from "./Wire.ts"

const EVENTS = [
  "agentCreated",
  "agentDeleted",
  "teamsChanged",
  "taskChanged",
  "jobsChanged",
  "membershipChanged",
] as const

export const sendInventory = Effect.gen(function* () {
  const [member, membership, hooks] = yield* Effect.all([Member, Membership, Hooks])
  const { own } = yield* Inventories
  const repo = machineWorkRepo(yield* Store)
  let sent: { readonly link: unknown; readonly json: string } | undefined

  const worker = yield* makeWorkers(
    "The list of agents for the hub",
    Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
      const link = membership.link()
      if (!link) return "idle"
      const inventory = yield* own
      const json = JSON.stringify(inventory)
      if (sent?.link === link && sent.json === json) return "idle"
      const answer = yield* Effect.option(member.request(SendInventory, inventory))
      if (Option.isNone(answer)) return RETRY_AFTER
      yield* repo.skipTo(answer.value.nextNumber)
      sent = { link, json }
      return "idle"
    }),
  )
  for (const event of EVENTS)
    yield* hooks.on(event, () => (membership.link() ? worker.wake("") : Effect.void))
})

export const receiveInventory = fromMember(SendInventory, (machine, inventory) =>
  Effect.flatMap(Inventories, ({ receive }) =>
    Effect.map(receive(machine, inventory), (nextNumber) => ({ nextNumber })),
  ),
)
