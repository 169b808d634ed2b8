// Transcribes voice notes and speaks answers. Each half reads its `enabled` key whenever it is used.
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { feature } from "@c3/core/runtime/Feature"
import { Paths } from "@c3/core/runtime/Paths"
import { Effect, Layer } from "effect"
import { speechSection } from "./Settings.ts"
import { speechSetup } from "./setup/Setup.ts"
import { retranscribe } from "./stt/Retranscribe.ts"
import { Transcription } from "./stt/Transcription.ts"
import { registerVoiceIn } from "./stt/VoiceIn.ts"
import { tts, VoiceOut, voicePort } from "./tts/VoiceOut.ts"
import { makeKeyLister, type Surroundings } from "./Variables.ts"

export const speechLayer = (env: Surroundings["env"]) =>
  Effect.gen(function* () {
    const around = { env, config: (yield* Paths).config }
    yield* (yield* Secrets).addSource(makeKeyLister(around))
    const services = Layer.merge(Transcription.layer(around), VoiceOut.layer(around))
    return Layer.provideMerge(Layer.merge(Layer.scopedDiscard(registerVoiceIn), voicePort), services)
  }).pipe(Layer.unwrapScoped)

export const speech = feature({
  title: "Voice",
  sections: [speechSection],
  layer: speechLayer(process.env),
  operations: [tts, retranscribe],
  start: Effect.flatMap(VoiceOut, ({ resume }) => resume),
  ...speechSetup,
})
