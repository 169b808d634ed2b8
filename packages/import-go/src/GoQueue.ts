// Reads the Go C3's queue files.
import { Attachment, type Message } from "@c3/core/ports/Message"
import { tryFiles } from "@c3/util/Files"
import { readText } from "@c3/util/JsonFile"
import { refuse } from "@c3/util/Refusal"
import { Effect, Either, Schema } from "effect"
import { createHash } from "node:crypto"
import { existsSync, readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import type { Unreadable } from "./Api.ts"
import { decodeWith, flag, integer, orElse, text, timeOf } from "./GoJson.ts"

export interface GoRow {
  /** The same in every run, even after the Go broker has compacted the file. */
  readonly key: string
  /** Its sender is a member until the import has checked the allowlist. */
  readonly message: Message
  readonly pendingVoice: boolean
}

export interface GoQueue {
  readonly channel: string
  readonly chat: number
  readonly thread: number
  readonly rows: ReadonlyArray<GoRow>
}

const FILE_NAME = /^(.+)__(-?\d{1,15})__(\d{1,15}|none)\.jsonl$/
const NOT_DOWNLOADED = "Not downloaded. Use download_attachment if you need the audio."

const User = orElse(Schema.Struct({ UserID: integer, Username: text }), { UserID: 0, Username: "" })
const Line = Schema.Struct({
  MessageID: Schema.Int,
  Sender: User,
  Text: text,
  Timestamp: text,
  Attachments: orElse(
    Schema.Array(Schema.Struct({ Kind: text, FileID: text, Size: integer, MIME: text, Name: text })),
    [],
  ),
  ReplyTo: orElse(Schema.NullOr(Schema.Struct({ MessageID: integer, User, Text: text })), null),
  Edited: flag,
  MediaGroupID: text,
  ForwardOrigin: orElse(Schema.NullOr(Schema.Struct({ Kind: text, Name: text })), null),
  DrainedFrom: text,
  _c3_queue_id: text,
  _c3_voice_pending: orElse(Schema.Array(Schema.String), []),
})
type Line = typeof Line.Type

const decodeLine = decodeWith(Line)
const isKind = Schema.is(Attachment.fields.kind)
const nameOf = ({ UserID, Username }: Line["Sender"]): string => Username || `user ${UserID}`

/** The placeholder is a bracketed line, or else the last one. What is left is the caption. */
const withoutPlaceholder = (whole: string): string => {
  const lines = whole.trim().split("\n")
  const kept = lines.filter((line) => !/^\W*[[(].*[\])]\W*$/.test(line))
  return (kept.length < lines.length ? kept : lines.slice(0, -1)).join("\n").trim()
}

const toMessage = (line: Line, fallbackTime: number): Message => {
  const { ReplyTo: reply, ForwardOrigin: origin, _c3_voice_pending: pending } = line
  const attachments = line.Attachments.map(({ Kind, FileID, Size, MIME, Name }): Attachment => ({
    kind: isKind(Kind) ? Kind : "document",
    fileId: FileID,
    size: Size || undefined,
    mime: MIME || undefined,
    name: Name || undefined,
    ...(Kind === "voice" && !pending.includes(FileID) && { transcribed: true, problem: NOT_DOWNLOADED }),
  }))
  return {
    id: line.MessageID,
    sender: { id: line.Sender.UserID, name: nameOf(line.Sender), role: "member" },
    text: pending.length > 0 ? withoutPlaceholder(line.Text) : line.Text,
    sentAt: timeOf(line.Timestamp) ?? fallbackTime,
    edited: line.Edited || undefined,
    replyTo: reply
      ? {
          id: reply.MessageID || undefined,
          author: nameOf(reply.User),
          authorId: reply.User.UserID,
          text: reply.Text,
        }
      : undefined,
    forwardedFrom: origin ? origin.Name || "someone" : undefined,
    forwardKind: (["hidden_user", "chat", "channel"] as const).find((kind) => kind === origin?.Kind),
    attachments: attachments.length > 0 ? attachments : undefined,
    album: line.MediaGroupID || undefined,
    movedFrom: line.DrainedFrom || undefined,
  }
}

/** Blank and corrupt lines count toward `consumed`, as they did in the Go broker. */
export const parseQueue = (name: string, content: string, consumed: number, fallbackTime: number) => {
  const rows: Array<GoRow> = []
  const unreadable: Array<Omit<Unreadable, "file">> = []
  const repeats = new Map<string, number>()
  for (const [index, raw] of content.split("\n").entries()) {
    if (index < consumed || raw.trim() === "") continue
    const line = Either.flatMap(
      Either.try({ try: (): unknown => JSON.parse(raw.trim()), catch: () => "it is not valid JSON" }),
      decodeLine,
    )
    if (Either.isLeft(line)) {
      unreadable.push({ line: index + 1, reason: line.left })
      continue
    }
    const identity = line.right._c3_queue_id || JSON.stringify(line.right)
    const repeat = (repeats.get(identity) ?? 0) + 1
    repeats.set(identity, repeat)
    rows.push({
      key: createHash("sha256").update(`${name}\n${repeat}\n${identity}`).digest("base64url").slice(0, 22),
      message: toMessage(line.right, fallbackTime),
      pendingVoice: line.right._c3_voice_pending.length > 0,
    })
  }
  return { rows, unreadable }
}

/** Every route's pending rows, in file order. `.trash` and `*.tmp` are left out. */
export const readGoQueues = Effect.fnUntraced(function* (folder: string) {
  const queues: Array<GoQueue> = []
  const unreadable: Array<Unreadable> = []
  const names = yield* tryFiles(`list ${folder}`, () =>
    existsSync(folder) ? readdirSync(folder).sort() : [],
  )
  const readOne = Effect.fnUntraced(function* (name: string) {
    const file = join(folder, name)
    const [, channel, chat, thread] = FILE_NAME.exec(name) ?? []
    if (channel !== "telegram" && channel !== "web")
      return yield* refuse("its name is not like telegram__CHAT__TOPIC.jsonl")
    const cursor = yield* Effect.orElseSucceed(readText(file.replace(/jsonl$/, "cur")), () => "")
    const consumed = /^\d+$/.test(cursor?.trim() ?? "") ? Number(cursor) : 0
    const content = yield* readText(file)
    if (content === undefined) return yield* refuse("it is a link to nothing")
    const parsed = parseQueue(name, content, consumed, Math.floor(statSync(file).mtimeMs))
    queues.push({ channel, chat: Number(chat), thread: Number(thread) || 0, rows: parsed.rows })
    for (const problem of parsed.unreadable) unreadable.push({ file, ...problem })
  })
  for (const name of names.filter((it) => it.endsWith(".jsonl")))
    yield* Effect.catchAll(readOne(name), ({ message }) =>
      Effect.sync(() => unreadable.push({ file: join(folder, name), reason: message })),
    )
  return { queues, unreadable }
})
