import { section } from "@c3/core/runtime/ConfigKeys"
import { Either, Schema } from "effect"

const positive = (fallback: number) =>
  Schema.optionalWith(Schema.Number.pipe(Schema.positive()), { default: () => fallback })
const whole = (fallback: number) =>
  Schema.optionalWith(Schema.Int.pipe(Schema.positive()), { default: () => fallback })

const Settings = Schema.Struct({
  max_concurrent: whole(3),
  max_minutes: positive(120),
  max_iterations: whole(10),
  max_cost_usd: positive(10),
  tokens_per_usd: whole(200_000),
  max_idle_iterations: whole(3),
  check_timeout_seconds: positive(600),
})

const read = section(Schema.Struct({ tasks: Schema.optional(Settings) }))
const DEFAULTS = Schema.decodeSync(Settings)({})

export const tasksSection = (file: Parameters<typeof read>[0]): Either.Either<typeof Settings.Type, string> =>
  Either.map(read(file), ({ tasks = DEFAULTS }) => tasks)
