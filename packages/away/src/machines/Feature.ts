// Finding and following the terminals of every machine.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { memberOperations, routeCommands } from "./Commands.ts"
import { receiveReport, Reports, sendReports } from "./Reports.ts"

export const awayOnMachines = feature({
  title: "Away from the desk",
  layer: Layer.merge(Reports.layer, Layer.scopedDiscard(Effect.all([sendReports, routeCommands]))),
  operations: [receiveReport, ...memberOperations],
})
