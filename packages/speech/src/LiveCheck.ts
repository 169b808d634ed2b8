// Makes one small real call to each provider that is ready. Only that shows a retired model or a revoked key.
import { Effect } from "effect"
import { writeFile } from "node:fs/promises"
import { join } from "node:path"
import type { Readiness } from "./Chain.ts"
import { scratchFolder } from "./Programs.ts"
import type { SpeechReadiness } from "./Readiness.ts"
import type { SpeechConfig } from "./Settings.ts"
import { makeTranscriber } from "./stt/Transcriber.ts"
import { wavOf } from "./tts/Sound.ts"
import { makeSynthesizer } from "./tts/Synthesizer.ts"
import type { Direction, Surroundings } from "./Variables.ts"

const RATE = 16_000

/** One second of a tone, since silence is not sent to a provider. */
const toneFile = Effect.gen(function* () {
  const samples = Int16Array.from({ length: RATE }, (_, index) => 8000 * Math.sin(index / 6))
  const path = join(yield* Effect.orDie(scratchFolder), "tone.wav")
  yield* Effect.promise(() => writeFile(path, wavOf(Buffer.from(samples.buffer), RATE, 1).bytes))
  return path
})

/** A provider that fails becomes `broken`, and its reason joins the problems. */
export const withLiveCalls = Effect.fnUntraced(function* (
  readiness: SpeechReadiness,
  direction: Direction,
  around: Surroundings,
  config: SpeechConfig,
) {
  const call = (name: string): Effect.Effect<unknown, { readonly message: string }> =>
    direction === "tts"
      ? makeSynthesizer(around)("Hello.", config, name)
      : toneFile.pipe(
          Effect.flatMap((path) => makeTranscriber(around)({ path, seconds: 1 }, config, name)),
          Effect.catchAll((failure) => (failure.heardNothing ? Effect.void : failure)),
          Effect.scoped,
        )

  const problems = [...readiness.problems]
  const providers: Array<Readiness> = []
  for (const provider of readiness.providers) {
    const result = provider.state === "ready" ? yield* Effect.either(call(provider.name)) : undefined
    if (result?._tag === "Left") {
      problems.push(result.left.message)
      providers.push({ ...provider, state: "broken", detail: result.left.message })
    } else providers.push(result ? { ...provider, detail: `${provider.detail}; it answered` } : provider)
  }
  const ready = readiness.enabled && providers.some(({ state }) => state === "ready")
  return { ...readiness, ready, providers, problems } satisfies SpeechReadiness
})
