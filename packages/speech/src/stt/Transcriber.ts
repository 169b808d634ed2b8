// Transcribes one audio file. It needs no broker, so the CLI uses it too.
import { parseSwitch } from "@c3/util/Words"
import { Data, Effect } from "effect"
import { readFile, stat } from "node:fs/promises"
import { makeChainRunner, resolveChain } from "../Chain.ts"
import { failed } from "../Http.ts"
import { extractSound, measure } from "../Programs.ts"
import { DEFAULTS, LANGUAGE_CODE, type SpeechConfig } from "../Settings.ts"
import { readVariables, type Surroundings } from "../Variables.ts"
import { STT_PROVIDERS } from "./Providers.ts"
import { asUpload, formatOf, type Recording } from "./SttProvider.ts"
import { readVocabulary } from "./Vocabulary.ts"

const MIB = 2 ** 20
const MAX_BYTES = 50 * MIB
const MAX_SECONDS = 2 * 3600
const SECONDS_PER_MIB = 18

export class NoTranscript extends Data.TaggedError("NoTranscript")<{
  /** `unset`: no provider is set up. `unfetched`: the download failed. `unusable`: a second try cannot help. */
  readonly kind: "unset" | "unfetched" | "unusable" | "failed"
  readonly message: string
  /** A provider answered, and heard no speech. */
  readonly heardNothing?: boolean
}> {}

const unusable = (message: string): NoTranscript => new NoTranscript({ kind: "unusable", message })

const parseLanguage = (text: string): string | undefined =>
  /^auto$/i.test(text) ? "" : LANGUAGE_CODE.test(text) ? text.toLowerCase().split(/[-_]/)[0] : undefined

const parseFlag = (text: string): boolean | undefined => parseSwitch({ 0: "off", 1: "on" }[text] ?? text)

const parseLevel = (text: string): number | undefined => {
  const [, level] = /^[-−–—](\d+(?:[.,]\d+)?)\s*(?:db)?$/i.exec(text) ?? []
  return level === undefined ? undefined : -Number(level.replace(",", "."))
}

/** Everything that decides how audio is transcribed, read afresh. `order` overrides `C3_STT_CHAIN`. */
export const readSttSetup = Effect.fnUntraced(function* (around: Surroundings, order?: string) {
  const variables = yield* readVariables(around, "stt")
  const chain = resolveChain(STT_PROVIDERS, order ?? variables.get("C3_STT_CHAIN"), variables)
  const read = <A>(name: string, parse: (text: string) => A | undefined, expected: string): A | undefined => {
    const text = variables.get(name)
    const value = text === undefined ? undefined : parse(text)
    if (text && value === undefined) chain.problems.push(`${name} is ignored: it must be ${expected}.`)
    return value
  }
  const language = read("C3_STT_LANGUAGE", parseLanguage, "auto, or a code such as en or hi") || undefined
  const translate = read("C3_STT_TRANSLATE", parseFlag, "on or off") ?? false
  const silenceDb = read("C3_STT_SILENCE_MAX_DB", parseLevel, "a negative number, such as -50") ?? -50
  const vocabulary = yield* readVocabulary(around, variables)
  chain.problems.push(...vocabulary.problems)
  return { ...chain, language, translate, silenceDb, vocabulary }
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
  const runChain = makeChainRunner("stt")
  return Effect.fn("Transcriber.transcribe")(function* (
    recording: Recording,
    config: SpeechConfig,
    order?: string,
  ) {
    const setup = yield* readSttSetup(around, order)
    const { problems, variables, vocabulary, language, translate } = setup
    if (setup.usable.length === 0) {
      const message = ["No speech-to-text provider is set up.", ...problems].join(" ")
      return yield* new NoTranscript({ kind: "unset", message })
    }
    const audio = yield* load(around, recording, setup.silenceDb)
    const wav = Effect.map(extractSound(around, recording.path, "wav"), (it) => it && asUpload(it, "wav"))
    const job = { ...audio, wav, language, translate, terms: vocabulary.terms, variables }
    const extraSeconds = (audio.file.size / MIB) * SECONDS_PER_MIB
    const usable = setup.usable.map((it) => ({
      ...it,
      model: (translate && it.translationModel) || it.model,
      timeoutSeconds: it.timeoutSeconds + extraSeconds,
    }))
    const budget = Math.min(720, (config.plugins.stt.timeout_seconds || DEFAULTS.sttSeconds) + extraSeconds)
    let heardNothing = false
    return yield* runChain({ ...setup, usable }, budget, (provider, access, model) =>
      Effect.flatMap(provider.transcribe({ ...job, access, model }), (heard) => {
        const text = heard.replace(/\[BLANK_AUDIO]/g, "").trim()
        if (/[\p{L}\p{N}]/u.test(text)) return Effect.succeed({ text })
        heardNothing = true
        return failed("it heard no speech")
      }),
    ).pipe(
      Effect.mapError(
        ({ message }) =>
          new NoTranscript({ kind: "failed", message: [message, ...problems].join(" "), heardNothing }),
      ),
    )
  })
}
