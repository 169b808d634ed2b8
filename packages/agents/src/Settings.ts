// The `agents` section of the config.
import { section } from "@c3/core/runtime/ConfigKeys"
import { Either, Schema } from "effect"
import { isAbsolute } from "node:path"

const positive = (fallback: number) =>
  Schema.optionalWith(Schema.Number.pipe(Schema.positive()), { default: () => fallback })

const RunnerSettings = Schema.Struct({
  /** The program, and any arguments that come before the runner's own. */
  command: Schema.optional(Schema.Union(Schema.NonEmptyString, Schema.NonEmptyArray(Schema.String))),
  env: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String })),
})

const RootedPath = Schema.String.pipe(
  Schema.filter(
    (path) => isAbsolute(path) || path.startsWith("~/") || 'must be a full path, or start with "~/"',
  ),
)

const Settings = Schema.Struct({
  runner: Schema.optional(Schema.String),
  runners: Schema.optionalWith(Schema.Record({ key: Schema.String, value: RunnerSettings }), {
    default: () => ({}),
  }),
  idle_minutes: positive(15),
  turn_warning_minutes: positive(10),
  context_warning_percent: positive(70),
  show_diffs: Schema.optionalWith(Schema.Boolean, { default: () => true }),
  monthly_budget_usd: Schema.optional(Schema.Number.pipe(Schema.positive())),
  danger_patterns: Schema.optionalWith(Schema.Array(Schema.String), { default: () => [] }),
  /** Key files and folders that agents may read like any other. */
  readable_keys: Schema.optionalWith(Schema.Array(RootedPath), { default: () => [] }),
})

const read = section(Schema.Struct({ agents: Schema.optional(Settings) }))
const DEFAULTS = Schema.decodeSync(Settings)({})

export const agentsSection = (
  file: Parameters<typeof read>[0],
): Either.Either<typeof Settings.Type, string> =>
  Either.flatMap(read(file), ({ agents = DEFAULTS }) => {
    // Running on without a pattern would let through what it was written to stop.
    for (const [index, pattern] of agents.danger_patterns.entries()) {
      const compiled = Either.try(() => new RegExp(pattern, "i"))
      if (Either.isLeft(compiled))
        return Either.left(`agents.danger_patterns.${index}: ${(compiled.left as Error).message}`)
    }
    return Either.right(agents)
  })
