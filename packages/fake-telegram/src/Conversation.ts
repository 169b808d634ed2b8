import type { Message, MessageEntity, User } from "grammy/types"
import type { Truthy, WaitOptions } from "./Changes.ts"
import type { Chat, Shown, Thread } from "./Chat.ts"
import type { Cloud, Tap } from "./Cloud.ts"
import { replacing } from "./Editing.ts"
import { fileFields, type FileKind } from "./Files.ts"

export interface By {
  /** Defaults to the group's creator, or the person in a DM. */
  readonly from?: User
}

export interface Saying extends By {
  readonly replyTo?: Shown
  /** The passage of `replyTo` that the person selected. */
  readonly quote?: string
  readonly entities?: ReadonlyArray<MessageEntity>
  /** As an anonymous admin. */
  readonly anonymous?: boolean
}

export interface Attachment {
  readonly kind?: FileKind
  readonly name: string
  readonly content: string | Uint8Array
  readonly mimeType?: string
  /** A size to claim in place of the real one. */
  readonly size?: number
  readonly caption?: string
  /** Messages with the same value form an album. */
  readonly album?: string
}

/** A string matches as a part of the text. */
export type Match = string | RegExp | ((message: Shown) => unknown)

const ANONYMOUS: User = {
  id: 1_087_968_824,
  is_bot: true,
  first_name: "Group",
  username: "GroupAnonymousBot",
}

/** How long a person takes to read a card. */
const READING_MS = 800

const fits = (pattern: string | RegExp, text: string): boolean =>
  typeof pattern === "string" ? text.includes(pattern) : text.search(pattern) >= 0

const matches = (match: Match, message: Shown): boolean =>
  typeof match === "function" ? Boolean(match(message)) : fits(match, message.text)

const typed = (text: string, given: ReadonlyArray<MessageEntity> = []): object => {
  const commands = Array.from(text.matchAll(/(?<!\S)\/\w{1,64}(?:@\w+)?(?![\w/])/g), (found) => ({
    type: "bot_command",
    offset: found.index,
    length: found[0].length,
  }))
  const entities = [...commands, ...given]
  return entities.length > 0 ? { text, entities } : { text }
}

/** One topic, DM or group as a phone sees it: what it shows, and what a person can do in it. */
export class Conversation {
  protected readonly cloud: Cloud
  readonly chat: Chat
  readonly thread: Thread
  /** Each poll's votes, by user id. */
  readonly #ballots = new Map<Shown, Map<number, ReadonlyArray<number>>>()

  constructor(cloud: Cloud, chat: Chat, thread: Thread) {
    this.cloud = cloud
    this.chat = chat
    this.thread = thread
  }

  get chatId(): number {
    return this.chat.id
  }

  get topicId(): number | undefined {
    return this.thread.id
  }

  get name(): string {
    return this.thread.id ? this.thread.name : (this.chat.wire.title ?? this.chat.owner.first_name)
  }

  /** Oldest first, without service messages. */
  get messages(): ReadonlyArray<Shown> {
    return this.thread.messages
  }

  get botMessages(): ReadonlyArray<Shown> {
    return this.thread.fromBot
  }

  get botTexts(): Array<string> {
    return this.botMessages.map(({ text }) => text)
  }

  get typing(): boolean {
    return (this.thread.action?.until ?? 0) > this.cloud.clock.now()
  }

  /** While there is one, Android disables the send button. */
  get draft(): string | undefined {
    const { draft } = this.thread
    return draft && draft.until > this.cloud.clock.now() ? draft.text : undefined
  }

  /** The commands that the person's app offers here. The narrowest scope that has any wins. */
  get menu(): Array<string> {
    const { id, isPrivate } = this.chat
    const scopes = isPrivate
      ? [`chat ${id}`, "all_private_chats"]
      : [`chat_administrators ${id}`, `chat ${id}`, "all_chat_administrators", "all_group_chats"]
    const menus = [...scopes, "default"].map((scope) => this.cloud.menus.get(scope) ?? [])
    return menus.find((menu) => menu.length > 0)?.map(({ command }) => command) ?? []
  }

  toString(): string {
    return [`--- ${this.name} ---`, ...this.messages.slice(-30)].join("\n")
  }

