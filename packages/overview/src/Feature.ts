// What the web chat's home screen shows and does.
import { feature } from "@c3/core/runtime/Feature"
import { Layer } from "effect"
import { overviewOperations } from "./Operations.ts"
import { followOverview } from "./View.ts"

export const overview = feature({
  title: "The web overview",
  layer: Layer.effectDiscard(followOverview),
  operations: overviewOperations,
})
