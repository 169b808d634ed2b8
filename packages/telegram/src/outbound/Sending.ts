// Sends and edits messages, and shows a turn's progress.
import { type Channel, type ProgressView, SendFailed } from "@c3/core/ports/Channel"
import type { Route } from "@c3/core/ports/Route"
import { Array as Arrays, Effect } from "effect"
import { readFile } from "node:fs/promises"
import type { Called, CallFailed } from "../BotClient.ts"
import { Chats } from "../Chats.ts"
import { classify, unreachable } from "../Failures.ts"
import { type Captioned, markAsRepeat, type Part, type TextPart, withoutFormatting } from "../render/Part.ts"
import { render } from "../render/Render.ts"
import { ChatApi, inThread } from "./ChatApi.ts"
import { PollRepo } from "./PollRepo.ts"
import { captionFields, keyboard, sendPart, textFields } from "./Requests.ts"

/** Enough for 50 MB at 1 Mbit/s. The outbox sends files beside the chat's other messages. */
const DEADLINES = { text: undefined, poll: undefined, document: "2 minutes", media: "10 minutes" } as const

/** Telegram will not show these bytes as that kind of media, but takes them as a file. */
const NOT_THAT_KIND =
  /PHOTO_|IMAGE_PROCESS|too big for a photo|unsupported extension|restricted receiving of voice|VOICE_MESSAGES_FORBIDDEN|VIDEO_(FILE|CONTENT)/i

const says =
  (pattern: RegExp) =>
  ({ description }: CallFailed): boolean =>
    pattern.test(description)

const isFormattingError = ({ code, description }: CallFailed): boolean =>
  code === 400 && /\bentit(y|ies)/i.test(description)

const allowUnchanged = (edit: Called<unknown>): Called<void> =>
  Effect.catchIf(Effect.asVoid(edit), says(/message is not modified|already been closed/), () => Effect.void)

const asFiles = (part: Part): Part =>
  part.kind === "media"
    ? { ...part, items: Arrays.map(part.items, (item) => ({ ...item, type: "document" as const })) }
    : part

/** A group may forbid media or polls and still take text, so the route stays reachable. */
const classifyFor = ({ kind }: Part, failure: CallFailed): SendFailed => {
  const failed = classify(failure)
  return failed.reason === "muted" && (kind === "media" || kind === "poll")
    ? new SendFailed({
        kind: "rejected",
        message: `The bot may not send that here (${failure.description}). Make it an admin.`,
      })
    : failed
}

const readUploads = (part: Part): Effect.Effect<ReadonlyMap<string, Uint8Array>, SendFailed> =>
  Effect.tryPromise({
    try: async () => {
      const uploads = new Map<string, Uint8Array>()
      for (const { source } of part.kind === "media" ? part.items : [])
        if ("path" in source) uploads.set(source.path, await readFile(source.path))
      return uploads
    },
    catch: (error) =>
      new SendFailed({
        kind: (error as NodeJS.ErrnoException).code === "ENOENT" ? "rejected" : "later",
        message: `c3 cannot read its copy of the file (${(error as Error).message}).`,
      }),
  })

export const makeSending = Effect.gen(function* () {
  const chats = yield* Chats
  const api = yield* ChatApi
  const polls = yield* PollRepo

  const attempt = <A>(route: Route, part: Part, call: (chat: number, part: Part) => Called<A>) =>
    Effect.suspend(() => {
      const chat = chats.current(route.chat)
      if (!chats.isPaired(chat)) return unreachable("unpaired")
      return call(chat, part).pipe(
        Effect.catchIf(isFormattingError, () => call(chat, withoutFormatting(part))),
        Effect.mapError((failure) => classifyFor(part, failure)),
      )
    })

  const send: Channel<Part>["send"] = Effect.fn("Telegram.send")(function* (route, whole, options) {
    const { replyTo = 0, silent, repeat } = options
    const uploads = yield* readUploads(whole)
    const sendTo = (chat: number, part: Part) => {
      const common = {
        ...inThread(route.thread),
        ...(replyTo > 0 && { reply_parameters: { message_id: replyTo, allow_sending_without_reply: true } }),
        ...(silent && { disable_notification: true }),
      }
      const messages = part.kind === "media" ? part.items.length : 1
      return sendPart(api.call(chat, { messages, deadline: DEADLINES[part.kind] }), common, part, uploads)
    }
    const sent = yield* attempt(route, repeat ? markAsRepeat(whole) : whole, (chat, part) =>
      Effect.catchIf(sendTo(chat, part), says(NOT_THAT_KIND), () => sendTo(chat, asFiles(part))),
    )
    yield* api.checkTopic(route, sent)
    if (sent.poll) yield* polls.add(sent.chat.id, sent.message_id, sent.poll)
    return sent.message_id
  })

  const editPart = (chat: number, message_id: number, part: Part): Called<unknown> => {
    const call = api.call(chat)
    if (part.kind === "poll") {
      const stop = Effect.flatMap(call("stopPoll", { message_id }), polls.update)
      return Effect.zipRight(polls.markStopping(chat, message_id), stop)
    }
    const common = { message_id, reply_markup: keyboard(part) }
    const editCaption = (it: Captioned) => call("editMessageCaption", { ...common, ...captionFields(it) })
    if (part.kind !== "text") return editCaption(part.kind === "media" ? part.items[0] : part)
    const editText = call("editMessageText", { ...common, ...textFields(part) })
    return Effect.catchIf(editText, says(/no text in the message/), () =>
      editCaption({ caption: part.text, captionEntities: part.entities }),
    )
  }

  const edit: Channel<Part>["edit"] = (route, messageId, whole) =>
    attempt(route, whole, (chat, part) => allowUnchanged(editPart(chat, messageId, part)))

  /** One silent message. Telegram's drafts would disable the send button on Android. */
  const progress: ProgressView = {
    delay: ({ chat }, id) => api.delay(chat, id === undefined ? "send" : "edit", "progress"),
    show: (route, content, id) => {
      if (!chats.isPaired(route.chat)) return unreachable("unpaired")
      const fields = textFields(render({ ...content, single: true }).at(-1) as TextPart)
      if (id === undefined) return api.sendSilently(route, fields, "progress")
      const call = api.call(route.chat, { priority: "progress" })
      const edited = allowUnchanged(call("editMessageText", { message_id: id, ...fields }))
      return Effect.as(Effect.mapError(edited, classify), id)
    },
    remove: api.remove,
  }

  return { send, edit, progress, pollResult: polls.result }
})
