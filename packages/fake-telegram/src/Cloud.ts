import type { BotCommand, ChatMember, Message, User } from "grammy/types"
import { badRequest, forbidden } from "./ApiError.ts"
import type { Call, Params } from "./Call.ts"
import { Changes } from "./Changes.ts"
import { type Chat, type Membership, Shown, Thread } from "./Chat.ts"
import { type Clock, SECOND } from "./Clock.ts"
import { fileFields, Files, type StoredFile } from "./Files.ts"
import { Flood } from "./Flood.ts"
import { Updates } from "./Updates.ts"

export interface Tap {
  readonly id: string
  readonly at: number
  /** Set once the bot has answered, which stops the button's spinner. */
  answer?: { readonly text: string; readonly alert: boolean }
  /** What the person does on reading that answer. */
  readonly onAnswer?: ((text: string) => void) | undefined
}

/** What BotFather sets. */
export interface BotSettings {
  privacyMode: boolean
  privateTopics: boolean
}

export interface Posting {
  readonly replyTo?: Shown | undefined
  readonly file?: StoredFile | undefined
  readonly silent?: boolean | undefined
}

/** Everything Telegram knows. The Bot API's methods and the phone both act on it. */
export class Cloud {
  readonly bot: User & { readonly username: string }
  readonly clock: Clock
  readonly settings: BotSettings = { privacyMode: true, privateTopics: false }
  readonly updates: Updates
  readonly flood: Flood
  readonly files = new Files()
  readonly chats = new Map<number, Chat>()
  readonly taps = new Map<string, Tap>()
  /** Command menus, by scope. */
  readonly menus = new Map<string, ReadonlyArray<BotCommand>>()
  readonly calls: Array<Call> = []
  readonly changes = new Changes<Shown>()
  #serial = 0

  constructor(botId: number, clock: Clock) {
    this.bot = { id: botId, is_bot: true, first_name: "c3", username: "c3_test_bot" }
    this.clock = clock
    this.updates = new Updates(clock)
    this.flood = new Flood(clock)
  }

  get date(): number {
    return Math.floor(this.clock.now() / SECOND)
  }

  nextSerial(): number {
    return ++this.#serial
  }

  /** The chat that a call names, if the bot may use it. */
  chatFor({ chat_id }: Params): Chat {
    if (chat_id === undefined) throw badRequest("chat_id is empty")
    const chat = this.chats.get(Number(chat_id))
    if (!chat) throw badRequest("chat not found")
    if (chat.migratedTo !== undefined)
      throw badRequest("group chat was upgraded to a supergroup chat", {
        migrate_to_chat_id: chat.migratedTo,
      })
    const place = `the ${chat.wire.type} chat`
    if (chat.bot.status === "kicked")
      throw forbidden(chat.isPrivate ? "bot was blocked by the user" : `bot was kicked from ${place}`)
    if (chat.bot.status === "left")
      throw forbidden(
        chat.isPrivate ? "bot can't initiate conversation with a user" : `bot is not a member of ${place}`,
      )
    return chat
  }

  threadFor(chat: Chat, id: number | undefined): Thread {
    // With Topics switched off, the id is dropped with no error.
    const thread =
      id && (chat.isPrivate ? this.settings.privateTopics : chat.wire.is_forum)
        ? chat.topics.get(id)
        : chat.general
    if (!thread) throw badRequest("message thread not found")
    return thread
  }

  botMember(membership: Membership): ChatMember {
    const rights = {
      can_manage_chat: true,
      can_manage_topics: false,
      can_delete_messages: false,
      can_pin_messages: false,
    }
    return (
      membership.status === "administrator"
        ? { ...rights, ...membership, user: this.bot }
        : { status: membership.status, user: this.bot }
    ) as ChatMember
  }

  /** Puts a message in a thread, and tells the bot if Telegram would. */
  post(chat: Chat, thread: Thread, from: User, fields: object, posting: Posting = {}): Shown {
    const wire = this.#compose(chat, thread, from, fields, posting.replyTo)
    const message = new Shown(chat, wire, from.id === this.bot.id)
    Object.assign(message, {
      silent: posting.silent ?? false,
      file: posting.file,
      replyTo: posting.replyTo?.id,
    })
    chat.byId.set(message.id, message)
    thread.messages.push(message)
    if (message.fromBot) {
      thread.fromBot.push(message)
      thread.action = thread.draft = undefined
      chat.botHasSpoken = true
    } else if (this.botReads(message)) this.updates.push("message", wire)
    this.changes.announce(message)
    return message
  }

  /** A service message. The bot gets these in privacy mode too, and even its own. */
  notice(chat: Chat, thread: Thread, from: User, fields: object): Shown {
    const message = new Shown(chat, this.#compose(chat, thread, from, fields), from.id === this.bot.id)
    chat.byId.set(message.id, message)
    if (this.botIsIn(chat)) this.updates.push("message", message.wire)
    this.changes.announce()
    return message
  }

  createTopic(chat: Chat, from: User, name: string, isNameImplicit = false): Thread {
    const topic = new Thread(chat.lastMessageId + 1, name)
    chat.topics.set(chat.lastMessageId + 1, topic)
    this.notice(chat, topic, from, {
      forum_topic_created: { name, icon_color: 7_322_096, ...(isNameImplicit && { is_name_implicit: true }) },
    })
    return topic
  }

  renameTopic(chat: Chat, topic: Thread, from: User, name: string): void {
    topic.name = name
    this.notice(chat, topic, from, { forum_topic_edited: { name } })
  }

  setTopicClosed(chat: Chat, topic: Thread, from: User, closed: boolean): void {
    topic.closed = closed
    this.notice(chat, topic, from, { [closed ? "forum_topic_closed" : "forum_topic_reopened"]: {} })
  }

  botIsIn(chat: Chat): boolean {
    return chat.bot.status === "member" || chat.bot.status === "administrator"
  }

  botReads({ chat, text, wire }: Shown): boolean {
    if (!this.botIsIn(chat)) return false
    if (chat.isPrivate || chat.bot.status === "administrator" || !chat.privacy) return true
    if (wire.reply_to_message?.from?.id === this.bot.id) return true
    const command = /^\/\w+(?:@(\w+))?/.exec(text)
    // A command that names no bot goes to the last bot that spoke in the group.
    return !!command && (command[1] ? command[1].toLowerCase() === this.bot.username : chat.botHasSpoken)
  }

  #compose(chat: Chat, thread: Thread, from: User, fields: object, replyTo?: Shown): Message {
    const near = replyTo && replyTo.chat.threadOf(replyTo) === thread ? replyTo : undefined
    // In a supergroup's topic, a plain message looks like a reply to the topic's creation notice.
    const parent = near ?? (thread.id && !chat.isPrivate ? chat.byId.get(thread.id) : undefined)
    return {
      message_id: ++chat.lastMessageId,
      from,
      chat: chat.wire,
      date: this.date,
      ...(near &&
        chat.wire.type === "supergroup" && { message_thread_id: near.wire.message_thread_id ?? near.id }),
      ...(thread.id && { message_thread_id: thread.id, is_topic_message: true }),
      ...(parent && { reply_to_message: { ...parent.wire, reply_to_message: undefined } }),
      ...(replyTo &&
        !near && {
          external_reply: {
            origin: { type: "user", date: replyTo.wire.date, sender_user: replyTo.wire.from },
            chat: replyTo.chat.wire,
            message_id: replyTo.id,
            ...(replyTo.file && fileFields(replyTo.file)),
          },
        }),
      ...fields,
    } as Message
  }
}
