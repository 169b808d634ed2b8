// Speaks one text. It needs no broker, so the CLI uses it too.
import { refuse } from "@c3/util/Refusal"
import { Effect, Either } from "effect"
import { makeChainRunner, type Readiness, resolveChain, settingOf } from "../Chain.ts"
import { failed } from "../Http.ts"
import { wavToMp3 } from "../Programs.ts"
import { type Access, accessTo } from "../Services.ts"
import { DEFAULTS, type SpeechConfig } from "../Settings.ts"
import { readVariables, type Surroundings, type Variables } from "../Variables.ts"
import { system, TTS_PROVIDERS, type TtsProvider } from "./Providers.ts"
import type { Sound } from "./Sound.ts"
import { speakable } from "./Speakable.ts"
import { hasSystemVoice, SYSTEM_PROGRAM } from "./SystemVoice.ts"

const MAX_BYTES = 25 * 2 ** 20

export const NO_VOICE = `No voice is set up. On the computer that runs c3, install ${SYSTEM_PROGRAM} or run: c3 setup tts`

/** Whether it would ask the vendor for a model that it has retired. */
const isRetired = (provider: TtsProvider, variables: Variables): boolean =>
  provider.isRetired === true &&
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
  const configured = variables.get("C3_TTS_CHAIN") ?? config.plugins.tts.chain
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
  const language = variables.get("C3_TTS_LANGUAGE") ?? config.plugins.tts.language
  return { ...chain, usable, providers, language: language?.toLowerCase().split(/[-_]/)[0] || undefined }
})

export const makeSynthesizer = (around: Surroundings) => {
  const runChain = makeChainRunner("tts")
  /** Undefined when the Markdown has nothing to say. The sound is WAV only where ffmpeg is missing. */
  return Effect.fn("Synthesizer.speak")(function* (markdown: string, config: SpeechConfig, order?: string) {
    const text = speakable(markdown)
    if (text === undefined) return undefined
    const setup = yield* readTtsSetup(around, config, order)
    const { usable, problems, variables, language } = setup
    if (usable.length === 0)
      return yield* refuse((order && problems.length > 0 ? problems : [...problems, NO_VOICE]).join(" "))

    const run = Effect.fnUntraced(function* (provider: TtsProvider, access: Access, model: string) {
      const voice = variables.get(settingOf("tts", provider, "VOICE")) ?? provider.voice
      const made = yield* provider.speak({ around, access, text, model, voice, language })
      const mp3 = made.format === "wav" ? yield* wavToMp3(around, made.bytes) : undefined
      const sound: Sound = mp3 ? { bytes: mp3, format: "mp3" } : made
      return sound.bytes.length > MAX_BYTES ? yield* failed("its audio is over 25 MiB") : sound
    })
    const seconds = (config.plugins.tts.timeout_seconds || DEFAULTS.ttsSeconds) + text.length / 100
    return yield* runChain(setup, Math.min(600, seconds), run)
  })
}
