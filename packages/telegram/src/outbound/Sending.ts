import { type Channel, SendFailed } from "@c3/core/ports/Channel"
import type { Route } from "@c3/core/ports/Route"
import { Array as Arrays, Effect } from "effect"
import { readFile } from "node:fs/promises"
import type { CallFailed } from "../BotClient.ts"
import { Chats } from "../Chats.ts"
import { classify, isFormattingError, isNotModified, unreachable } from "../Failures.ts"
import { makeLandingCheck } from "../Misplaced.ts"
import { makePolls } from "./PollRepo.ts"
import { markAsRepeat, type Part, withoutFormatting } from "../render/Part.ts"
import {
  addressOf,
  type Captioned,
  captionFields,
  keyboard,
  sendRequest,
  textFields,
  type Uploads,
} from "./Requests.ts"
import { Scheduler } from "./ChatApi.ts"

/** Enough for 50 MB at 1 Mbit/s. The outbox sends files beside the chat's other messages. */
const DEADLINES = { text: undefined, poll: undefined, document: "2 minutes", media: "10 minutes" } as const

/** Telegram will not show these bytes as that kind of media, but takes them as a file. */
const NOT_THAT_KIND =
  /PHOTO_|IMAGE_PROCESS|too big for a photo|unsupported extension|restricted receiving of voice|VOICE_MESSAGES_FORBIDDEN|VIDEO_(FILE|CONTENT)/i

const says =
  (pattern: RegExp) =>
  ({ description }: CallFailed): boolean =>
    pattern.test(description)

const asFiles = (part: Part): Part =>
  part.kind === "media"
    ? { ...part, items: Arrays.map(part.items, (item) => ({ ...item, type: "document" as const })) }
    : part

/** A group may forbid media or polls and still take text, so that closes no route. */
const classifyFor = ({ kind }: Part, failure: CallFailed): SendFailed => {
  const failed = classify(failure)
  return failed.reason === "muted" && (kind === "media" || kind === "poll")
    ? new SendFailed({
        kind: "rejected",
        message: `The bot may not send that here (${failure.description}). Make it an admin.`,
      })
    : failed
}

const readUploads = (part: Part): Effect.Effect<Uploads, SendFailed> =>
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

/** The channel's `send` and `edit`. */
export const makeSending = Effect.gen(function* () {
  const chats = yield* Chats
  const checkLanding = yield* makeLandingCheck
  const scheduler = yield* Scheduler
  const polls = yield* makePolls

  const attempt = <A>(
    route: Route,
    part: Part,
    call: (chat: number, part: Part) => Effect.Effect<A, CallFailed>,
  ): Effect.Effect<A, SendFailed> =>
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
        ...addressOf({ ...route, chat }),
        ...(replyTo > 0 && { reply_parameters: { message_id: replyTo, allow_sending_without_reply: true } }),
        ...(silent && { disable_notification: true }),
      }
      const messages = part.kind === "media" ? part.items.length : 1
      return scheduler.call(chat, "send", { messages })(
        sendRequest(common, part, uploads),
        DEADLINES[part.kind],
      )
    }
    const sent = yield* attempt(route, repeat ? markAsRepeat(whole) : whole, (chat, part) =>
      Effect.catchIf(sendTo(chat, part), says(NOT_THAT_KIND), () => sendTo(chat, asFiles(part))),
    )
    yield* checkLanding(route, sent)
    if (sent.poll) yield* polls.remember(sent.chat.id, sent.message_id, sent.poll)
    return sent.message_id
  })

  const edit: Channel<Part>["edit"] = (route, messageId, whole) =>
    attempt(route, whole, (chat, part) => {
      const call = scheduler.call(chat, "edit")
      const target = { chat_id: chat, message_id: messageId }
      if (part.kind === "poll")
        return polls.stop(
          chat,
          messageId,
          call((api, signal) => api.stopPoll(target, signal)),
        )
      const common = { ...target, reply_markup: keyboard(part) }
      const editCaption = (captioned: Captioned): Effect.Effect<unknown, CallFailed> =>
        call((api, signal) => api.editMessageCaption({ ...common, ...captionFields(captioned) }, signal))
      const editing =
        part.kind === "text"
          ? Effect.catchIf(
              call<unknown>((api, signal) => api.editMessageText({ ...common, ...textFields(part) }, signal)),
              says(/no text in the message/),
              () => editCaption({ caption: part.text, captionEntities: part.entities }),
            )
          : editCaption(part.kind === "media" ? part.items[0] : part)
      return Effect.catchIf(Effect.asVoid(editing), isNotModified, () => Effect.void)
    })

  const pollResult: NonNullable<Channel["pollResult"]> = ({ chat }, messageId) =>
    polls.result(chat, messageId)

  return { send, edit, pollResult }
})
