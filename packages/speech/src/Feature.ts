import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { Voice } from "@c3/core/ports/Voice"
import { feature } from "@c3/core/runtime/Feature"
import { Paths } from "@c3/core/runtime/Paths"
import { Effect, Layer } from "effect"
import { makeKeyLister } from "./OwnKeys.ts"
import { speechSection } from "./Settings.ts"
import { speechSetup } from "./setup/Setup.ts"
import { makeListener } from "./stt/Listener.ts"
import { registerRetranscribe } from "./stt/Retranscribe.ts"
import { registerVoiceIn } from "./stt/VoiceIn.ts"
import { makeVoiceOut } from "./tts/VoiceOut.ts"
import { type Surroundings, variableFiles } from "./Variables.ts"

const plugin = <R>(
  env: Surroundings["env"],
  register: (around: Surroundings) => Effect.Effect<void, never, R>,
) => Layer.scopedDiscard(Effect.flatMap(Paths, ({ config }) => register({ env, config })))

const registerStt = Effect.fnUntraced(function* (around: Surroundings) {
  const listener = yield* makeListener(around)
  yield* registerVoiceIn(listener)
  yield* registerRetranscribe(listener)
})

const maskKeys = (around: Surroundings) =>
  Effect.flatMap(Secrets, ({ addSource }) =>
    addSource(makeKeyLister(around.env, variableFiles(around, "tts"))),
  )

/** The `stt` and `tts` plugins. Each looks at its `enabled` key whenever it is used. */
export const speechLayer = (env: Surroundings["env"]) =>
  Layer.mergeAll(
    plugin(env, maskKeys),
    plugin(env, registerStt),
    Layer.scoped(
      Voice,
      Effect.flatMap(Paths, ({ config }) => makeVoiceOut({ env, config })),
    ),
  )

export const speech = feature({
  title: "Voice",
  sections: [speechSection],
  layer: speechLayer(process.env),
  ...speechSetup,
})
