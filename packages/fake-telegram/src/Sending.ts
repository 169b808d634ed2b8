import type { Message } from "grammy/types"
import { ApiError, badRequest } from "./ApiError.ts"
import type { Call, Method, Params, Upload } from "./Call.ts"
import { SECOND } from "./Clock.ts"
import type { Cloud } from "./Cloud.ts"
import { fileFields, type FileKind, identify, MEGABYTE, type StoredFile } from "./Files.ts"
import { captionFields, longerThan, textFields } from "./Formatting.ts"
import { linkProblem } from "./Links.ts"

const ACTIONS =
  /^(?:typing|choose_sticker|find_location|upload_(?:photo|document)|(?:record|upload)_(?:video|voice|video_note))$/

/** Buttons past these limits are dropped with no error. */
const MAX_BUTTONS = 300
const MAX_IN_ROW = 12

export const keyboardFields = ({ reply_markup }: Params): Pick<Message, "reply_markup"> => {
  let room = MAX_BUTTONS
  const rows = (reply_markup?.inline_keyboard ?? []).flatMap((row) => {
    const kept = row.slice(0, Math.min(MAX_IN_ROW, room))
    room -= kept.length
    return kept.length > 0 ? [kept] : []
  })
  for (const button of rows.flat()) {
    if (!button.text) throw badRequest(`can't parse inline keyboard button: Can't find field "text"`)
    if (Object.keys(button).every((key) => key === "text" || key === "style"))
      throw badRequest(
        "can't parse inline keyboard button: Text buttons are unallowed in the inline keyboard",
      )
    if ("callback_data" in button && (!button.callback_data || Buffer.byteLength(button.callback_data) > 64))
      throw badRequest("BUTTON_DATA_INVALID")
    const problem = "url" in button && linkProblem(button.url)
    if (problem) throw badRequest(`inline keyboard button URL '${button.url}' is invalid: ${problem}`)
  }
  return rows.length > 0 ? { reply_markup: { inline_keyboard: rows } } : {}
}

interface Content {
  readonly fields: object
  readonly file?: StoredFile
}

