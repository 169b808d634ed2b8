import type { BotCommand, User } from "grammy/types"
import { once } from "node:events"
import { createServer, type Server } from "node:http"
import type { AddressInfo } from "node:net"
import type { Call } from "./Call.ts"
import type { Truthy, WaitOptions } from "./Changes.ts"
import { Chat, type Membership, type Shown } from "./Chat.ts"
import { type Clock, makeClock } from "./Clock.ts"
import { type BotSettings, Cloud } from "./Cloud.ts"
import { recentRefusals } from "./Conversation.ts"
import { type ActiveFault, type Fault, Faults, type Scope } from "./Faults.ts"
import { ADMIN, newGroup, Room } from "./Places.ts"
import { requestHandler, unauthorized } from "./Server.ts"
import type { Updates } from "./Updates.ts"

export interface StandInOptions extends Partial<BotSettings> {
  readonly token?: string
  readonly clock?: Clock
  /** Off unless asked for. With `shared`, edits count against a chat's limit on sends. */
  readonly floodControl?: boolean | "shared"
}

export interface Hold {
  /** The first call to arrive at the hold. */
  readonly reached: () => Promise<Call>
  /** Lets held calls go on, and holds no more. */
  readonly release: () => void
}

/** A local Bot API for one bot, and the phones of the people who talk to it. */
export class StandIn {
  token: string
  readonly bot: User & { readonly username: string }
  readonly clock: Clock
  readonly settings: BotSettings
  /** The queue itself: `pending`, `polling`, `allowed`, `setWebhook`, and `push` for an update of any kind. */
  readonly updates: Updates
  /** Every request so far, oldest first. */
  readonly calls: ReadonlyArray<Call>
  readonly #cloud: Cloud
  readonly #faults = new Faults()
  readonly #dms = new Map<number, Room>()
  readonly #server: Server
  #port = 0

