import type { InlineKeyboardButton, Message, MessageEntity, User, Chat as WireChat } from "grammy/types"
import type { StoredFile } from "./Files.ts"

/** A message as a phone shows it. It is live: later edits and reactions change it. */
export class Shown {
  /** The Bot API's form. Replaced on each edit, never changed in place. */
  wire: Message
  readonly chat: Chat
  readonly fromBot: boolean
  /** Sent without making the phone buzz. */
  silent = false
  deleted = false
  pinned = false
  edits = 0
  file: StoredFile | undefined
  /** The id of the message it answers. A topic's creation notice does not count. */
  replyTo: number | undefined
  /** The bot's reaction. */
  reaction: string | undefined
  /** People's reactions, by user id. */
  reactions: Map<number, string> | undefined

  constructor(chat: Chat, wire: Message, fromBot: boolean) {
    this.chat = chat
    this.wire = wire
    this.fromBot = fromBot
  }

  get id(): number {
    return this.wire.message_id
  }

  get topicId(): number | undefined {
    return this.wire.is_topic_message ? this.wire.message_thread_id : undefined
  }

  /** The text, the caption or a poll's question. */
  get text(): string {
    return this.wire.text ?? this.wire.caption ?? this.wire.poll?.question ?? ""
  }

  get entities(): ReadonlyArray<MessageEntity> {
    return this.wire.entities ?? this.wire.caption_entities ?? []
  }

  get keyboard(): ReadonlyArray<InlineKeyboardButton> {
    return this.wire.reply_markup?.inline_keyboard.flat() ?? []
  }

  /** The buttons' labels. */
  get buttons(): Array<string> {
    return this.keyboard.map(({ text }) => text)
  }

  /** Each entity as its type and the text it covers. */
  get styled(): Array<[type: string, text: string]> {
    return this.entities.map(({ type, offset, length }) => [type, this.text.slice(offset, offset + length)])
  }

  toString(): string {
    const extras = [this.file && `<${this.file.name}>`, ...this.buttons.map((label) => `[${label}]`)]
    const text = this.text.length > 600 ? `${this.text.slice(0, 600)}…` : this.text
    return [`#${this.id} ${this.wire.from?.first_name}:`, JSON.stringify(text), ...extras, this.reaction]
      .filter(Boolean)
      .join(" ")
  }
}

/** A topic, or with no id the rest of its chat. */
export class Thread {
  readonly id: number | undefined
  name: string
  closed = false
  /** What people and the bot wrote, oldest first, without service messages. */
  readonly messages: Array<Shown> = []
  readonly fromBot: Array<Shown> = []
  /** The last chat action and the last draft, and when each stops showing. */
  action: { readonly name: string; readonly until: number } | undefined
  draft: { readonly id: number; readonly text: string; readonly until: number } | undefined

  constructor(id: number | undefined, name: string) {
    this.id = id
    this.name = name
  }
}

export interface Membership {
  readonly status: "administrator" | "member" | "left" | "kicked"
  readonly can_manage_topics?: boolean
  readonly can_delete_messages?: boolean
  readonly can_pin_messages?: boolean
}

export class Chat {
  wire: WireChat
  /** The creator of a group, or the person in a DM. */
  readonly owner: User
  readonly members = new Map<number, User>()
  readonly byId = new Map<number, Shown>()
  readonly general = new Thread(undefined, "General")
  readonly topics = new Map<number, Thread>()
  /** In a DM, `left` means that the person has not written yet, and `kicked` that they blocked the bot. */
  bot: Membership = { status: "left" }
  /** Privacy mode as it was when the bot joined. */
  privacy = true
  botHasSpoken = false
  /** A privacy setting of the person in a DM. */
  refusesVoice = false
  /** Set to narrow the reactions that the group allows. */
  allowedReactions: ReadonlyArray<string> | undefined
  migratedTo: number | undefined
  /** General has the id 1, so no message gets it. */
  lastMessageId = 1

  constructor(wire: WireChat, owner: User) {
    this.wire = wire
    this.owner = owner
    this.members.set(owner.id, owner)
  }

  get id(): number {
    return this.wire.id
  }

  get isPrivate(): boolean {
    return this.wire.type === "private"
  }

  botMay(right: Exclude<keyof Membership, "status">): boolean {
    return this.isPrivate || (this.bot.status === "administrator" && this.bot[right] === true)
  }

  threadOf(message: Shown): Thread | undefined {
    return message.topicId === undefined ? this.general : this.topics.get(message.topicId)
  }

  remove(message: Shown): void {
    message.deleted = true
    this.byId.delete(message.id)
    const thread = this.threadOf(message)
    for (const list of thread ? [thread.messages, thread.fromBot] : []) {
      const index = list.lastIndexOf(message)
      if (index >= 0) list.splice(index, 1)
    }
  }

  removeTopic(topic: Thread): void {
    for (const message of topic.messages.toReversed()) this.remove(message)
    if (topic.id === undefined) return
    this.byId.delete(topic.id)
    this.topics.delete(topic.id)
  }
}
