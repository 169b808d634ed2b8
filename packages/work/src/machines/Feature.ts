// Agents, tasks, teams and agents' messages across machines.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { hearOfParts, HubParts } from "./HubParts.ts"
import { Inventories } from "./Inventories.ts"
import { extendListings, listingOperations } from "./Listings.ts"
import { locateCommands, verdictShortcut } from "./Locators.ts"
import { machineWorkTables } from "./MachineWorkRepo.ts"
import { receiveInventory, sendInventory } from "./MemberInventory.ts"
import { announceParts, syncPart } from "./MemberParts.ts"
import { messageOperations, Messages } from "./Messages.ts"
import { unbindMovedTopics } from "./MovedTopics.ts"
import { resolveTeamMembers } from "./TeamMembers.ts"

export const workOnMachines = feature({
  title: "Several machines",
  tables: [machineWorkTables],
  layer: Layer.scopedDiscard(
    Effect.all([
      sendInventory,
      locateCommands,
      extendListings,
      unbindMovedTopics,
      resolveTeamMembers,
      announceParts,
    ]),
  ).pipe(
    Layer.provideMerge(Layer.merge(Messages.layer, HubParts.layer)),
    Layer.provideMerge(Inventories.layer),
  ),
  operations: [
    receiveInventory,
    ...listingOperations,
    ...messageOperations,
    syncPart,
    hearOfParts,
    verdictShortcut,
  ],
  start: Effect.flatMap(Effect.all([Messages, HubParts]), (both) =>
    Effect.forEach(both, ({ resume }) => resume),
  ),
})
