// What a logged-in browser can ask for. A message or tap succeeds once it is on disk, and a retry adds nothing.
import { Downloads } from "@c3/core/inbound/Downloads"
import { Intake } from "@c3/core/inbound/Intake"
import { say } from "@c3/core/ports/Content"
import type { Attachment } from "@c3/core/ports/Message"
import { Voice } from "@c3/core/ports/Voice"
import { Routes } from "@c3/core/routes/Routes"
import { Store } from "@c3/core/store/Store"
import { safeName } from "@c3/util/FileNames"
import { reject } from "@c3/util/Http"
import { randomId } from "@c3/util/RandomId"
import { Effect, Schema } from "effect"
import { readFile } from "node:fs/promises"
import { ARCHIVED } from "../Conversations.ts"
import { shownAs } from "../FileTypes.ts"
import { type ChatFile, HistoryRepo, type KeptFile, quoteOf, textOf } from "../HistoryRepo.ts"
import { MAX_ASKED_AGAIN, MAX_FILES, MAX_TEXT_BYTES, MAX_UPLOAD_BYTES } from "../Protocol.ts"
import { CHANNEL, HOME, OPERATOR } from "../Settings.ts"
import { findConversation } from "./ConversationApi.ts"
import { decode, type Handler, readForm, readJson, requireDisk } from "./Requests.ts"

const GONE = "c3 no longer has it. Ask the user to send it again."
const FORM_OVERHEAD = 4 * MAX_TEXT_BYTES

const Key = Schema.String.pipe(Schema.pattern(/^[\w-]{8,64}$/))

const Sent = Schema.parseJson(
  Schema.Struct({
    key: Key,
    conversation: Schema.Int,
    text: Schema.String,
    replyTo: Schema.optional(Schema.Int),
    /** Makes the file a voice note. */
    seconds: Schema.optional(Schema.NonNegativeInt),
  }),
)

const Tap = Schema.Struct({ key: Key, message: Schema.Int, data: Schema.String })

const save = Effect.fnUntraced(function* (file: File, seconds: number | undefined) {
  const name = safeName(file.name)
  const isVoice = seconds !== undefined
  const attachment: Attachment = {
    kind: isVoice ? "voice" : shownAs(name) === "image" ? "photo" : "document",
    fileId: randomId(),
    name,
    size: file.size,
    mime: file.type.slice(0, 100),
    seconds,
  }
  const bytes = new Uint8Array(yield* Effect.promise(() => file.arrayBuffer()))
  const path = yield* Effect.mapError((yield* Downloads).save(CHANNEL, attachment, bytes), ({ message }) =>
    reject(503, message),
  )
  const shown = isVoice ? "audio" : shownAs(name)
  const kept: KeptFile = { id: attachment.fileId, name, size: file.size, shownAs: shown, path }
  return { attachment: { ...attachment, path }, kept }
})

/** An agent may not read the chat's own copies, so the file of a quoted message goes among the downloads. */
const copyQuoted = Effect.fnUntraced(function* ({ id, name, size, shownAs: shown }: ChatFile) {
  const kind = ({ image: "photo", audio: "audio", video: "video", file: "document" } as const)[shown]
  const attachment: Attachment = { kind, fileId: id, name, size, quoted: true }
  const downloads = yield* Downloads
  const kept = yield* (yield* HistoryRepo).file(id)
  return yield* Effect.tryPromise(() => readFile(kept?.path ?? "")).pipe(
    Effect.flatMap((bytes) => downloads.save(CHANNEL, attachment, bytes)),
    Effect.match({
      onSuccess: (path): Attachment => ({ ...attachment, path }),
      onFailure: (): Attachment => ({ ...attachment, problem: GONE }),
    }),
  )
})