  private constructor(options: StandInOptions) {
    const {
      token = "700100:stand-in-token-0123456789abcdefghijk",
      clock,
      floodControl,
      ...settings
    } = options
    const cloud = (this.#cloud = new Cloud(Number.parseInt(token), clock ?? makeClock()))
    this.token = token
    this.bot = cloud.bot
    this.clock = cloud.clock
    this.settings = Object.assign(cloud.settings, settings)
    this.updates = cloud.updates
    this.calls = cloud.calls
    this.floodControl = floodControl ?? false
    // A server that closes idle connections would now and then lose a call that no test meant to lose.
    this.#server = createServer(
      { keepAliveTimeout: 0 },
      requestHandler(cloud, this.#faults, (given) => given === this.token),
    )
  }

  static async start(options: StandInOptions = {}): Promise<StandIn> {
    const standIn = new StandIn(options)
    await standIn.listen()
    return standIn
  }

  /** For `api_base_url`, or grammY's `apiRoot`. */
  get url(): string {
    return `http://127.0.0.1:${this.#port}`
  }

  set floodControl(enabled: boolean | "shared") {
    this.#cloud.flood.enabled = enabled
  }

  /** Drops every connection and refuses new ones. Chats live on, so this is also an outage that `listen` ends. */
  async close(): Promise<void> {
    const closed = new Promise((done) => this.#server.close(done))
    this.#server.closeAllConnections()
    await closed
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(this.#port, "127.0.0.1"), "listening")
    this.#port = (this.#server.address() as AddressInfo).port
  }

  user(first_name: string, fields: Partial<User> = {}): User {
    const user = { id: 5_550_000_000 + this.#cloud.nextSerial(), is_bot: false, first_name, ...fields }
    this.dm(user)
    return user
  }

  /** The bot can write here once the person has, or from the start with `started`. */
  dm(user: User, { started = false } = {}): Room {
    const { id, first_name, username } = user
    const wire = { id, type: "private" as const, first_name, ...(username && { username }) }
    const room = this.#dms.get(id) ?? new Room(this.#cloud, new Chat(wire, user))
    this.#dms.set(id, room)
    if (started) room.chat.bot = { status: "member" }
    return room
  }

  /** A basic group. The bot is in it already, with no update; pass `{ status: "left" }` to add it later. */
  group(title: string, owner: User, bot: Membership = ADMIN): Room {
    return this.#room(newGroup(this.#cloud, title, owner, "group"), bot)
  }

  supergroup(title: string, owner: User, bot: Membership = ADMIN): Room {
    return this.#room(newGroup(this.#cloud, title, owner, "supergroup"), bot)
  }

  forum(title: string, owner: User, bot: Membership = ADMIN): Room {
    const room = this.supergroup(title, owner, bot)
    room.enableTopics()
    return room
  }

  /** The menu for a scope such as `default`, `all_group_chats` or `chat -100123`. */
  commands(scope = "default"): ReadonlyArray<BotCommand> {
    return this.#cloud.menus.get(scope) ?? []
  }

  callsTo(method: string): Array<Call> {
    return this.calls.filter((call) => call.method === method)
  }

  /** Breaks a method (or `download`, or `*` for all) until cleared, or for `times` calls. */
  fail(method: string, fault: Fault, scope: Scope = {}): ActiveFault {
    return this.#restartingPoll(method, this.#faults.add(method, fault, scope))
  }

  /** Holds calls until released: `before` they take effect, or `after`, so that only the answer waits. */
  hold(method: string, stage: "before" | "after", scope: Scope = {}): Hold {
    let open = (): void => {}
    const released = new Promise<void>((resolve) => (open = resolve))
    let first: Call | undefined
    const pass = (call: Call): Promise<void> => {
      first ??= call
      this.#cloud.changes.announce()
      return released
    }
    const { clear } = this.#restartingPoll(method, this.#faults.add(method, { stage, pass }, scope))
    return {
      reached: () => this.until(() => first, { what: `a call to ${method}` }),
      release: () => {
        clear()
        open()
      },
    }
  }

  /** As BotFather's /revoke: the old token gets 401 from now on. Returns the new one. */
  revokeToken(): string {
    this.token = `${this.bot.id}:renewed-token-${this.#cloud.nextSerial()}-0123456789abcdefghijk`
    this.updates.failPoll(unauthorized())
    return this.token
  }

  /** Once the bot has confirmed what is queued, numbers updates from `nextId`, as after an idle week. */
  async restartUpdateIds(nextId: number): Promise<void> {
    await this.confirmed()
    this.updates.nextId = nextId
  }

  /** Settles when the bot has confirmed every update. */
  async confirmed(options?: WaitOptions): Promise<void> {
    await this.until(() => this.updates.pending === 0, { what: "the bot to confirm its updates", ...options })
  }

  /** Runs `check` now and after each change, until it gives something truthy. A timeout prints the chats. */
  until<A>(check: () => A, options?: WaitOptions): Promise<Truthy<A>> {
    return this.#cloud.changes.until(check, () => this.toString(), options)
  }

  /** Calls back after every change, with the message if one changed. Returns a function that stops it. */
  onChange(listener: (message: Shown | undefined) => void): () => void {
    return this.#cloud.changes.subscribe(listener)
  }

  toString(): string {
    const threads = [...this.#cloud.chats.values()].flatMap((chat) =>
      [chat.general, ...chat.topics.values()].flatMap(({ name, messages }) =>
        messages.length > 0
          ? [`--- ${chat.wire.title ?? chat.owner.first_name}: ${name} ---`, ...messages.slice(-15)]
          : [],
      ),
    )
    return [...threads, recentRefusals(this.#cloud)].join("\n")
  }

  #room(chat: Chat, bot: Membership): Room {
    return new Room(this.#cloud, Object.assign(chat, { bot, privacy: this.settings.privacyMode }))
  }

  /** A fault meets only new calls, so the poll that is waiting must end first. */
  #restartingPoll(method: string, fault: ActiveFault): ActiveFault {
    if (method === "*" || method === "getUpdates") this.updates.wake()
    return fault
  }
}
