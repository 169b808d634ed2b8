import type { User } from "grammy/types"
import { Chat, type Membership, type Thread } from "./Chat.ts"
import type { Cloud } from "./Cloud.ts"
import { type By, Conversation } from "./Conversation.ts"

export const ADMIN: Membership = {
  status: "administrator",
  can_manage_topics: true,
  can_delete_messages: true,
  can_pin_messages: true,
}

export class Topic extends Conversation {
  override get topicId(): number {
    return this.thread.id ?? 1
  }

  rename(name: string): void {
    this.cloud.renameTopic(this.chat, this.thread, this.chat.owner, name)
  }

  close(): void {
    this.cloud.setTopicClosed(this.chat, this.thread, this.chat.owner, true)
  }

  reopen(): void {
    this.cloud.setTopicClosed(this.chat, this.thread, this.chat.owner, false)
  }

  /** The bot is not told. */
  delete(): void {
    this.chat.removeTopic(this.thread)
    this.cloud.changes.announce()
  }
}

/** A DM or a group. As a conversation it is the part outside any topic: General, in a forum. */
export class Room extends Conversation {
  readonly #views = new WeakMap<Thread, Topic>()

  constructor(cloud: Cloud, chat: Chat) {
    super(cloud, chat, chat.general)
    cloud.chats.set(chat.id, chat)
  }

  /** Those the bot made too. */
  get topics(): Array<Topic> {
    return Array.from(this.chat.topics.values(), (thread) => this.#view(thread))
  }

  /** The newest topic of that name. */
  topic(name: string): Topic {
    const topic = this.topics.findLast((one) => one.name === name)
    if (!topic)
      throw new Error(`${this.name} has no topic ${name}, only: ${this.topics.map((one) => one.name).join()}`)
    return topic
  }

  /** With `implicit`, the app made it for a message that was sent outside any topic. */
  createTopic(
    name: string,
    { from = this.chat.owner, implicit = false }: By & { readonly implicit?: boolean } = {},
  ): Topic {
    if (!(this.chat.isPrivate ? this.cloud.settings.privateTopics : this.chat.wire.is_forum))
      throw new Error(`${this.name} has no topics`)
    return this.#view(this.cloud.createTopic(this.chat, from, name, implicit))
  }

  /** Adds, promotes, demotes or removes the bot. In a DM, `kicked` blocks it. */
  setBot(membership: Membership, { from = this.chat.owner }: By = {}): void {
    const { chat, cloud } = this
    const wasIn = cloud.botIsIn(chat)
    cloud.updates.push("my_chat_member", {
      chat: chat.wire,
      from,
      date: cloud.date,
      old_chat_member: cloud.botMember(chat.bot),
      new_chat_member: cloud.botMember(membership),
    })
    chat.bot = membership
    if (!wasIn && !chat.isPrivate) {
      chat.privacy = cloud.settings.privacyMode
      cloud.notice(chat, chat.general, from, { new_chat_members: [cloud.bot] })
    }
    cloud.changes.announce()
  }

  /** Turns a basic group into a supergroup, which has a new id. Use the room returned from then on. */
  upgrade({ forum = false } = {}): Room {
    const { chat: old, cloud } = this
    if (old.wire.type !== "group") throw new Error(`${this.name} is not a basic group`)
    const chat = newGroup(cloud, old.wire.title, old.owner, "supergroup")
    Object.assign(chat, { bot: old.bot, privacy: old.privacy, members: old.members })
    const room = new Room(cloud, chat)
    old.migratedTo = chat.id
    cloud.notice(old, old.general, old.owner, { migrate_to_chat_id: chat.id })
    cloud.notice(chat, chat.general, old.owner, { migrate_from_chat_id: old.id })
    if (forum) room.enableTopics()
    return room
  }

  /** The bot is not told. */
  enableTopics(): void {
    if (this.chat.wire.type !== "supergroup") throw new Error(`Upgrade ${this.name} to a supergroup first`)
    this.chat.wire = { ...this.chat.wire, is_forum: true }
  }

  /** The bot is not told. The topics come back with `enableTopics`. */
  disableTopics(): void {
    const { is_forum: _, ...wire } = this.chat.wire
    this.chat.wire = wire
  }

  #view(thread: Thread): Topic {
    const topic = this.#views.get(thread) ?? new Topic(this.cloud, this.chat, thread)
    this.#views.set(thread, topic)
    return topic
  }
}

export const newGroup = (cloud: Cloud, title: string, owner: User, type: "group" | "supergroup"): Chat =>
  new Chat(
    { id: (type === "group" ? -4_900_000_000 : -1_009_000_000_000) - cloud.nextSerial(), type, title },
    owner,
  )
