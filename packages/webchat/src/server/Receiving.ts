import { Downloads } from "@c3/core/inbound/Downloads"
import { Intake } from "@c3/core/inbound/Intake"
import { say } from "@c3/core/ports/Content"
import type { Attachment, Sender } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Store } from "@c3/core/store/Store"
import { safeName } from "@c3/util/FileNames"
import { randomId } from "@c3/util/RandomId"
import { Effect, Schema } from "effect"
import { readFile } from "node:fs/promises"
import { shownAs } from "../FileTypes.ts"
import { History, type KeptFile, quoteOf, textOf } from "../History.ts"
import { type ChatFile, MAX_FILES, MAX_TEXT_BYTES, MAX_UPLOAD_BYTES } from "../Protocol.ts"
import { CHANNEL, HOME } from "../Settings.ts"
import { decode, type Handler, type HttpError, readForm, readJson, reject } from "./Http.ts"

/** Whoever is logged in got a link that only an operator can get. */
const OPERATOR: Sender = { id: HOME.chat, name: "operator", role: "operator" }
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

export const notSaved = (): HttpError =>
  reject(503, "c3 cannot write to its database. At the desk, run: c3 doctor")

export const findConversation = (routes: Routes["Type"], id: number): Effect.Effect<Route, HttpError> => {
  const route = routes.all().find((it) => it.id === id && it.channel === CHANNEL)
  return route ? Effect.succeed(route) : reject(404, "There is no such conversation.")
}

/** Messages and taps. Success means that it is on disk, and a second try with the same key adds nothing. */
export const makeReceiving = Effect.gen(function* () {
  const store = yield* Store
  const routes = yield* Routes
  const intake = yield* Intake
  const downloads = yield* Downloads
  const history = yield* History

  const onDisk = Effect.suspend(() => (store.inMemory ? notSaved() : Effect.void))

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
    const path = yield* Effect.mapError(downloads.save(CHANNEL, attachment, bytes), ({ message }) =>
      reject(503, message),
    )
    const shown = isVoice ? "audio" : shownAs(name)
    const kept: KeptFile = { id: attachment.fileId, name, size: file.size, shownAs: shown, path }
    return { attachment: { ...attachment, path }, kept }
  })

  /** An agent may not read the chat's own copies, so the file of a quoted message goes among the downloads. */
  const bringQuoted = Effect.fnUntraced(function* ({ id, name, size, shownAs: shown }: ChatFile) {
    const kind = ({ image: "photo", audio: "audio", video: "video", file: "document" } as const)[shown]
    const attachment: Attachment = { kind, fileId: id, name, size, quoted: true }
    const kept = yield* history.file(id)
    return yield* Effect.tryPromise(() => readFile(kept?.path ?? "")).pipe(
      Effect.flatMap((bytes) => downloads.save(CHANNEL, attachment, bytes)),
      Effect.match({
        onSuccess: (path): Attachment => ({ ...attachment, path }),
        onFailure: (): Attachment => ({
          ...attachment,
          problem: "c3 no longer has it. Ask the user to send it again.",
        }),
      }),
    )
  })

  const send: Handler = Effect.fnUntraced(function* (exchange) {
    const form = yield* readForm(exchange, MAX_UPLOAD_BYTES + FORM_OVERHEAD)
    const { key, conversation, text, replyTo, seconds } = yield* decode(Sent, form.get("message"))
    const files = form.getAll("file").filter((file) => typeof file !== "string")
    const route = yield* findConversation(routes, conversation)
    if (Buffer.byteLength(text) > MAX_TEXT_BYTES)
      return yield* reject(413, "A message holds 64 kB of text at most. Send it as a file.")
    if (files.length > MAX_FILES) return yield* reject(413, `A message holds ${MAX_FILES} files at most.`)
    if (text.trim() === "" && files.length === 0) return yield* reject(400, "The message is empty.")
    yield* onDisk
    const earlier = yield* history.byKey(key)
    if (earlier) return earlier
    const saved = yield* Effect.forEach(files, (file) => save(file, seconds))
    const quoted = yield* history.get(replyTo)
    const attachments = [
      ...saved.map((it) => it.attachment),
      ...(yield* Effect.forEach(quoted?.files ?? [], bringQuoted)),
    ]

    const commit = Effect.gen(function* () {
      // Another tab may have sent it while the files were being written.
      const twin = yield* history.byKey(key)
      if (twin) return twin
      const body = { author: "you", state: "saved", ...say(text), replyTo: quoteOf(quoted) } as const
      const kept = saved.map((it) => it.kept)
      const shown = yield* history.add(route.id, key, body, kept)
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

  const tap: Handler = Effect.fnUntraced(function* (exchange) {
    const { key, message: messageId, data } = yield* readJson(exchange, Tap)
    const buttons = (yield* history.get(messageId))?.buttons?.flat() ?? []
    if (!buttons.some((button) => button.data === data)) return yield* reject(409, "That button is gone.")
    yield* onDisk
    const { channel, chat } = HOME
    yield* intake.accept([{ kind: "tap", tapId: key, channel, chat, messageId, sender: OPERATOR, data }])
  })

  return { send, tap }
})