const receiveMessage: Handler = Effect.fnUntraced(function* (exchange) {
  const [store, intake, history] = yield* Effect.all([Store, Intake, HistoryRepo])
  const form = yield* readForm(exchange, MAX_UPLOAD_BYTES + FORM_OVERHEAD)
  const { key, conversation, text, replyTo, seconds } = yield* decode(Sent, form.get("message"))
  const files = form.getAll("file").filter((file) => typeof file !== "string")
  const route = yield* findConversation(conversation)
  if (Buffer.byteLength(text) > MAX_TEXT_BYTES)
    return yield* reject(413, "A message holds 64 kB of text at most. Send it as a file.")
  if (files.length > MAX_FILES) return yield* reject(413, `A message holds ${MAX_FILES} files at most.`)
  if (text.trim() === "" && files.length === 0) return yield* reject(400, "The message is empty.")
  yield* requireDisk
  const earlier = yield* history.byKey(key)
  if (earlier) return earlier
  const saved = yield* Effect.forEach(files, (file) => save(file, seconds))
  const quoted = yield* history.get(replyTo)
  const attachments = [
    ...saved.map((it) => it.attachment),
    ...(yield* Effect.forEach(quoted?.files ?? [], copyQuoted)),
  ]

  const commit = Effect.gen(function* () {
    // Another tab may have sent it while the files were being written.
    const duplicate = yield* history.byKey(key)
    if (duplicate) return duplicate
    const body = { author: "you", state: "saved", ...say(text), replyTo: quoteOf(quoted) } as const
    const kept = saved.map((it) => it.kept)
    const shown = yield* history.add(route.id, key, body, kept)
    yield* (yield* Routes).setSetting(route.id, ARCHIVED, false)
    const author = quoted?.author === "you" ? OPERATOR.name : "c3"
    const message = {
      id: shown.id,
      sender: OPERATOR,
      text,
      sentAt: shown.at,
      ...(quoted ? { replyTo: { id: quoted.id, author, text: textOf(quoted) } } : {}),
      ...(attachments.length > 0 ? { attachments } : {}),
    }
    yield* intake.accept([{ kind: "message", place: route, message, typed: saved.length === 0 }])
    return shown
  })
  return yield* store.transaction(commit)
})

const receiveTap: Handler = Effect.fnUntraced(function* (exchange) {
  const { key, message: messageId, data } = yield* readJson(exchange, Tap)
  const buttons = (yield* (yield* HistoryRepo).get(messageId))?.buttons?.flat() ?? []
  if (!buttons.some((button) => button.data === data)) return yield* reject(409, "That button is gone.")
  yield* requireDisk
  const tap = { tapId: key, channel: CHANNEL, chat: HOME.chat, messageId, sender: OPERATOR, data }
  yield* (yield* Intake).accept([{ kind: "tap", ...tap }])
})

const PageQuery = Schema.Struct({
  conversation: Schema.NumberFromString,
  before: Schema.optional(Schema.NumberFromString),
  again: Schema.optional(Schema.parseJson(Schema.Array(Schema.Int).pipe(Schema.maxItems(MAX_ASKED_AGAIN)))),
})

const page: Handler = Effect.fnUntraced(function* ({ url }) {
  const { conversation, before, again = [] } = yield* decode(PageQuery, Object.fromEntries(url.searchParams))
  const history = yield* HistoryRepo
  const found = yield* history.page((yield* findConversation(conversation)).id, before)
  const older = yield* Effect.forEach(again, history.get)
  return { ...found, again: older.filter((it) => it?.conversation === conversation) }
})

const speak: Handler = Effect.fnUntraced(function* (exchange) {
  const { message: id } = yield* readJson(exchange, Schema.Struct({ message: Schema.Int }))
  const message = yield* (yield* HistoryRepo).get(id)
  if (!message) return yield* reject(404, "That message is no longer kept.")
  // A card must be read before it is answered, so speech only says that one waits.
  const spans = message.spans.filter(({ style }) => style !== "quote")
  const words =
    message.author === "card" ? "The agent is waiting for you on the screen." : textOf({ ...message, spans })
  const speech = yield* Effect.mapError((yield* Voice).speak(words), (error) => reject(409, error.message))
  if (speech) exchange.response.writeHead(200, { "content-type": speech.mime }).end(speech.bytes)
  else exchange.response.writeHead(204).end()
})

export const chatApi = {
  "GET /api/messages": page,
  "POST /api/messages": receiveMessage,
  "POST /api/taps": receiveTap,
  "POST /api/speech": speak,
}
