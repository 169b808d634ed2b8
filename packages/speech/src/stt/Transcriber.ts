import { parseSwitch } from "@c3/util/Words"
import { Effect, Schema } from "effect"
import { readFile, stat } from "node:fs/promises"
import { makeFallThrough, resolveChain, settingOf, withAdvice } from "../Chain.ts"
import { extractSound, measure } from "../Ffmpeg.ts"
import { failed } from "../Http.ts"
import { accessTo } from "../Services.ts"
import { LANGUAGE_CODE, type SpeechConfig } from "../Settings.ts"
import { readVariables, type Surroundings, type Variables } from "../Variables.ts"
import { STT_PROVIDERS } from "./Providers.ts"
import { asUpload, formatOf, type Recording } from "./Recording.ts"
import type { SttProvider } from "./SttProvider.ts"
import { readVocabulary } from "./Vocabulary.ts"

const MIB = 2 ** 20
const MAX_BYTES = 50 * MIB
const MAX_SECONDS = 2 * 3600
const SECONDS_PER_MIB = 18

export const NO_SPEECH = "it heard no speech"

export class NoTranscript extends Schema.TaggedError<NoTranscript>()("NoTranscript", {
  /** `unset`: no provider is set up. `unfetched`: the download failed. `unusable`: a second try cannot help. */
  kind: Schema.Literal("unset", "unfetched", "unusable", "failed"),
  message: Schema.String,
}) {}

const unusable = (message: string): NoTranscript => new NoTranscript({ kind: "unusable", message })

const readOptions = ({ get }: Variables) => {
  const problems: Array<string> = []
  const read = <A>(name: string, parse: (text: string) => A | undefined, expected: string): A | undefined => {
    const text = get(name)
    const value = text === undefined ? undefined : parse(text)
    if (text !== undefined && value === undefined)
      problems.push(`${name} is ignored: it must be ${expected}.`)
    return value
  }
  const language = read(
    "C3_STT_LANGUAGE",
    (text) =>
      /^auto$/i.test(text) ? "" : LANGUAGE_CODE.test(text) ? text.toLowerCase().split(/[-_]/)[0] : undefined,
    "auto, or a code such as en or hi",
  )
  const translate = read(
    "C3_STT_TRANSLATE",
    (text) => parseSwitch({ 0: "off", 1: "on" }[text] ?? text),
    "on or off",
  )
  const silenceDb = read(
    "C3_STT_SILENCE_MAX_DB",
    (text) => {
      const [, level] = /^[-−–—](\d+(?:[.,]\d+)?)\s*(?:db)?$/i.exec(text) ?? []
      return level === undefined ? undefined : -Number(level.replace(",", "."))
    },
    "a negative number, such as -50",
  )
  return {
    language: language || undefined,
    translate: translate ?? false,
    silenceDb: silenceDb ?? -50,
    problems,
  }
}

/** Everything that decides how audio is transcribed, read afresh. `order` overrides `C3_STT_CHAIN`. */
export const readSttSetup = Effect.fnUntraced(function* (around: Surroundings, order?: string) {
  const variables = yield* readVariables(around, "stt")
  const chain = resolveChain(STT_PROVIDERS, order ?? variables.get("C3_STT_CHAIN"), variables)
  const vocabulary = yield* readVocabulary(around, variables)
  const options = readOptions(variables)
  const problems = [...chain.problems, ...options.problems, ...vocabulary.problems]
  return { ...chain, ...options, variables, vocabulary, problems }
})

const load = Effect.fnUntraced(function* (around: Surroundings, recording: Recording, silenceDb: number) {
  const { path } = recording
  const unreadable = (error: unknown): NoTranscript =>
    unusable(`Cannot read ${path} (${(error as NodeJS.ErrnoException).code}). Check that it is a file.`)
  const { size } = yield* Effect.tryPromise({ try: () => stat(path), catch: unreadable })
  if (size === 0) return yield* unusable("The recording is empty.")
  if (size > MAX_BYTES) return yield* unusable("The recording is over 50 MiB. Send it in parts.")
  const bytes = yield* Effect.tryPromise({ try: () => readFile(path), catch: unreadable })
  const sound = yield* measure(around, path)
  // Models invent words for silence.
  if (sound && sound.peakDb < silenceDb)
    return yield* unusable("The recording is silent. Check the microphone.")
  const seconds = sound?.seconds ?? (recording.seconds || undefined)
  if ((seconds ?? 0) > MAX_SECONDS)
    return yield* unusable("The recording is over 2 hours long. Send it in parts.")
  const given = formatOf(recording)
  // A video's picture is of no use to a provider.
  const extracted =
    sound && (given === undefined || given === "mp4" || given === "webm")
      ? yield* extractSound(around, path, "ogg")
      : undefined
  const format = extracted ? "ogg" : given
  if (format === undefined)
    return yield* unusable(
      "The file is not Ogg, MP3, M4A, WAV, FLAC, WebM or MP4. Other kinds of audio need ffmpeg.",
    )
  return { file: asUpload(extracted ?? bytes, format), format, seconds }
})

export const makeTranscriber = (around: Surroundings) => {
  const fallThrough = makeFallThrough()
  return Effect.fn("Transcriber.transcribe")(function* (
    recording: Recording,
    config: SpeechConfig,
    order?: string,
  ) {
    const { usable, problems, variables, vocabulary, language, translate, silenceDb } = yield* readSttSetup(
      around,
      order,
    )
    if (usable.length === 0) {
      const message = ["No speech-to-text provider is set up.", ...problems].join(" ")
      return yield* new NoTranscript({ kind: "unset", message })
    }
    const audio = yield* load(around, recording, silenceDb)
    const wav = Effect.map(
      extractSound(around, recording.path, "wav"),
      (bytes) => bytes && asUpload(bytes, "wav"),
    )
    const extraSeconds = (audio.file.size / MIB) * SECONDS_PER_MIB

    const run = Effect.fnUntraced(function* (provider: SttProvider) {
      const access = yield* Effect.mapError(accessTo(provider.service, variables), failed)
      const model =
        variables.get(settingOf("stt", provider, "MODEL")) ??
        (translate ? provider.translationModel : undefined) ??
        provider.model
      const job = { ...audio, wav, access, model, language, translate, terms: vocabulary.terms, variables }
      const heard = yield* Effect.mapError(provider.transcribe(job), withAdvice("stt", provider, model))
      const text = heard.replace(/\[BLANK_AUDIO]/g, "").trim()
      return /[\p{L}\p{N}]/u.test(text) ? text : yield* failed(NO_SPEECH)
    })

    const attempts = usable.map((provider) => ({
      name: provider.name,
      patienceMs: (provider.patienceSeconds + extraSeconds) * 1000,
      run: run(provider),
    }))
    const budget = Math.min(720, (config.plugins?.stt?.timeout_seconds || 300) + extraSeconds)
    const { value, provider, failures } = yield* Effect.mapError(
      fallThrough(attempts, budget * 1000),
      ({ message }) => new NoTranscript({ kind: "failed", message: [message, ...problems].join(" ") }),
    )
    return { text: value, provider, warnings: [...failures, ...problems] }
  })
}
