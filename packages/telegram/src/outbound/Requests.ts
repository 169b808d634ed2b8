// Turns a part into the fields of a Bot API call.
import type { Poll } from "@c3/core/ports/Content"
import { Effect, String as Strings } from "effect"
import type { Message } from "grammy/types"
import { InputFile } from "grammy/web"
import { basename } from "node:path"
import type { Called, Params } from "../BotClient.ts"
import type { Captioned, MediaItem, Part, TextPart } from "../render/Part.ts"
import type { ChatCall } from "./ChatApi.ts"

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

const pollFields = ({ question, options, anonymous, multiple, quiz, openSeconds }: Poll) => ({
  question,
  options: options.map((text) => ({ text })),
  is_anonymous: anonymous,
  allows_multiple_answers: multiple,
  ...(quiz && { type: "quiz" as const, correct_option_ids: [quiz.correct] }),
  ...(quiz?.explanation && { explanation: quiz.explanation }),
  ...(openSeconds && { open_period: openSeconds }),
})

/** Returns the message, or an album's first. `uploads` has the bytes of the part's files, by path. */
export const sendPart = (
  call: ChatCall,
  options: object,
  part: Part,
  uploads: ReadonlyMap<string, Uint8Array>,
): Called<Message> => {
  const common = { ...options, ...(part.buttons?.length && { reply_markup: keyboard(part) }) }
  if (part.kind === "text") return call("sendMessage", { ...common, ...textFields(part) })
  if (part.kind === "poll") return call("sendPoll", { ...common, ...pollFields(part) })
  if (part.kind === "document") {
    const document = new InputFile(Buffer.from(part.content), part.name)
    return call("sendDocument", { ...common, ...captionFields(part), document, ...AS_FILE })
  }

  const fileOf = ({ source }: MediaItem): InputFile | string =>
    "url" in source
      ? source.url
      : new InputFile(uploads.get(source.path) as Uint8Array, basename(source.path))
  if (part.items.length > 1) {
    const items = part.items.map((item) => ({ type: item.type, media: fileOf(item), ...itemFields(item) }))
    const media = items as Params<"sendMediaGroup">["media"]
    return Effect.map(call("sendMediaGroup", { ...options, media }), ([first]) => first as Message)
  }
  // Each kind has its method and its field, such as `sendPhoto` and `photo`.
  const [item] = part.items
  const file = { [item.type]: fileOf(item), ...(item.type === "document" && AS_FILE) }
  return call(`send${Strings.capitalize(item.type)}`, { ...common, ...itemFields(item), ...file })
}
