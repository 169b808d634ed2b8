import { Record, Schema } from "effect"
import {
  demand,
  fieldsOf,
  type Handlers,
  type Maker,
  type SpeechCall,
  type Stage,
  takeAudio,
} from "./Exchange.ts"

const { Array: List, Literal, optional, Struct, Tuple, Union } = Schema
const Text = Schema.NonEmptyString
const upTo = (length: number) => Text.pipe(Schema.maxLength(length))
const Language = Text.pipe(Schema.pattern(/^[a-z]{2,3}$/))
const Indian = Text.pipe(Schema.pattern(/^(en|hi|bn|gu|kn|ml|mr|od|pa|ta|te)-IN$/))
const Flag = Literal("true", "false")

const mp3 = (call: SpeechCall, stage: Stage, text: string): Response =>
  new Response(new Uint8Array(stage.mp3((call.spoken = text))), { headers: { "content-type": "audio/mpeg" } })

/** A refusal that a correct client can meet, so it is no violation. */
const refusal = (status: number, body: object): Response => Response.json(body, { status })

/** Gone, or announced to go. */
const RETIRED = new Set([
  ..."gpt-4o-mini-transcribe gpt-4o-transcribe whisper-1".split(" "),
  "google/gemini-3.1-flash-tts-preview",
  "google/gemini-3.7-flash",
])

const unlessRetired = (handlers: Handlers, refuse: (model: string) => Response): Handlers =>
  Record.map(handlers, (handle) => (call, stage, id) => {
    const model = String(call.fields.model)
    return RETIRED.has(model) ? refuse(model) : handle(call, stage, id)
  })

const openAiStyle = (
  root: string,
  models: Schema.Schema<string>,
  translator: Schema.Schema<string>,
): Handlers => {
  const common = { prompt: optional(Text), response_format: Literal("json") }
  return {
    [`POST ${root}/audio/transcriptions`]: (call, stage) => {
      fieldsOf(call, { ...common, model: models, language: optional(Language) })
      return { text: stage.transcript(takeAudio(call)) }
    },
    [`POST ${root}/audio/translations`]: (call, stage) => {
      fieldsOf(call, { ...common, model: translator })
      return { text: stage.transcript(takeAudio(call)) }
    },
  }
}
const oneOf = (...names: ReadonlyArray<string>) => Text.pipe(Schema.filter((name) => names.includes(name)))

const openrouter: Handlers = {
  "POST /api/v1/chat/completions": (call, stage) => {
    const audio = Struct({ type: Literal("input_audio"), input_audio: Struct({ data: Text, format: Text }) })
    const { messages } = fieldsOf(call, {
      model: Text,
      temperature: Literal(0),
      messages: Tuple(
        Struct({ role: Literal("system"), content: Text }),
        Struct({
          role: Literal("user"),
          content: Tuple(Struct({ type: Literal("text"), text: Text }), audio),
        }),
      ),
    })
    const { data, format } = messages[1].content[1].input_audio
    const words = stage.transcript(
      takeAudio(call, { name: `inline.${format}`, bytes: Buffer.from(data, "base64") }),
    )
    const content = words || /<\w+>/.exec(messages[0].content)?.[0]
    return { choices: [{ finish_reason: "stop", message: { role: "assistant", content } }] }
  },
  "POST /api/v1/audio/speech": (call) => {
    call.spoken = fieldsOf(call, {
      model: Text,
      input: upTo(4000),
      voice: Text,
      response_format: Literal("pcm"),
    }).input
    // Half a second of a tone.
    const samples = Int16Array.from({ length: 8000 }, (_, index) => 8000 * Math.sin(index / 6))
    return new Response(samples, { headers: { "content-type": "audio/pcm;rate=16000;channels=1" } })
  },
}

let serial = 0

const held = ({ kept }: Stage, path: string) => {
  const found = kept.get(path)
  demand(found, `there is no ${path}`)
  return found
}

