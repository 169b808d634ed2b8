// Reads a message's text, author, thread, files and what it replies to.
import type { Attachment, Message as Stored } from "@c3/core/ports/Message"
import { NO_THREAD } from "@c3/core/ports/Route"
import { preview } from "@c3/util/Text"
import { attachmentOf, describeMedia } from "./MessageMedia.ts"
import { flattenBlocks } from "./RichMessage.ts"
import type { Body, Entity, Message, Origin, User } from "./Updates.ts"

const SERVICE_KEY = new RegExp(
  "^(new_chat_|left_chat_|delete_chat_|migrate_|forum_topic_|general_forum_|video_chat_|community_chat_|" +
    "chat_owner_|chat_background_|suggested_post_(?!info)|checklist_tasks_|poll_option_|giveaway_c|" +
    "pinned_message|boost_added|write_access_|proximity_|connected_website)|_(created|changed)$",
)

/** Telegram's own notices, such as a pin or a join, which nobody typed. */
export const isServiceNotice = (message: Message): boolean =>
  message.text === undefined && Object.keys(message).some((key) => SERVICE_KEY.test(key))

/** A reply outside any topic can carry a thread id too, which is then no topic's. */
export const threadOf = (message: Pick<Message, "is_topic_message" | "message_thread_id">): number =>
  (message.is_topic_message && message.message_thread_id) || NO_THREAD

export const nameOf = (who: Omit<User, "id"> & { readonly title?: string | undefined }): string =>
  preview(who.title ?? who.username ?? [who.first_name, who.last_name].join(" "), 64) || "someone"

const originName = (origin: Origin | undefined): string =>
  nameOf(origin?.sender_user ?? origin?.sender_chat ?? origin?.chat ?? { title: origin?.sender_user_name })

const marksOf = ({ type, url, language }: Entity): readonly [string, string] | undefined => {
  if (type === "text_link" && url) return ["[", `](${url})`]
  if (type === "pre") return [`\`\`\`${language ?? ""}\n`, "\n```"]
  return type === "code" ? ["`", "`"] : undefined
}

/** Restores what only the entities hold: link targets, and the backticks that the sender's app took out. */
const withMarkup = (text: string, entities: ReadonlyArray<Entity> = []): string => {
  if (entities.length === 0) return text
  const before = new Map<number, string>()
  for (const entity of entities) {
    const marks = marksOf(entity)
    const end = entity.offset + entity.length
    if (!marks || end > text.length) continue
    before.set(entity.offset, (before.get(entity.offset) ?? "") + marks[0])
    before.set(end, marks[1] + (before.get(end) ?? ""))
  }
  const cuts = [0, ...[...before.keys()].filter((at) => at > 0).sort((left, right) => left - right)]
  return cuts.map((at, index) => (before.get(at) ?? "") + text.slice(at, cuts[index + 1])).join("")
}

/** Empty only for a bare file: what c3 cannot read shows as a placeholder. */
export const textOf = (body: Body): string =>
  [
    describeMedia(body),
    withMarkup(body.text ?? "", body.entities),
    withMarkup(body.caption ?? "", body.caption_entities),
    flattenBlocks(body.rich_message?.blocks),
  ]
    .filter(Boolean)
    .join("\n") || (attachmentOf(body) ? "" : "[a kind of message that c3 cannot read]")

/** The text says that a file was there, even if it cannot be fetched. */
const quoted = (body: Body): string => {
  const file = attachmentOf(body)
  if (!file || file.kind === "sticker") return textOf(body)
  return `[${file.kind}${file.name ? ` "${file.name}"` : ""}] ${textOf(body)}`.trim()
}

/** The sender wrote this, and did not pass it on from someone else or from an inline bot. */
export const isOwn = (message: Message): boolean => !("forward_origin" in message || "via_bot" in message)

/** The sender wrote these words as the message itself, so they may be a command or answer a card. */
export const isTyped = (message: Message): boolean =>
  (message.text !== undefined || message.rich_message !== undefined) && isOwn(message)

const replyTarget = (message: Message): Message["reply_to_message"] => {
  const target = message.reply_to_message
  // Telegram makes every plain message in a group's topic a reply to the notice that created the topic.
  const isNotice =
    target?.forum_topic_created !== undefined ||
    (message.is_topic_message && message.chat.id < 0 && target?.message_id === message.message_thread_id)
  return isNotice ? undefined : target
}

/** The message's own file, then that of the message it replies to. */
export const attachmentsOf = (message: Message): ReadonlyArray<Attachment> => {
  const target = message.external_reply ? undefined : replyTarget(message)
  const [own, other] = [attachmentOf(message), attachmentOf(message.external_reply ?? target ?? {})]
  // A bot's voice note only reads out an answer that the agent already has.
  const isWanted = other && other.kind !== "sticker" && !(other.kind === "voice" && target?.from?.is_bot)
  return [...(own ? [own] : []), ...(isWanted ? [{ ...other, quoted: true }] : [])]
}

/** What the message replies to and where it was forwarded from. */
export const contextOf = (message: Message): Pick<Stored, "replyTo" | "forwardedFrom" | "forwardKind"> => {
  const { external_reply: external, quote } = message
  const target = replyTarget(message)
  const author = target?.sender_chat ?? target?.from
  const replyTo = external
    ? { author: originName(external.origin), text: quote?.text ?? quoted(external) }
    : target && {
        id: target.message_id,
        author: nameOf(author ?? {}),
        authorId: author?.id,
        text: quote?.text ?? quoted(target),
      }
  const origin: Origin = message.forward_origin ?? { sender_user: message.via_bot }
  const forwardKind = (["hidden_user", "chat", "channel"] as const).find((kind) => kind === origin.type)
  return {
    ...(replyTo && { replyTo }),
    ...(forwardKind && { forwardKind }),
    ...(!isOwn(message) && { forwardedFrom: originName(origin) }),
  }
}
