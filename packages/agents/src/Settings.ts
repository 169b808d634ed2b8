// The `agents` section of the config, and what a topic can prefer.
import { routeSwitch } from "@c3/core/routes/RouteSettings"
import { deriveSection, group, key, optionalKey, Positive, section } from "@c3/core/runtime/ConfigKeys"
import { Either, Schema } from "effect"
import { isAbsolute } from "node:path"

const RunnerSettings = Schema.Struct({
  command: optionalKey(
    Schema.Union(Schema.NonEmptyString, Schema.NonEmptyArray(Schema.String)),
    "A program's path, or a list of it and its first arguments. For an ACP agent that c3 has no preset for, it is the whole command line.",
    "found on PATH",
  ),
  env: optionalKey(
    Schema.Record({ key: Schema.String, value: Schema.String }),
    "Variables for that runner's processes. `c3 setup keys` saves API keys here.",
  ),
})

const RootedPath = Schema.String.pipe(
  Schema.filter(
    (path) => isAbsolute(path) || /^~[/\\]/.test(path) || 'must be a full path, or start with "~/"',
  ),
)

const agents = group({
  runner: optionalKey(Schema.String, "The runner of a new agent.", "the first installed"),
  runners: key(Schema.Record({ key: Schema.String, value: RunnerSettings }), {}, "Settings by runner."),
  idle_minutes: key(Positive, 15, "When an idle session stops. With background work it is 4 hours."),
  turn_warning_minutes: key(Positive, 10, "When a long turn gets a notice that it is still running."),
  context_warning_percent: key(Positive, 70, "How full the context is when the Compact button appears."),
  show_diffs: key(Schema.Boolean, true, "Shows an agent's edits as short diffs."),
  monthly_budget_usd: optionalKey(
    Positive,
    "Alerts the operator at 50, 80 and 100% of it. Past it, tasks, loops and scheduled prompts wait for a tap.",
  ),
  danger_patterns: key(
    Schema.Array(Schema.String),
    [],
    "More dangerous commands, as regular expressions that match in any letter case. A bad pattern makes the config invalid.",
  ),
  readable_keys: key(
    Schema.Array(RootedPath),
    [],
    'Key files and folders that agents may read, such as `"~/.aws"`.',
  ),
})

// Skipping a bad pattern would let through what it was written to stop.
export const agentsSection = deriveSection(section(Schema.Struct({ agents })), ({ agents: settings }) => {
  const patterns = settings.danger_patterns.map((pattern, index) =>
    Either.try({
      try: () => new RegExp(pattern, "i"),
      catch: (error) => `agents.danger_patterns.${index}: ${(error as Error).message}`,
    }),
  )
  return Either.map(Either.all(patterns), (compiled) => ({ ...settings, danger_patterns: compiled }))
})

/** Messages wait for the running turn of the topic's agent to end, and do not join it. */
export const QUEUES_MESSAGES = routeSwitch("queue_messages")
