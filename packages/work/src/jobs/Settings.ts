// The config keys of schedules.
import { AtLeastOne, group, key, section } from "@c3/core/runtime/ConfigKeys"
import { Schema } from "effect"

export const jobsSection = section(
  Schema.Struct({
    schedules: group({
      max_jobs: key(AtLeastOne, 50, "The most jobs, in all topics together."),
      min_recur_minutes: key(AtLeastOne, 15, "The shortest gap between two runs of a job."),
    }),
  }),
)
