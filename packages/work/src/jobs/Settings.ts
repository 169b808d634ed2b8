import { section } from "@c3/core/runtime/Config"
import { Schema } from "effect"

const atLeastOne = (fallback: number) =>
  Schema.optionalWith(Schema.Int.pipe(Schema.positive()), { default: () => fallback })

const Limits = Schema.Struct({ max_jobs: atLeastOne(50), min_recur_minutes: atLeastOne(15) })

export const jobsSection = section(
  Schema.Struct({
    schedules: Schema.optionalWith(Limits, { default: () => Schema.decodeSync(Limits)({}) }),
  }),
)
