// Agents, tasks, teams and agents' messages across machines.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { Inventories } from "./Inventories.ts"
import { answerWhoHas, extendListings } from "./Listings.ts"
import { locateCommands } from "./Locators.ts"
import { machineWorkTables } from "./MachineWorkRepo.ts"
import { receiveInventory, sendInventory } from "./MemberInventory.ts"
import { unbindMovedTopics } from "./MovedTopics.ts"

export const workOnMachines = feature({
  title: "Several machines",
  tables: [machineWorkTables],
  layer: Layer.scopedDiscard(
    Effect.all([sendInventory, locateCommands, extendListings, unbindMovedTopics]),
  ).pipe(Layer.provideMerge(Inventories.layer)),
  operations: [receiveInventory, answerWhoHas],
})
