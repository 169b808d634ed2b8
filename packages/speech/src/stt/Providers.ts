// The speech-to-text providers.
import { Effect, Schema } from "effect"
import { type Attempt, form, requestJson } from "../Http.ts"
import { type Access, SERVICES } from "../Services.ts"
import { gemini } from "./Gemini.ts"
import { sarvam } from "./Sarvam.ts"
import { soniox } from "./Soniox.ts"
import type { Job, SttProvider } from "./SttProvider.ts"
import { spellings, type Term } from "./Vocabulary.ts"

const Text = Schema.Struct({ text: Schema.String })

const upload = (access: Access, path: string, fields: Parameters<typeof form>[0]): Attempt<string> =>
  Effect.map(requestJson(Text, access, path, form(fields)), ({ text }) => text)

/** Whisper reads only about 224 tokens of a prompt. */
const whisperPrompt = (terms: ReadonlyArray<Term>): string => spellings(terms, 600).join(", ")

const openAiStyle = ({ access, file, model, language, translate, terms }: Job) =>
  upload(access, translate ? "/audio/translations" : "/audio/transcriptions", {
    file,
    model,
    response_format: "json",
    language: translate ? undefined : language,
    prompt: whisperPrompt(terms),
  })

const GPT_TRANSCRIBE = "gpt-transcribe"

/** It cannot translate, and one keyword with an angle bracket would fail the whole request. */
const gptTranscribe = ({ access, file, model, language, terms }: Job) =>
  upload(access, "/audio/transcriptions", {
    file,
    model,
    response_format: "json",
    "languages[]": language,
    "keywords[]": spellings(terms, 600).filter((term) => !/[<>]/.test(term)),
  })

/** Only whisper-1 translates. Once OpenAI retires it, the note comes in its own language. */
const openAi = (job: Job): Attempt<string> =>
  job.model.startsWith(GPT_TRANSCRIBE)
    ? gptTranscribe(job)
    : Effect.catchIf(
        openAiStyle(job),
        ({ refused, status }) => job.translate && (refused === "model" || status === 404 || status === 410),
        () => gptTranscribe({ ...job, model: GPT_TRANSCRIBE }),
      )

/** One term outside these limits would fail the whole request. */
const isKeyterm = (term: string): boolean =>
  term.length <= 50 && term.split(/[^\p{L}\p{M}\p{N}]+/u).length <= 5 && !/[<>{}[\]\\]/.test(term)

/** In the default order. */
export const STT_PROVIDERS: ReadonlyArray<SttProvider> = [
  gemini,
  soniox,
  {
    name: "elevenlabs",
    aliases: ["elevenlabs-scribe-v2"],
    service: SERVICES.elevenlabs,
    model: "scribe_v2",
    timeoutSeconds: 90,
    transcribe: ({ access, file, model, language, terms }) =>
      upload(access, "/speech-to-text", {
        file,
        model_id: model,
        language_code: language,
        tag_audio_events: "false",
        // More than 100 raises a request's minimum charge.
        keyterms: spellings(terms).filter(isKeyterm).slice(0, 100),
      }),
  },
  sarvam,
  {
    name: "openai",
    service: SERVICES.openai,
    model: GPT_TRANSCRIBE,
    translationModel: "whisper-1",
    timeoutSeconds: 90,
    transcribe: openAi,
  },
  {
    name: "groq",
    service: SERVICES.groq,
    model: "whisper-large-v3-turbo",
    translationModel: "whisper-large-v3",
    timeoutSeconds: 90,
    transcribe: openAiStyle,
  },
  {
    name: "local",
    service: SERVICES.local,
    model: "whisper-1",
    timeoutSeconds: 300,
    transcribe: openAiStyle,
  },
  {
    name: "whisper-cpp",
    service: SERVICES.whisperCpp,
    model: "",
    timeoutSeconds: 300,
    transcribe: Effect.fnUntraced(function* ({ access, file, wav, language, translate, terms }) {
      return yield* upload(access, "/inference", {
        file: (yield* wav) ?? file,
        response_format: "json",
        // Left out, the language is English.
        language: language ?? "auto",
        // Some versions otherwise wrap the text at 60 characters, in mid-word.
        no_timestamps: "true",
        translate: String(translate),
        prompt: whisperPrompt(terms),
      })
    }),
  },
]