const soniox: Handlers = {
  "POST /v1/files": (call, { kept }) => {
    fieldsOf(call, {})
    kept.set(`files/${++serial}`, { audio: takeAudio(call), polls: 0 })
    return { id: String(serial) }
  },
  "POST /v1/transcriptions": (call, stage) => {
    const { file_id, translation } = fieldsOf(call, {
      model: Text,
      file_id: Text,
      language_hints: optional(List(Language)),
      context: optional(Struct({ terms: List(Text) })),
      translation: optional(Struct({ type: Literal("one_way"), target_language: Language })),
    })
    const { audio } = held(stage, `files/${file_id}`)
    stage.kept.set(`transcriptions/${++serial}`, { audio, polls: 0, translated: translation !== undefined })
    return { id: String(serial), status: "queued" }
  },
  "GET /v1/(transcriptions/\\d+)": (_, stage, path) => ({
    status: held(stage, path).polls++ === 0 ? "processing" : "completed",
    error_message: null,
  }),
  "GET /v1/(transcriptions/\\d+)/transcript": (_, stage, path) => {
    const { audio, polls, translated } = held(stage, path)
    demand(audio && polls > 1, "the transcription is not complete")
    const tokens = stage
      .transcript(audio)
      .split(/(?= )/)
      .flatMap((text, index) =>
        translated
          ? [
              { text: " mot", translation_status: "original", start_ms: index * 300 },
              { text, translation_status: "translation" },
            ]
          : [{ text, translation_status: "none", start_ms: index * 300 }],
      )
    return { text: tokens.map(({ text }) => text).join(""), tokens }
  },
  "DELETE /v1/(\\w+/\\d+)": (_, { kept }, path) => {
    demand(kept.delete(path), `there is no ${path}`)
    return new Response(null, { status: 204 })
  },
}

const Keyterm = upTo(50).pipe(
  Schema.filter((term) => term.split(" ").length <= 5 && !/[<>{}[\]\\]/.test(term)),
)

const OWN_VOICE = "ownVoice"

const elevenlabs: Handlers = {
  "POST /v1/speech-to-text": (call, stage) => {
    fieldsOf(call, {
      model_id: Literal("scribe_v2"),
      language_code: optional(Language),
      tag_audio_events: optional(Flag),
      keyterms: optional(Union(Keyterm, List(Keyterm))),
    })
    return { text: stage.transcript(takeAudio(call)), language_code: "eng", words: [] }
  },
  "GET /v1/voices": () => ({
    voices: [
      { voice_id: "fromTheLibrary", category: "professional", sharing: { status: "copied" } },
      { voice_id: OWN_VOICE, category: "premade", sharing: null },
    ],
  }),
  // The account is a free one.
  "POST /v1/text-to-speech/(\\w+)\\?output_format=mp3_44100_128": (call, stage, voice) => {
    const { text } = fieldsOf(call, { text: upTo(40_000), model_id: Text, language_code: optional(Language) })
    const message = "Free users cannot use library voices via the API."
    return voice === OWN_VOICE
      ? mp3(call, stage, text)
      : refusal(402, { detail: { code: "paid_plan_required", status: "payment_required", message } })
  },
}

const JOBS = "/speech-to-text/job/v1"
const Terms = List(upTo(64)).pipe(Schema.maxItems(50))
const saaras = {
  model: Literal("saaras:v3", "saaras:v4"),
  mode: Literal("transcribe", "translate"),
  language_code: Union(Literal("unknown"), Indian),
}

const signedLinks = (call: SpeechCall, stage: Stage) => {
  const { job_id, files } = fieldsOf(call, { job_id: Text, files: Tuple(Text) })
  held(stage, job_id)
  return { [files[0]]: { file_url: `${stage.url}/storage/${job_id}/${files[0]}?sig=signed` } }
}

