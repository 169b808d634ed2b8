// Says which providers would be tried, from keys and programs alone. It calls none and holds no secret.
import { Effect } from "effect"
import { runProgram } from "./Programs.ts"
import type { SpeechConfig } from "./Settings.ts"
import { readSttSetup } from "./stt/Transcriber.ts"
import { readTtsSetup } from "./tts/Synthesizer.ts"
import type { Direction, Surroundings } from "./Variables.ts"

export const speechReadiness = Effect.fnUntraced(function* (
  direction: Direction,
  around: Surroundings,
  config: SpeechConfig,
) {
  const { usable, providers, problems } =
    direction === "stt" ? yield* readSttSetup(around) : yield* readTtsSetup(around, config)
  const { enabled } = config.plugins[direction]
  const ffmpeg = (yield* runProgram(around, "ffmpeg", ["-version"])) !== undefined
  return { enabled, ready: enabled && usable.length > 0, providers, ffmpeg, problems }
})
export type SpeechReadiness = Effect.Effect.Success<ReturnType<typeof speechReadiness>>
