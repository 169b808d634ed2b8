// Transcribes with Sarvam: directly for a short note, and as a batch job otherwise.
import { isPrivateInTransit } from "@c3/util/Urls"
import { Effect, Schema } from "effect"
import { type Attempt, failed, form, nullish, pollUntil, quote, request, requestJson } from "../Http.ts"
import { type Access, SERVICES } from "../Services.ts"
import type { Job, SttProvider } from "./SttProvider.ts"
import { spellings } from "./Vocabulary.ts"

const JOBS = "/speech-to-text/job/v1"
/** The direct endpoint takes 30 s, and a channel may round a note's length down. */
const MAX_DIRECT_SECONDS = 29

const Transcript = Schema.Struct({ transcript: Schema.String })
const Links = Schema.Record({ key: Schema.String, value: Schema.Struct({ file_url: Schema.String }) })
const Output = Schema.Struct({ file_name: Schema.String })
const Task = Schema.Struct({ state: nullish(Schema.String), outputs: nullish(Schema.Array(Output)) })
const Progress = Schema.Struct({
  job_state: Schema.String,
  error_message: nullish(Schema.String),
  job_details: nullish(Schema.Array(Task)),
})

/** A signed link to another host's storage, which must not get the key. */
const storage = (links: typeof Links.Type, name: string): Attempt<Access> => {
  const base = links[name]?.file_url ?? ""
  return URL.canParse(base) && isPrivateInTransit(new URL(base))
    ? Effect.succeed({ base })
    : failed("it gave no https link for the file")
}

const runBatch = Effect.fnUntraced(function* ({ access, file }: Job, parameters: object) {
  const post = <A, I>(schema: Schema.Schema<A, I>, path: string, json: object): Attempt<A> =>
    requestJson(schema, access, JOBS + path, { json })
  const { job_id } = yield* post(Schema.Struct({ job_id: Schema.String }), "", { job_parameters: parameters })
  const job = `${JOBS}/${encodeURIComponent(job_id)}`
  const up = yield* post(Schema.Struct({ upload_urls: Links }), "/upload-files", {
    job_id,
    files: [file.name],
  })
  const headers = { "x-ms-blob-type": "BlockBlob" }
  yield* request(yield* storage(up.upload_urls, file.name), "", { method: "PUT", body: file, headers })
  yield* request(access, `${job}/start`, { method: "POST" })
  const progress = yield* pollUntil(
    requestJson(Progress, access, `${job}/status`),
    ({ job_state }) => job_state === "Completed" || job_state === "Failed",
  )
  const output = progress.job_details?.find(({ state }) => state === "Success")?.outputs?.[0]?.file_name
  if (output === undefined) return yield* failed(quote(access, progress.error_message || "its job failed"))
  const down = yield* post(Schema.Struct({ download_urls: Links }), "/download-files", {
    job_id,
    files: [output],
  })
  return yield* requestJson(Transcript, yield* storage(down.download_urls, output), "")
})

/** Sarvam's code for a language. It writes Odia as `od`. */
export const indianCode = (language: string): string => `${language === "or" ? "od" : language}-IN`

export const sarvam: SttProvider = {
  name: "sarvam",
  aliases: ["sarvam-saaras-v3"],
  service: SERVICES.sarvam,
  model: "saaras:v3",
  timeoutSeconds: 240,
  transcribe: (job) => {
    const { access, model, file, language, seconds = Infinity } = job
    const parameters = {
      model,
      mode: job.translate ? "translate" : "transcribe",
      language_code: language ? indianCode(language) : "unknown",
    }
    const terms = spellings(job.terms).filter((term) => term.length <= 64)
    const keyterms = model === "saaras:v3" || terms.length === 0 ? undefined : terms.slice(0, 50)
    const fields = { file, ...parameters, keyterms: keyterms && JSON.stringify(keyterms) }
    return Effect.map(
      seconds <= MAX_DIRECT_SECONDS
        ? requestJson(Transcript, access, "/speech-to-text", form(fields))
        : runBatch(job, { ...parameters, keyterms }),
      ({ transcript }) => transcript,
    )
  },
}