const sarvam: Handlers = {
  "POST /speech-to-text": (call, stage) => {
    const { model, keyterms } = fieldsOf(call, { ...saaras, keyterms: optional(Schema.parseJson(Terms)) })
    demand(!keyterms || model === "saaras:v4", "keyterms needs saaras:v4")
    return { transcript: stage.transcript(takeAudio(call)), language_code: "en-IN" }
  },
  [`POST ${JOBS}`]: (call, { kept }) => {
    fieldsOf(call, { job_parameters: Struct({ ...saaras, keyterms: optional(Terms) }) })
    kept.set(`job${++serial}`, { polls: 0 })
    return { job_id: `job${serial}`, job_state: "Accepted" }
  },
  [`POST ${JOBS}/upload-files`]: (call, stage) => ({ upload_urls: signedLinks(call, stage) }),
  [`POST ${JOBS}/(\\w+)/start`]: (_, stage, id) => {
    demand(held(stage, id).audio, "nothing was uploaded")
    held(stage, id).polls = 1
    return { job_state: "Pending" }
  },
  [`GET ${JOBS}/(\\w+)/status`]: (_, stage, id) => {
    demand(held(stage, id).polls > 0, "the job was not started")
    return held(stage, id).polls++ === 1
      ? { job_state: "Running" }
      : { job_state: "Completed", job_details: [{ state: "Success", outputs: [{ file_name: "0.json" }] }] }
  },
  [`POST ${JOBS}/download-files`]: (call, stage) => ({ download_urls: signedLinks(call, stage) }),
  "POST /text-to-speech": (call, stage) => {
    call.spoken = fieldsOf(call, {
      text: upTo(2500),
      language_code: Indian,
      model: Literal("bulbul:v3"),
      speaker: Text.pipe(Schema.lowercased()),
      output_audio_codec: Literal("mp3"),
    }).text
    return { audios: [stage.mp3(call.spoken).toString("base64")] }
  },
}

const storage: Handlers = {
  "PUT /(\\w+)/[\\w.]+\\?sig=signed": (call, stage, id) => {
    demand(call.headers.get("x-ms-blob-type") === "BlockBlob", "x-ms-blob-type is missing")
    held(stage, id).audio = takeAudio(call, { name: call.path.replace(/\?.*/, ""), bytes: call.bytes })
    return new Response(null, { status: 201 })
  },
  "GET /(\\w+)/0.json\\?sig=signed": (call, stage, id) => ({
    transcript: stage.transcript(takeAudio(call, held(stage, id).audio)),
  }),
}

const Keyword = Text.pipe(Schema.pattern(/^[^<>\r\n]+$/))

const openai: Handlers = {
  ...unlessRetired(
    {
      "POST /v1/audio/(?:transcriptions|translations)": (call, stage) => {
        demand(call.path.endsWith("transcriptions"), "gpt-transcribe does not translate")
        fieldsOf(call, {
          model: Literal("gpt-transcribe"),
          response_format: Literal("json"),
          "languages[]": optional(Language),
          "keywords[]": optional(Union(Keyword, List(Keyword))),
        })
        return { text: stage.transcript(takeAudio(call)), languages: [] }
      },
    },
    (model) =>
      refusal(404, { error: { code: "model_not_found", message: `The model \`${model}\` does not exist.` } }),
  ),
  // OpenAI has no model left for this. It stands for a compatible server.
  "POST /v1/audio/speech": (call, stage) =>
    mp3(
      call,
      stage,
      fieldsOf(call, { model: Text, input: upTo(4096), voice: Text, response_format: Literal("mp3") }).input,
    ),
}

/** As the server behaves when started without `--convert`, in a version that wraps its text. */
const whisper: Handlers = {
  "POST /inference": (call, stage) => {
    const { no_timestamps } = fieldsOf(call, {
      no_timestamps: optional(Flag),
      response_format: Literal("json"),
      language: Union(Literal("auto"), Language),
      translate: optional(Flag),
      prompt: optional(Text),
    })
    const audio = takeAudio(call)
    const words = ` ${stage.transcript(audio)}`
    return audio.name.endsWith(".wav") && audio.bytes.readUInt32LE(24) === 16_000
      ? { text: `${no_timestamps === "true" ? words : words.replace(/.{60}/g, "$&\n")}\n` }
      : { error: "failed to read audio data" }
  },
}

export const HANDLERS: Record<Maker | "storage", Handlers> = {
  openrouter: unlessRetired(openrouter, (model) =>
    refusal(404, { error: { code: 404, message: `No endpoints found for ${model}.` } }),
  ),
  soniox,
  elevenlabs,
  sarvam,
  storage,
  openai,
  groq: openAiStyle(
    "/openai/v1",
    oneOf("whisper-large-v3-turbo", "whisper-large-v3"),
    oneOf("whisper-large-v3"),
  ),
  local: openAiStyle("/v1", Text, Text),
  whisper,
}
