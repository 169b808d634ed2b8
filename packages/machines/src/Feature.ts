// Several machines in one chat.
import { feature } from "@c3/core/runtime/Feature"
import { Effect } from "effect"
import { machineChecks, machineCommands } from "./cli/Commands.ts"
import { Outgoing } from "./hub/Outgoing.ts"
import { machineTables } from "./hub/Tables.ts"
import { Links } from "./Links.ts"
import { machineOperations } from "./Operations.ts"
import { machineServices } from "./Services.ts"

export const machines = feature({
  title: "Several machines",
  tables: [machineTables],
  layer: machineServices,
  operations: machineOperations,
  localCommands: machineCommands,
  checks: machineChecks,
  start: Effect.flatMap(Effect.all([Outgoing, Links]), ([{ recover }, { start }]) =>
    Effect.zipRight(recover, start),
  ),
})
