// Transcribes with Soniox, which takes an upload and then a job.
import { parseSwitch } from "@c3/util/Words"
import { Effect, Schema } from "effect"
import { splitList } from "../Chain.ts"
import { failed, form, nullish, pollUntil, quote, request, requestJson, type Call } from "../Http.ts"
import { type Access, SERVICES } from "../Services.ts"
import type { SttProvider } from "./SttProvider.ts"
import { spellings } from "./Vocabulary.ts"

const Created = Schema.Struct({ id: Schema.String })
const Progress = Schema.Struct({ status: Schema.String, error_message: nullish(Schema.String) })
const Token = Schema.Struct({ text: Schema.String, translation_status: nullish(Schema.String) })
const Transcript = Schema.Struct({ text: Schema.String, tokens: Schema.Array(Token) })

/** What it creates is deleted with the scope: nothing expires at Soniox, and accounts have a cap. */
const create = Effect.fnUntraced(function* (access: Access, collection: string, call: Call) {
  const { id } = yield* requestJson(Created, access, collection, call)
  const path = `${collection}/${encodeURIComponent(id)}`
  yield* Effect.addFinalizer(() =>
    request(access, path, { method: "DELETE" }).pipe(
      Effect.interruptible,
      Effect.timeout("5 seconds"),
      // A fiber of its own, because the caller's may be interrupted.
      Effect.forkDaemon,
      Effect.flatten,
      Effect.catchAll(() => Effect.logWarning(`Soniox kept ${path}. Delete it in its console.`)),
    ),
  )
  return { id, path }
})

export const soniox: SttProvider = {
  name: "soniox",
  aliases: ["soniox-stt-async-v5"],
  service: SERVICES.soniox,
  model: "stt-async-v5",
  timeoutSeconds: 240,
  transcribe: Effect.fnUntraced(function* ({ access, model, file, language, terms, variables, ...job }) {
    const translate = parseSwitch(variables.get("C3_STT_SONIOX_TRANSLATE") ?? "") ?? job.translate
    const hints = splitList(variables.get("C3_STT_SONIOX_LANGUAGE_HINTS")?.toLowerCase() ?? language ?? "")
    const upload = yield* create(access, "/files", form({ file }))
    const { path } = yield* create(access, "/transcriptions", {
      json: {
        model,
        file_id: upload.id,
        ...(hints.length > 0 && { language_hints: hints }),
        ...(terms.length > 0 && { context: { terms: spellings(terms, 6000) } }),
        ...(translate && { translation: { type: "one_way", target_language: "en" } }),
      },
    })
    const { status, error_message: reason } = yield* pollUntil(
      requestJson(Progress, access, path),
      ({ status }) => status !== "queued" && status !== "processing",
    )
    if (status !== "completed") return yield* failed(quote(access, reason ?? `its job ended as ${status}`))
    const { text, tokens } = yield* requestJson(Transcript, access, `${path}/transcript`)
    return translate
      ? tokens.flatMap((token) => (token.translation_status === "original" ? [] : [token.text])).join("")
      : text
  }, Effect.scoped),
}
