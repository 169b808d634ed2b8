// The text-to-speech providers.
import { Effect, Schema } from "effect"
import type { Provider } from "../Chain.ts"
import { type Attempt, failed, nullish, request, requestJson } from "../Http.ts"
import { type Access, SERVICES } from "../Services.ts"
import { indianCode } from "../stt/Sarvam.ts"
import type { Surroundings } from "../Variables.ts"
import { joinMp3, type Sound, wavOf } from "./Sound.ts"
import { splitSpeech } from "./Speakable.ts"
import { speakWithSystem } from "./SystemVoice.ts"

interface Job {
  readonly around: Surroundings
  readonly access: Access
  readonly text: string
  readonly model: string
  readonly voice: string
  /** An ISO 639 code. */
  readonly language: string | undefined
}

export interface TtsProvider extends Provider {
  readonly voice: string
  /** The vendor has retired the default model with no successor, so it is only for compatible servers. */
  readonly isRetired?: boolean
  /** The whole text or nothing, so that one answer never mixes voices. */
  speak(job: Job): Attempt<Sound>
}

const requestAudio = (access: Access, path: string, json: object) =>
  Effect.filterOrFail(
    request(access, path, { json }),
    ({ bytes, type }) => bytes.length > 0 && !/json|text/.test(type),
    () => failed("it sent no audio"),
  )

const inMp3Pieces = (
  text: string,
  limit: number,
  speak: (piece: string) => Attempt<{ readonly bytes: Buffer }>,
): Attempt<Sound> =>
  Effect.map(Effect.forEach(splitSpeech(text, limit), speak), (parts) =>
    joinMp3(parts.map(({ bytes }) => bytes)),
  )

const SARVAM_SCRIPTS = Object.entries({
  en: /\p{sc=Latin}/u,
  hi: /\p{sc=Devanagari}/u,
  mr: /\p{sc=Devanagari}/u,
  bn: /\p{sc=Bengali}/u,
  gu: /\p{sc=Gujarati}/u,
  kn: /\p{sc=Kannada}/u,
  ml: /\p{sc=Malayalam}/u,
  or: /\p{sc=Oriya}/u,
  od: /\p{sc=Oriya}/u,
  pa: /\p{sc=Gurmukhi}/u,
  ta: /\p{sc=Tamil}/u,
  te: /\p{sc=Telugu}/u,
})

/** Sarvam must be told the language. Text in any script has Latin terms in it, so another script decides once it has a fifth of the letters. */
const sarvamLanguage = ({ text, language }: Job): string | undefined => {
  if (language) return SARVAM_SCRIPTS.find(([code]) => code === language)?.[0]
  const letters = text.match(/\p{L}/gu) ?? []
  const others = letters.filter((letter) => !/\p{sc=Latin}/u.test(letter))
  if (others.length * 5 <= letters.length) return "en"
  return SARVAM_SCRIPTS.find(([, script]) => others.some((letter) => script.test(letter)))?.[0]
}

/** A library voice, which works on a paid plan. It is for a key that may speak but not list voices. */
const ELEVENLABS_FALLBACK = "21m00Tcm4TlvDq8ikWAM"

const Voice = Schema.Struct({
  voice_id: Schema.String,
  category: nullish(Schema.String),
  sharing: Schema.optional(Schema.Unknown),
})
const Voices = Schema.Struct({ voices: Schema.Array(Voice) })

/** Stock voices first, then the account's own, then those that it took from the library. */
const rank = ({ category, sharing }: typeof Voice.Type): number =>
  category === "premade" ? 0 : sharing ? 2 : 1

/** No voice serves every account, as a free one may not use the library's. The same list yields the same voice. */
const accountVoice = (access: Access): Effect.Effect<string> =>
  Effect.match(requestJson(Voices, access, "/voices"), {
    onFailure: () => ELEVENLABS_FALLBACK,
    onSuccess: ({ voices }) =>
      voices.toSorted(
        (one, other) => rank(one) - rank(other) || one.voice_id.localeCompare(other.voice_id),
      )[0]?.voice_id ?? ELEVENLABS_FALLBACK,
  })

const SarvamAudio = Schema.Struct({ audios: Schema.NonEmptyArray(Schema.NonEmptyString) })

export const system: TtsProvider = {
  name: "system",
  aliases: ["say", "espeak", "espeak-ng"],
  model: "",
  voice: "",
  speak: ({ around, text, voice, language }) => speakWithSystem(around, text, voice, language),
}

/** In the default order. */
export const TTS_PROVIDERS: ReadonlyArray<TtsProvider> = [
  {
    name: "sarvam",
    aliases: ["sarvam-bulbul-v3"],
    service: SERVICES.sarvam,
    model: "bulbul:v3",
    voice: "shubh",
    speak: (job) => {
      const { access, model, voice } = job
      const language = sarvamLanguage(job)
      if (language === undefined) return failed("it speaks only English and Indian languages")
      const fields = { language_code: indianCode(language), model, speaker: voice.toLowerCase() }
      return inMp3Pieces(job.text, 2500, (text) =>
        Effect.map(
          requestJson(SarvamAudio, access, "/text-to-speech", {
            json: { text, ...fields, output_audio_codec: "mp3" },
          }),
          ({ audios }) => joinMp3(audios.map((audio) => Buffer.from(audio, "base64"))),
        ),
      )
    },
  },
  {
    name: "elevenlabs",
    aliases: ["elevenlabs-flash-v25"],
    service: SERVICES.elevenlabs,
    model: "eleven_flash_v2_5",
    voice: "",
    speak: Effect.fnUntraced(function* ({ access, text, model, voice, language }) {
      const id = encodeURIComponent(voice || (yield* accountVoice(access)))
      return yield* inMp3Pieces(text, 5000, (piece) =>
        requestAudio(access, `/text-to-speech/${id}?output_format=mp3_44100_128`, {
          text: piece,
          model_id: model,
          language_code: language,
        }),
      )
    }),
  },
  {
    name: "openrouter",
    aliases: ["gemini", "openrouter-gemini", "openrouter-gemini-tts"],
    service: SERVICES.openrouter,
    model: "google/gemini-3.8-flash-tts",
    voice: "Kore",
    speak: Effect.fnUntraced(function* ({ access, text, model, voice }) {
      const parts = yield* Effect.forEach(splitSpeech(text, 4000), (input) =>
        requestAudio(access, "/audio/speech", { model, input, voice, response_format: "pcm" }),
      )
      const stated = (pattern: RegExp): number => Number(pattern.exec(parts[0]?.type ?? "")?.[1])
      const samples = Buffer.concat(parts.map(({ bytes }) => bytes))
      return wavOf(samples, stated(/rate=(\d{4,6})/) || 24_000, stated(/channels=(\d)/) || 1)
    }),
  },
  {
    name: "openai",
    service: SERVICES.openai,
    model: "gpt-4o-mini-tts",
    voice: "alloy",
    isRetired: true,
    speak: ({ access, text, model, voice }) =>
      inMp3Pieces(text, 4096, (input) =>
        requestAudio(access, "/audio/speech", { model, input, voice, response_format: "mp3" }),
      ),
  },
  system,
]