/** The methods that put something new in a chat. */
export const sendingMethods = (cloud: Cloud): Record<string, Method> => {
  const sendAll = (params: Params, contents: ReadonlyArray<Content>): Array<Message> => {
    const chat = cloud.chatFor(params)
    const thread = cloud.threadFor(chat, params.message_thread_id)
    // Admins may be exempt on the real service; a client must cope with the stricter reading.
    if (thread.closed) throw badRequest("TOPIC_CLOSED")
    const reply = params.reply_parameters
    const replyTo =
      reply && cloud.chats.get(Number(reply.chat_id ?? chat.id))?.byId.get(reply.message_id ?? 0)
    if (reply && !replyTo && !reply.allow_sending_without_reply)
      throw badRequest("message to be replied not found")
    const keyboard = keyboardFields(params)
    cloud.flood.spend("send", chat.id, contents.length)
    const silent = params.disable_notification
    return contents.map(
      ({ fields, file }) =>
        cloud.post(chat, thread, cloud.bot, { ...fields, ...keyboard }, { replyTo, file, silent }).wire,
    )
  }
  const send = (params: Params, content: Content): Message | undefined => sendAll(params, [content])[0]

  const fileFor = ({ uploads }: Call, kind: FileKind, source: unknown): StoredFile => {
    const reference = typeof source === "string" ? source : undefined
    const upload = uploads.get(reference?.replace("attach://", "") ?? kind)
    if (!upload) {
      if (!reference) throw badRequest(`there is no ${kind} in the request`)
      const known = cloud.files.byId.get(reference)
      if (known) return known
      // The stand-in fetches nothing, so a URL fares like an unknown id.
      throw badRequest("wrong file identifier/HTTP URL specified")
    }
    const size = upload.bytes.length
    if (size === 0) throw badRequest("file must be non-empty")
    if (size > 50 * MEGABYTE) throw new ApiError(413, "Request Entity Too Large")
    if (kind === "photo") checkPhoto(upload)
    return cloud.files.add(kind, upload)
  }
  const sendFile =
    (kind: FileKind): Method =>
    (call) => {
      const file = fileFor(call, kind, call.params[kind])
      if (kind === "voice" && cloud.chatFor(call.params).refusesVoice)
        throw badRequest("user restricted receiving of voice note messages")
      if (kind === "document" && file.name.endsWith(".webp") && !call.params.disable_content_type_detection)
        return send(call.params, { file, fields: { sticker: { ...identify(file), type: "regular" } } })
      return send(call.params, { file, fields: { ...fileFields(file), ...captionFields(call.params) } })
    }

  return {
    sendMessage: ({ params }) => send(params, { fields: textFields(params) }),
    sendDocument: sendFile("document"),
    sendPhoto: sendFile("photo"),
    sendVideo: sendFile("video"),
    sendAudio: sendFile("audio"),
    sendVoice: sendFile("voice"),
    sendAnimation: sendFile("animation"),

    sendMediaGroup: (call) => {
      const items = call.params.media ?? []
      if (items.length < 2) throw badRequest("media group must include 2-10 items")
      if (items.length > 10) throw badRequest("too many messages to send as an album")
      for (const { type } of items) {
        if (!/^(?:photo|video|audio|document)$/.test(type))
          throw badRequest(`can't parse InputMedia: type "${type}" can't be used in sendMediaGroup`)
        if (/audio|document/.test(type) && items.some((other) => other.type !== type))
          throw badRequest(`${type} can't be mixed with other media types`)
      }
      const media_group_id = String(cloud.nextSerial())
      const contents = items.map((item) => {
        const file = fileFor(call, item.type as FileKind, item.media)
        return { file, fields: { media_group_id, ...fileFields(file), ...captionFields(item) } }
      })
      return sendAll(call.params, contents)
    },

    sendPoll: ({ params }) => {
      const { question = "", options = [] } = params
      if (!question.trim()) throw badRequest("poll question must be non-empty")
      if (longerThan(300, question)) throw badRequest("poll question length must not exceed 300")
      if (options.length === 0) throw badRequest("poll must have at least 1 option")
      if (options.length > 12) throw badRequest("poll can't have more than 12 options")
      if (options.some(({ text }) => !text?.trim())) throw badRequest("poll options must be non-empty")
      if (options.some(({ text }) => longerThan(100, text)))
        throw badRequest("poll options length must not exceed 100")
      const poll = {
        id: String(cloud.nextSerial()),
        question,
        options: options.map(({ text }, index) => ({ persistent_id: String(index), text, voter_count: 0 })),
        total_voter_count: 0,
        is_closed: false,
        is_anonymous: params.is_anonymous ?? true,
        type: params.type ?? "regular",
        allows_multiple_answers: params.allows_multiple_answers ?? false,
      }
      return send(params, { fields: { poll } })
    },

    sendChatAction: ({ params }) => {
      const chat = cloud.chatFor(params)
      const { action = "", message_thread_id: id } = params
      if (!ACTIONS.test(action)) throw badRequest("wrong parameter action in request")
      cloud.flood.spend("typing", chat.id)
      // It succeeds for a topic that does not exist.
      const thread = id === undefined || id === 1 ? chat.general : chat.topics.get(id)
      if (thread) thread.action = { name: action, until: cloud.clock.now() + 5 * SECOND }
      return true
    },

    sendMessageDraft: ({ params }) => {
      const chat = cloud.chatFor(params)
      if (!chat.isPrivate) throw badRequest("TEXTDRAFT_PEER_INVALID")
      if (!params.draft_id) throw badRequest("RANDOM_ID_INVALID")
      const thread = cloud.threadFor(chat, params.message_thread_id)
      const { text = "" } = params.text ? textFields(params) : {}
      cloud.flood.spend("typing", chat.id)
      thread.draft = { id: Number(params.draft_id), text, until: cloud.clock.now() + 30 * SECOND }
      return true
    },
  }
}

/** Dimensions are read from PNG only, and a few extensions are refused; any other bytes pass for a picture. */
const checkPhoto = ({ name, bytes }: Upload): void => {
  if (/\.(?:svg|heic|avif|ico|pdf)$/i.test(name))
    throw badRequest("Photo has unsupported extension. Use one of .jpg, .jpeg, .gif, .png, .tif or .bmp")
  if (bytes.length > 10 * MEGABYTE)
    throw badRequest(`file of size ${bytes.length} bytes is too big for a photo`)
  if (bytes.length < 24 || bytes.toString("latin1", 1, 4) !== "PNG") return
  const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)]
  if (width + height > 10_000 || Math.max(width / height, height / width) > 20)
    throw badRequest("PHOTO_INVALID_DIMENSIONS")
}
