import { refuse } from "@c3/util/Refusal"
import { Effect, Either } from "effect"
import { makeFallThrough, type Readiness, resolveChain, settingOf, withAdvice } from "../Chain.ts"
import { wavToMp3 } from "../Ffmpeg.ts"
import { failed } from "../Http.ts"
import { accessTo } from "../Services.ts"
import type { SpeechConfig } from "../Settings.ts"
import { readVariables, type Surroundings, type Variables } from "../Variables.ts"
import { system, TTS_PROVIDERS, type TtsProvider } from "./Providers.ts"
import type { Sound } from "./Sound.ts"
import { speakable } from "./Speakable.ts"
import { hasSystemVoice, SYSTEM_PROGRAM } from "./SystemVoice.ts"

const MAX_BYTES = 25 * 2 ** 20

export const NO_VOICE = `No voice is set up. On the computer that runs c3, install ${SYSTEM_PROGRAM} or run: c3 setup tts`

/** Whether it would ask its maker for a model that the maker has retired. */
const isRetired = (provider: TtsProvider, variables: Variables): boolean =>
  provider.retiredByMaker === true &&
  provider.service !== undefined &&
  variables.get(settingOf("tts", provider, "MODEL")) === undefined &&
  Either.getOrUndefined(accessTo(provider.service, variables))?.base === provider.service.hosted

/** Everything that decides how text is spoken, read afresh. `order` overrides the configured chain. */
export const readTtsSetup = Effect.fnUntraced(function* (
  around: Surroundings,
  config: SpeechConfig,
  order?: string,
) {
  const variables = yield* readVariables(around, "tts")
  const configured = variables.get("C3_TTS_CHAIN") ?? config.plugins?.tts?.chain
  const named = resolveChain(TTS_PROVIDERS, order ?? configured, variables)
  const chain =
    named.usable.length === 0 && order === undefined
      ? resolveChain(TTS_PROVIDERS, `${configured},${system.name}`, variables)
      : named
  const installed = yield* hasSystemVoice(around)
  // A provider that is asked for by name is still tried.
  const retired = (order ?? configured) ? [] : chain.usable.filter((it) => isRetired(it, variables))
  const providers = chain.providers.map((it): Readiness => {
    if (retired.some(({ name }) => name === it.name))
      return { ...it, state: "not set up", detail: "its maker has retired the model; needs --url or --model" }
    if (it.name !== system.name) return it
    return installed
      ? { ...it, detail: SYSTEM_PROGRAM }
      : { ...it, state: "not set up", detail: `needs ${SYSTEM_PROGRAM}` }
  })
  const usable = chain.usable.filter((it) => !retired.includes(it) && (installed || it !== system))
  const language = variables.get("C3_TTS_LANGUAGE") ?? config.plugins?.tts?.language
  return {
    usable,
    providers,
    problems: chain.problems,
    variables,
    language: language?.toLowerCase().split(/[-_]/)[0] || undefined,
  }
})

export const makeSynthesizer = (around: Surroundings) => {
  const fallThrough = makeFallThrough()
  /** Undefined when the Markdown has nothing to say. The sound is WAV only where ffmpeg is missing. */
  return Effect.fn("Synthesizer.speak")(function* (markdown: string, config: SpeechConfig, order?: string) {
    const text = speakable(markdown)
    if (text === undefined) return undefined
    const { usable, problems, variables, language } = yield* readTtsSetup(around, config, order)
    if (usable.length === 0)
      return yield* refuse((order && problems.length > 0 ? problems : [...problems, NO_VOICE]).join(" "))

    const run = Effect.fnUntraced(function* (provider: TtsProvider) {
      const access = provider.service
        ? yield* Effect.mapError(accessTo(provider.service, variables), failed)
        : { base: "" }
      const model = variables.get(settingOf("tts", provider, "MODEL")) ?? provider.model
      const voice = variables.get(settingOf("tts", provider, "VOICE")) ?? provider.voice
      const made = yield* Effect.mapError(
        provider.speak({ around, access, text, model, voice, language }),
        withAdvice("tts", provider, model),
      )
      const mp3 = made.format === "wav" ? yield* wavToMp3(around, made.bytes) : undefined
      const sound: Sound = mp3 ? { bytes: mp3, format: "mp3" } : made
      return sound.bytes.length > MAX_BYTES ? yield* failed("its audio is over 25 MiB") : sound
    })

    const budgetMs = Math.min(600, (config.plugins?.tts?.timeout_seconds || 120) + text.length / 100) * 1000
    const attempts = usable.map((provider) => ({
      name: provider.name,
      patienceMs: budgetMs,
      run: run(provider),
    }))
    const { value, provider, failures } = yield* fallThrough(attempts, budgetMs)
    return { ...value, provider, warnings: [...failures, ...problems] }
  })
}
