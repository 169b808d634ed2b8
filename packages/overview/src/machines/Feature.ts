// The web overview of every machine.
import { feature } from "@c3/core/runtime/Feature"
import { Layer } from "effect"
import { memberOperations, MemberSide } from "./MemberSide.ts"
import { relay } from "./Relay.ts"
import { noteChange, Reports } from "./Reports.ts"

export const overviewOnMachines = feature({
  title: "The web overview",
  layer: Layer.merge(Reports.layer, MemberSide.layer),
  operations: [relay, noteChange, ...memberOperations],
})
