// Reminders and scheduled prompts. It goes on top of `messaging`, whose hourly limit it shares.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { JobRepo, jobTables } from "./JobRepo.ts"
import { Jobs } from "./Jobs.ts"
import { jobOperations } from "./Operations.ts"
import { addSecretaryPersona, setSecretary } from "./Secretary.ts"
import { jobsSection } from "./Settings.ts"
import { timeZone } from "./TimeZone.ts"

export const jobs = feature({
  title: "Schedules",
  sections: [jobsSection],
  tables: [jobTables],
  layer: Layer.provideMerge(Layer.merge(Jobs.layer, Layer.effectDiscard(addSecretaryPersona)), JobRepo.layer),
  operations: [...jobOperations, timeZone, setSecretary],
  start: Effect.flatMap(Jobs, ({ start }) => start),
})
