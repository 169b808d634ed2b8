// `c3 setup`: finds out which channel the person wants, and runs the features' steps.
import { atTerminal, choose } from "@c3/client/Questions"
import { prepareAgentSteps } from "@c3/client/Setup"
import { loadConfig } from "@c3/core/runtime/Config"
import { allFeatures } from "@c3/core/runtime/Feature"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { type ChannelStep, channelSteps, stepsOf } from "@c3/core/runtime/SetupStep"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"

const WHERE = "Where do you want to chat with your agents?"

const runFirstSteps = Effect.flatMap(allFeatures, (all) =>
  Effect.forEach(stepsOf(all, "before"), (run) => run()),
)

export const setUp = Effect.fnUntraced(function* (values: Record<string, unknown>) {
  const connectAgents = yield* prepareAgentSteps(values)
  const channels = channelSteps(yield* allFeatures)
  const flagFor = ({ params }: ChannelStep): string | undefined =>
    Object.entries(params).find(([key]) => (values[key] ?? false) !== false)?.[1].name
  const [flagged, other] = channels.filter(flagFor)
  if (flagged && other)
    return yield* refuse(
      `--${flagFor(flagged)} sets up only ${flagged.name}. Run it alone, and then c3 setup for ${other.name}.`,
    )
  if (!flagged || flagged.isDefault) yield* runFirstSteps
  const config = yield* loadConfig(configFile(yield* Paths), [])
  const implied = channels.find((it) => it.isDefault && (!atTerminal() || it.isSetUp(config)))
  yield* (flagged ?? implied ?? (yield* choose(WHERE, channels))).run(values, connectAgents)
})

/** For a newcomer with no config, who may also look at c3 first. */
export const welcome = Effect.fnUntraced(function* () {
  const features = yield* allFeatures
  const demos = stepsOf(features, "demo")
  const chosen = atTerminal() ? yield* choose(WHERE, [...channelSteps(features), ...demos]) : demos[0]
  if (!chosen || !("params" in chosen)) return yield* chosen?.run() ?? Effect.void
  if (chosen.isDefault) yield* runFirstSteps
  yield* chosen.run({}, yield* prepareAgentSteps({}))
})
