import { type Address, NO_THREAD } from "@c3/core/ports/Route"
import type { Message } from "grammy/types"
import { type Api, InputFile } from "grammy/web"
import { basename } from "node:path"
import type { Signal } from "../BotClient.ts"
import type { DocumentPart, MediaItem, Part, PollPart, TextPart } from "../render/Part.ts"

/** The bytes of a part's files, by path. */
export type Uploads = ReadonlyMap<string, Uint8Array>
export type Captioned = Pick<DocumentPart, "caption" | "captionEntities">

type Album = Parameters<Api["raw"]["sendMediaGroup"]>[0]["media"]

export const addressOf = ({ chat, thread }: Address) => ({
  chat_id: chat,
  ...(thread !== NO_THREAD && { message_thread_id: thread }),
})

export const keyboard = ({ buttons = [] }: Part) => ({
  inline_keyboard: buttons.map((row) =>
    row.map(({ text, data, url, tone }) => ({
      text,
      ...(url === undefined ? { callback_data: data } : { url }),
      ...(tone && { style: tone }),
    })),
  ),
})

export const textFields = (part: TextPart) => ({
  text: part.text,
  entities: [...part.entities],
  link_preview_options: { is_disabled: true },
})

export const captionFields = (part: Captioned) => ({
  caption: part.caption,
  caption_entities: [...(part.captionEntities ?? [])],
})

const itemFields = (item: MediaItem) => ({
  ...(item.caption !== "" && captionFields(item)),
  ...(item.spoiler && { has_spoiler: true }),
})

/** Otherwise Telegram may turn a `.webp` into a sticker, or an `.mp4` into an animation. In an album it never does. */
const AS_FILE = { disable_content_type_detection: true }

const pollFields = ({ question, options, anonymous, multiple, quiz, openSeconds }: PollPart) => ({
  question,
  options: options.map((text) => ({ text })),
  is_anonymous: anonymous,
  allows_multiple_answers: multiple,
  ...(quiz && { type: "quiz" as const, correct_option_ids: [quiz.correct] }),
  ...(quiz?.explanation && { explanation: quiz.explanation }),
  ...(openSeconds && { open_period: openSeconds }),
})

/** The call that posts a part. It gives the message, or an album's first. */
export const sendRequest =
  (place: ReturnType<typeof addressOf>, part: Part, uploads: Uploads) =>
  async (api: Api["raw"], signal: Signal): Promise<Message> => {
    const common = { ...place, ...(part.buttons?.length && { reply_markup: keyboard(part) }) }
    if (part.kind === "text") return api.sendMessage({ ...common, ...textFields(part) }, signal)
    if (part.kind === "poll") return api.sendPoll({ ...common, ...pollFields(part) }, signal)
    if (part.kind === "document") {
      const document = new InputFile(Buffer.from(part.content), part.name)
      return api.sendDocument({ ...common, ...captionFields(part), document, ...AS_FILE }, signal)
    }

    const fileOf = ({ source }: MediaItem): InputFile | string =>
      "url" in source
        ? source.url
        : new InputFile(uploads.get(source.path) as Uint8Array, basename(source.path))
    if (part.items.length > 1) {
      const media = part.items.map((item) => ({ type: item.type, media: fileOf(item), ...itemFields(item) }))
      return (await api.sendMediaGroup({ ...place, media: media as Album }, signal))[0] as Message
    }
    const [item] = part.items
    const [fields, file] = [{ ...common, ...itemFields(item) }, fileOf(item)]
    switch (item.type) {
      case "photo":
        return api.sendPhoto({ ...fields, photo: file }, signal)
      case "document":
        return api.sendDocument({ ...fields, document: file, ...AS_FILE }, signal)
      case "video":
        return api.sendVideo({ ...fields, video: file }, signal)
      case "audio":
        return api.sendAudio({ ...fields, audio: file }, signal)
      case "voice":
        return api.sendVoice({ ...fields, voice: file }, signal)
      case "animation":
        return api.sendAnimation({ ...fields, animation: file }, signal)
    }
  }
