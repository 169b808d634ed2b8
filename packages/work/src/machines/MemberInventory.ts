// A member tells the hub which agents, teams, tasks and jobs it has, and gets the numbers for its next tasks.
import { Store } from "@c3/core/store/Store"
import { fromMember } from "@c3/machines/hub/MemberCalls"
import { keepHubTold } from "@c3/machines/member/Reporting"
import { Effect } from "effect"
import { Inventories } from "./Inventories.ts"
import { machineWorkRepo } from "./MachineWorkRepo.ts"
import { SendInventory } from "./Wire.ts"

export const sendInventory = Effect.gen(function* () {
  const repo = machineWorkRepo(yield* Store)
  yield* keepHubTold(SendInventory, {
    read: (yield* Inventories).own,
    causes: ["agentCreated", "agentDeleted", "teamsChanged", "taskChanged", "jobsChanged"],
    onAnswer: ({ nextNumber }) => repo.skipTo(nextNumber),
  })
})

export const receiveInventory = fromMember(SendInventory, (machine, inventory) =>
  Effect.flatMap(Inventories, ({ receive }) =>
    Effect.map(receive(machine, inventory), (nextNumber) => ({ nextNumber })),
  ),
)
