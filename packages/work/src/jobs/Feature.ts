import { feature } from "@c3/core/runtime/Feature"
import { Layer } from "effect"
import { Jobs } from "./Jobs.ts"
import { jobOperations } from "./Operations.ts"
import { Secretary, setSecretary } from "./Secretary.ts"
import { jobsSection } from "./Settings.ts"
import { jobTables } from "./Tables.ts"
import { timeZone } from "./TimeZone.ts"

/** Reminders and scheduled prompts. It goes on top of `messaging`, whose hourly limit it shares. */
export const jobs = feature({
  title: "Schedules",
  sections: [jobsSection],
  tables: [jobTables],
  layer: Layer.provideMerge(Secretary.layer, Jobs.layer),
  operations: [...jobOperations, timeZone, setSecretary],
})