  /** Runs `check` now and after each change, until it gives something truthy. */
  until<A>(check: () => A, options?: WaitOptions): Promise<Truthy<A>> {
    return this.cloud.changes.until(check, () => this.#scene(), options)
  }

  /** The bot's newest message that matches, now or once it is sent or edited. `after` skips older ones. */
  waitFor(match: Match = "", options: WaitOptions & { readonly after?: Shown } = {}): Promise<Shown> {
    const wanted = (message: Shown): boolean =>
      message.id > (options.after?.id ?? 0) && matches(match, message)
    let found = this.botMessages.findLast(wanted)
    const check = (changed: Shown | undefined): Shown | undefined =>
      (found ??=
        changed?.fromBot && changed.chat.threadOf(changed) === this.thread && wanted(changed)
          ? changed
          : undefined)
    return this.cloud.changes.until(check, () => this.#scene(), { what: String(match), ...options })
  }

  /** The bot's newest message with a button whose label matches. */
  waitForButton(label: string | RegExp, options?: WaitOptions & { readonly after?: Shown }): Promise<Shown> {
    const what = `a button ${String(label)}`
    return this.waitFor(({ buttons }) => buttons.some((text) => fits(label, text)), { what, ...options })
  }

  say(text: string, saying: Saying = {}): Shown {
    return this.sendRaw(typed(text, saying.entities), saying)
  }

  /** Says something, and gives the bot's next message that matches. */
  ask(text: string, match?: Match, saying?: Saying): Promise<Shown> {
    return this.waitFor(match, { after: this.say(text, saying) })
  }

  /** Sends a command, and returns the bot's reply to that very message. */
  command(text: string): Promise<Shown> {
    const { id } = this.say(text)
    return this.waitFor(({ replyTo }) => replyTo === id, { what: `the answer to ${text}` })
  }

  reply(replyTo: Shown, text: string, saying: Saying = {}): Shown {
    return this.say(text, { ...saying, replyTo })
  }

  /** `origin` is the author, or only a name if they hide their account. */
  forward(text: string, origin: User | string, by: By = {}): Shown {
    const author =
      typeof origin === "string"
        ? { type: "hidden_user", sender_user_name: origin }
        : { type: "user", sender_user: origin }
    return this.sendRaw({ ...typed(text), forward_origin: { ...author, date: this.cloud.date - 60 } }, by)
  }

  sendFile({ kind = "document", content, caption, album, ...rest }: Attachment, saying: Saying = {}): Shown {
    const file = this.cloud.files.add(kind, { ...rest, bytes: Buffer.from(content) })
    const fields = {
      ...fileFields(file),
      ...(caption && { caption }),
      ...(album && { media_group_id: album }),
    }
    return Object.assign(this.sendRaw(fields, saying), { file })
  }

  /** A message of any shape. The fields given win over the usual ones. */
  sendRaw(fields: object, { from = this.chat.owner, replyTo, quote, anonymous }: Saying = {}): Shown {
    const { chat, thread } = this
    if (thread.id && !chat.topics.has(thread.id)) throw new Error(`The topic ${this.name} was deleted`)
    if (chat.isPrivate && chat.bot.status === "left") chat.bot = { status: "member" }
    if (!chat.members.has(from.id)) chat.members.set(from.id, from)
    const all = {
      ...(quote && { quote: { text: quote, position: replyTo?.text.indexOf(quote) ?? 0, is_manual: true } }),
      ...(anonymous && { sender_chat: chat.wire }),
      ...fields,
    }
    return this.cloud.post(chat, thread, anonymous ? ANONYMOUS : from, all, { replyTo })
  }

  /** Also fires when the text is the same, as Telegram sometimes does. */
  edit(message: Shown, text: string): void {
    const content = message.file ? { caption: text } : typed(text)
    message.wire = replacing(message.wire, ["entities"], { ...content, edit_date: this.cloud.date })
    message.edits++
    if (this.cloud.botReads(message)) this.cloud.updates.push("edited_message", message.wire)
    this.cloud.changes.announce(message)
  }

  /** The bot is not told. */
  deleteMessage(message: Shown): void {
    this.chat.remove(message)
    this.cloud.changes.announce()
  }

  /** With no emoji, takes the reaction back. With `asEdit`, Telegram also reports an edit that changes nothing. */
  react(
    message: Shown,
    emoji: string | undefined,
    { from = this.chat.owner, asEdit }: By & { readonly asEdit?: boolean } = {},
  ): void {
    if (asEdit) this.cloud.updates.push("edited_message", { ...message.wire, edit_date: this.cloud.date })
    const reactions = (message.reactions ??= new Map())
    const list = (one: string | undefined): Array<object> => (one ? [{ type: "emoji", emoji: one }] : [])
    if (this.chat.isPrivate || this.chat.bot.status === "administrator")
      this.cloud.updates.push("message_reaction", {
        chat: this.chat.wire,
        message_id: message.id,
        user: from,
        date: this.cloud.date,
        old_reaction: list(reactions.get(from.id)),
        new_reaction: list(emoji),
      })
    if (emoji) reactions.set(from.id, emoji)
    else reactions.delete(from.id)
    this.cloud.changes.announce(message)
  }

  /**
   * Taps a button of `on`, or of the newest message that has it. An exact label wins over a partial one.
   * To tap a button that the bot has since removed, as a slow phone can, pass a saved `message.wire` as `on`.
   * A test is quicker than a person, so when the bot answers that the tap came too soon, it reads and taps again.
   */
  tap(
    label: string | RegExp,
    options: By & {
      readonly on?: Shown | Message
      /** The same tap reaches the bot twice. */
      readonly twice?: boolean
      /** The update holds only a stub of the message, with no thread id. */
      readonly stub?: boolean
      /** Runs in place of tapping again. */
      readonly whenTooSoon?: () => void
    } = {},
  ): Tap {
    const on =
      options.on ?? this.botMessages.findLast(({ buttons }) => buttons.some((text) => fits(label, text)))
    const wire = on && "wire" in on ? on.wire : on
    const keyboard = wire?.reply_markup?.inline_keyboard.flat() ?? []
    const button =
      keyboard.find(({ text }) => text === label) ?? keyboard.find(({ text }) => fits(label, text))
    if (!wire || !button || !("callback_data" in button))
      throw new Error(`There is no button ${String(label)} to tap\n${this.toString()}`)
    const { clock } = this.cloud
    const onAnswer = (text: string): void => {
      if (!text.includes("too soon")) return
      if (options.whenTooSoon) return options.whenTooSoon()
      clock.after(READING_MS, () => this.tap(label, { ...options, on: wire }))
    }
    const tap: Tap = { id: String(this.cloud.nextSerial()), at: clock.now(), onAnswer }
    this.cloud.taps.set(tap.id, tap)
    const query = {
      id: tap.id,
      from: options.from ?? this.chat.owner,
      message: options.stub ? { chat: wire.chat, message_id: wire.message_id, date: 0 } : wire,
      chat_instance: String(this.chatId),
      data: button.callback_data,
    }
    this.cloud.updates.push("callback_query", query)
    if (options.twice) this.cloud.updates.push("callback_query", query)
    return tap
  }

  /** Votes for the options with these texts. None retracts the vote. */
  vote(message: Shown, choices: ReadonlyArray<string>, { from = this.chat.owner }: By = {}): void {
    const { poll } = message.wire
    const option_ids = choices.map((choice) => poll?.options.findIndex(({ text }) => text === choice) ?? -1)
    if (!poll || poll.is_closed || option_ids.includes(-1))
      throw new Error(`Cannot vote for ${choices.join(", ")} on ${message.toString()}`)
    const ballots = this.#ballots.get(message) ?? new Map<number, ReadonlyArray<number>>()
    this.#ballots.set(message, ballots.set(from.id, option_ids))
    const cast = [...ballots.values()].filter((ids) => ids.length > 0)
    const options = poll.options.map((option, index) => ({
      ...option,
      voter_count: cast.filter((ids) => ids.includes(index)).length,
    }))
    message.wire = { ...message.wire, poll: { ...poll, options, total_voter_count: cast.length } }
    if (!poll.is_anonymous)
      this.cloud.updates.push("poll_answer", { poll_id: poll.id, user: from, option_ids })
    this.cloud.updates.push("poll", message.wire.poll)
    this.cloud.changes.announce(message)
  }

  #scene(): string {
    return `${this.toString()}\n${recentRefusals(this.cloud)}`
  }
}

/** Often the reason why an awaited message never came. */
export const recentRefusals = (cloud: Cloud): string =>
  cloud.calls
    .slice(-50)
    .flatMap(({ method, error }) => (error ? [`refused ${method}: ${error}`] : []))
    .slice(-5)
    .join("\n")
