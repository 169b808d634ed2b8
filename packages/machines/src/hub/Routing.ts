// Decides which machine gets each tap, reply, reaction and command.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Arrival, ButtonTapped, EventArrived, MessageArrived } from "@c3/core/ports/Channel"
import { say } from "@c3/core/ports/Content"
import type { Message } from "@c3/core/ports/Message"
import type { Route, RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { type Command, Commands } from "@c3/core/runtime/Commands"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { foldName } from "@c3/util/Text"
import { Context, Effect, Layer } from "effect"
import { parseMemberButton } from "./MemberPosts.ts"
import { Members } from "./Members.ts"
import { Outgoing } from "./Outgoing.ts"
import { postRepo } from "./PostRepo.ts"

/** A command's arguments once the machine's name has been taken out of them. */
interface Addressed {
  readonly machine: string
  readonly args: string
}

/** Says which machine a command is about, from what it names. Undefined leaves it to the next rule. */
export type Locator = (
  command: Command,
  args: string,
  route: Route,
  message: Message,
) => Effect.Effect<string | Addressed | undefined, Refusal>

/** These take free text, which may well start with something like `root@devbox`. */
const TEXT_COMMANDS = new Set(
  "sh commit remind schedule persona memory find file cwd message_agent dispatch loop task_setup".split(" "),
)
/** These are about the chat, or about every machine. */
const HUB_COMMANDS = new Set(["help", "machines", "timezone", "tts", "unmask"])
/** These are about the route's queue, which is on the hub while its machine is away. */
const QUEUE_COMMANDS = new Set(["status", "queue", "drain", "clear_queue"])

const MAX_TAPS_KEPT = 1000
const TOO_MUCH = "Too much waits for that machine already. Try again when it is back."

const make = Effect.gen(function* () {
  const { sql, afterCommit } = yield* Store
  const members = yield* Members
  const outgoing = yield* Outgoing
  const outbox = yield* Outbox
  const routes = yield* Routes
  const channels = yield* Channels
  const commands = yield* Commands
  const posts = postRepo(sql)
  const locators: Array<Locator> = []
  /** Taps that a member may answer with a toast. */
  const taps = new Map<string, { readonly machine: string; readonly channel: string }>()
  /** Each machine's progress messages, by id. */
  const progress = new Map<string, Map<number, RouteId>>()

  const postAt = Effect.fnUntraced(function* (channel: string, chat: number, messageId: number) {
    const sent = yield* outbox.findSent(channel, chat, messageId)
    return sent && (yield* posts.findByRow(sent.id))
  })

  const divertTap = Effect.fnUntraced(function* ({
    tapId,
    channel,
    chat,
    messageId,
    sender,
    data,
  }: ButtonTapped) {
    const [id, digest = ""] = parseMemberButton(data) ?? []
    if (id === undefined) return false
    const toast = (text: string) => Effect.as(afterCommit(channels.of({ channel }).toast(tapId, text)), true)
    const post = yield* posts.get(id)
    const own = post && Object.hasOwn(post.buttons, digest) ? post.buttons[digest] : undefined
    if (!post || own === undefined) return yield* toast("This button no longer works.")
    const shownIn = (yield* outbox.sentAs(post.last_row))?.route ?? routes.get(post.route)
    if (shownIn.channel !== channel || shownIn.chat !== chat)
      return yield* toast("This button works only on its own message.")
    const { machine } = post
    const item = { _tag: "Tap", tapId, messageId: post.message_id ?? messageId, sender, data: own } as const
    if (!(yield* outgoing.add(machine, post.route, item))) return yield* toast(TOO_MUCH)
    if (!members.linkTo(machine))
      return yield* toast(`${outgoing.awaySince(machine)}. Your tap waits for it.`)
    taps.set(tapId, { machine, channel })
    for (const old of taps.keys()) if (taps.size > MAX_TAPS_KEPT) taps.delete(old)
    return true
  })

  /** The holder gets a reply with the route's other messages, in order. */
  const divertReply = Effect.fnUntraced(function* ({ place, message, typed }: MessageArrived) {
    const { replyTo } = message
    if (replyTo?.id === undefined || !typed || message.edited || commands.parse(message.text)) return false
    const post = yield* postAt(place.channel, place.chat, replyTo.id)
    if (!post || members.holderOf(post.route) === post.machine) return false
    const reply = { ...message, replyTo: { ...replyTo, id: post.message_id ?? replyTo.id } }
    const key = `${place.chat}:${message.id}:${message.sentAt}`
    return yield* outgoing.add(post.machine, post.route, { _tag: "Message", message: reply, typed, key })
  })

  const divertEvent = Effect.fnUntraced(function* ({
    channel,
    chat,
    messageId,
    sender,
    event,
  }: EventArrived) {
    const post = yield* postAt(channel, chat, messageId)
    const [owner, shown] =
      [...progress].find(
        ([, ids]) => ids.has(messageId) && routes.get(ids.get(messageId) as RouteId).chat === chat,
      ) ?? []
    const route =
      post?.route ?? shown?.get(messageId) ?? (yield* outbox.routeOf({ channel, chat }, messageId))
    const machine = post?.machine ?? owner ?? (route && members.holderOf(route))
    if (route === undefined || !machine) return false
    return yield* outgoing.add(machine, route, {
      _tag: "Event",
      messageId: post?.message_id ?? messageId,
      sender,
      event,
    })
  })

  /** `@devbox` or `api@devbox` as the first word names the machine, and is taken off. */
  const named = ({ name }: Command, args: string): Addressed | undefined => {
    const [head = "", thing = "", given = ""] = /^([^\s@]*)@([^\s@]+)(?=\s|$)/.exec(args) ?? []
    if (HUB_COMMANDS.has(name) || (thing !== "" && TEXT_COMMANDS.has(name))) return undefined
    const machine = foldName(given)
    const isKnown = machine === members.ownName() || members.get(machine) !== undefined
    return isKnown ? { machine, args: (thing + args.slice(head.length)).trim() } : undefined
  }

  const locate = Effect.fnUntraced(function* (
    command: Command,
    args: string,
    route: Route,
    message: Message,
  ) {
    if (HUB_COMMANDS.has(command.name)) return members.ownName()
    for (const locator of locators) {
      const machine = yield* locator(command, args, route, message)
      if (machine !== undefined) return machine
    }
    const holder = members.holderOf(route.id)
    const isHere = holder === undefined || (QUEUE_COMMANDS.has(command.name) && !members.linkTo(holder))
    return isHere ? members.ownName() : holder
  })

  return {
    divert: (arrival: Arrival) =>
      arrival.kind === "tap"
        ? divertTap(arrival)
        : arrival.kind === "event"
          ? divertEvent(arrival)
          : divertReply(arrival),
    forward: Effect.fnUntraced(function* (route: RouteId, message: Message) {
      const parsed = commands.parse(message.text)
      // The hub refuses it, so a machine is never told that it was asked from here.
      if (!parsed || message.sender.role !== "operator") return message.text
      const { command, args } = parsed
      const found = named(command, args) ?? (yield* locate(command, args, routes.get(route), message))
      const [machine, text] =
        typeof found === "string"
          ? [found, message.text]
          : [found.machine, `/${command.name} ${found.args}`.trim()]
      if (machine === members.ownName()) return text
      const { command: _, ...rest } = message
      const item = { _tag: "Message", message: { ...rest, text }, typed: true, key: randomId() } as const
      if (!(yield* outgoing.add(machine, route, item, true))) return yield* refuse(TOO_MUCH)
      if (members.linkTo(machine)) return {}
      return { answer: say(`⏳ ${outgoing.awaySince(machine)}. This runs if it is back within 10 minutes.`) }
    }),
    /** Adds a rule for commands that name something, such as an agent or a task. The first that knows decides. */
    addLocator: (locator: Locator) => Effect.sync(() => void locators.push(locator)),
    toast: (machine: string, tapId: string, text: string): Effect.Effect<void> =>
      Effect.suspend(() => {
        const tap = taps.get(tapId)
        return tap?.machine === machine && taps.delete(tapId)
          ? channels.of(tap).toast(tapId, text)
          : Effect.void
      }),
    trackProgress: (machine: string, shown: Map<number, RouteId>): void => void progress.set(machine, shown),
  }
})

export class Routing extends Context.Tag("c3/machines/Routing")<
  Routing,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Routing, make)
}
