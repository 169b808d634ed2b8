// Reads what a message has besides text: a file, a location, a contact and so on.
import type { Attachment } from "@c3/core/ports/Message"
import { preview } from "@c3/util/Text"
import { Predicate } from "effect"
import type { Body, File } from "./Updates.ts"

/** An animation also has `document`, so the order matters. */
const FILE_KINDS = [
  "animation",
  "photo",
  "video",
  "video_note",
  "voice",
  "audio",
  "document",
  "sticker",
] as const

const KINDS = [
  ..."live_photo venue location contact poll checklist dice game story paid_media invoice".split(" "),
  ...FILE_KINDS,
]

const stickerName = ({ is_animated, is_video }: File): string =>
  `sticker.${is_video ? "webm" : is_animated ? "tgs" : "webp"}`

/** A message has one file at most. Of a photo's sizes, the last is the largest. */
export const attachmentOf = (body: Body): Attachment | undefined => {
  for (const kind of FILE_KINDS) {
    const file = kind === "photo" ? body.photo?.at(-1) : body[kind]
    if (!file) continue
    const name = kind === "sticker" ? stickerName(file) : file.file_name
    return {
      kind,
      fileId: file.file_id,
      ...(file.file_size !== undefined && { size: file.file_size }),
      ...(file.mime_type && { mime: file.mime_type }),
      ...(name && { name }),
      ...(file.duration !== undefined && { seconds: file.duration }),
    }
  }
  return undefined
}

const placeholder = (body: Body): string | undefined => {
  const kind = KINDS.find((key) => key in body)
  if (kind === undefined || attachmentOf(body)) return undefined
  const media: unknown = Reflect.get(body, kind)
  const title = Predicate.isRecord(media) && media.title
  const named = typeof title === "string" ? ` "${preview(title, 100)}"` : ""
  return `[${kind.replace("_", " ")}${named}: c3 cannot pass this on]`
}

const line = (...words: ReadonlyArray<string | undefined>): string => words.filter(Boolean).join(" ")

/** Undefined for plain text and for a plain file. */
export const describeMedia = (body: Body): string | undefined => {
  const { sticker, venue, contact, poll, checklist, dice } = body
  const location = venue?.location ?? body.location
  if (sticker) return `[${line("sticker", sticker.emoji)}]`
  if (location) {
    const label = location.live_period ? "live location, as first shared" : "location"
    return line(
      `[${label}: latitude ${location.latitude}, longitude ${location.longitude}]`,
      [venue?.title, venue?.address].filter(Boolean).join(", "),
    )
  }
  if (contact)
    return (
      line("[contact]", contact.first_name, contact.last_name, contact.phone_number) +
      (contact.vcard ? `\n${contact.vcard}` : "")
    )
  if (poll) return [`[poll] ${poll.question}`, ...poll.options.map(({ text }) => `- ${text}`)].join("\n")
  if (checklist)
    return [
      `[checklist] ${checklist.title}`,
      ...checklist.tasks.map(({ text, completion_date }) => `- [${completion_date ? "x" : " "}] ${text}`),
    ].join("\n")
  return dice ? `[${dice.emoji} rolled ${dice.value}]` : placeholder(body)
}
