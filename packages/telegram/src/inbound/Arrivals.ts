// Turns updates into core's arrivals. Whatever comes from a stranger is dropped here, with no answer.
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Arrival, MessageArrived } from "@c3/core/ports/Channel"
import { say } from "@c3/core/ports/Content"
import type { Sender } from "@c3/core/ports/Message"
import { Routes } from "@c3/core/routes/Routes"
import { Array as Arrays, Clock, Effect, Option } from "effect"
import { Bot } from "../Bot.ts"
import { Chats } from "../Chats.ts"
import { Indicators } from "../outbound/Indicators.ts"
import { PollRepo, resultOf } from "../outbound/PollRepo.ts"
import { ANONYMOUS, Pairing } from "../pairing/Pairing.ts"
import { CHANNEL } from "../Settings.ts"
import { makeChatChanges } from "./ChatChanges.ts"
import {
  attachmentsOf,
  contextOf,
  isOwn,
  isServiceNotice,
  isTyped,
  nameOf,
  textOf,
  threadOf,
} from "./MessageText.ts"
import {
  decodeUpdate,
  type Message,
  type Poll,
  type Reaction,
  type Tap,
  type Update,
  type User,
} from "./Updates.ts"

/** Apps split a long paste into messages of about 4,096 characters, and mark none of them. */
const SPLIT_PASTE_LENGTH = 3500
const BURST_GAP_MS = 1000
const EXPLAIN_AGAIN_MS = 3_600_000
const VOTERS: Sender = { id: 0, name: "poll", role: "voters" }
const OPERATORS_ONLY = "Only a paired operator can answer this."

/** Takes our name off `/command@bot`. Undefined if the command is another bot's. */
const addressedText = (text: string, botName: string): string | undefined => {
  const [head, command, target] = /^(\s*\/[\w‐‑–—-]+)@(\w+)(?=\s|$)/.exec(text) ?? []
  if (target?.toLowerCase() === botName.toLowerCase()) return command + text.slice(head?.length)
  return target && /bot$/i.test(target) ? undefined : text
}

const emojiOf = (reactions: Reaction["new_reaction"]): Array<string> =>
  reactions.map(({ type, emoji }) => emoji ?? `(${type.replace("_", " ")})`)

export const makeArrivals = Effect.gen(function* () {
  const { settings } = yield* Bot
  const chats = yield* Chats
  const outbox = yield* Outbox
  const pairing = yield* Pairing
  const routes = yield* Routes
  const indicators = yield* Indicators
  const changes = yield* makeChatChanges
  const polls = yield* PollRepo
  const explainedAt = new Map<number, number>()

  const senderOf = (user: User | undefined, chat: number): Sender | undefined => {
    if (!user || user.is_bot || !chats.isPaired(chat)) return undefined
    const role = settings().operators.includes(user.id) ? "operator" : chats.group(chat)?.open && "member"
    return role ? { id: user.id, name: nameOf(user), role } : undefined
  }

  /** An anonymous admin is most likely the operator, who would otherwise never learn why nothing happens. */
  const explainAnonymous = Effect.fnUntraced(function* (message: Message, now: number) {
    const chat = message.chat.id
    if (message.sender_chat?.id !== chat || !chats.group(chat)) return
    if (now - (explainedAt.get(chat) ?? -Infinity) < EXPLAIN_AGAIN_MS) return
    explainedAt.set(chat, now)
    const route = yield* routes.ensure(chats.place(chat, threadOf(message)))
    yield* outbox.post(route.id, say(ANONYMOUS), { priority: "notice", replyTo: message.message_id })
  })

  const toArrival = (
    message: Message,
    edited: boolean,
    botName: string,
    now: number,
  ): Arrival | undefined => {
    const sender = senderOf(message.from, message.chat.id)
    // A live location moves by edits, and each would interrupt the turn.
    if (!sender || (edited && message.location)) return undefined
    const attachments = attachmentsOf(message)
    const typed = isTyped(message)
    const text = isOwn(message) ? addressedText(textOf(message), botName) : textOf(message)
    if (text === undefined) return undefined

    const inBurst =
      "forward_origin" in message || "media_group_id" in message || text.length >= SPLIT_PASTE_LENGTH
    const expectMoreMs = Math.max(settings().debounceMs, inBurst && !edited ? BURST_GAP_MS : 0)
    const seconds = (edited ? message.edit_date : undefined) ?? message.date
    return {
      kind: "message",
      place: { ...chats.place(message.chat.id, threadOf(message)), chat: message.chat.id },
      message: {
        id: message.message_id,
        sender,
        text,
        sentAt: seconds ? seconds * 1000 : now,
        ...(edited && { edited, firstSentAt: (message.date ?? 0) * 1000 }),
        ...(attachments.length > 0 && { attachments }),
        ...(message.media_group_id && { album: message.media_group_id }),
        ...contextOf(message),
      },
      typed,
      ...(expectMoreMs > 0 && { expectMoreMs }),
    } satisfies MessageArrived
  }

  const admitMessage = (message: Message, edited: boolean, botName: string, now: number) => {
    const following = edited ? Effect.void : changes.followMessage(message)
    if (isServiceNotice(message)) return Effect.as(following, undefined)
    // This runs for each message of a backlog, and most need no step of their own.
    if (following === Effect.void && !pairing.isInUse() && !("sender_chat" in message))
      return Effect.succeed(toArrival(message, edited, botName, now))
    return Effect.gen(function* () {
      yield* following
      if (yield* pairing.offer(message)) return undefined
      if ("sender_chat" in message) return yield* Effect.as(explainAnonymous(message, now), undefined)
      return toArrival(message, edited, botName, now)
    })
  }

  const admitTap = Effect.fnUntraced(function* ({ id, from, data, message }: Tap) {
    if (!message || data === undefined || !chats.isPaired(message.chat.id)) return undefined
    const sender = senderOf(from, message.chat.id)
    if (!sender) return yield* Effect.as(indicators.toast(id, OPERATORS_ONLY), undefined)
    const on = { channel: CHANNEL, chat: chats.current(message.chat.id), messageId: message.message_id }
    const thread = message.date ? chats.place(on.chat, threadOf(message)).thread : undefined
    return { kind: "tap", tapId: id, ...on, thread, sender, data } satisfies Arrival
  })

  const admitReaction = (reaction: Reaction): Arrival | undefined => {
    const { chat, message_id, user, old_reaction, new_reaction } = reaction
    const sender = senderOf(user, chat.id)
    const [before, after] = [emojiOf(old_reaction), emojiOf(new_reaction)]
    const [added, removed] = [Arrays.difference(after, before), Arrays.difference(before, after)]
    if (!sender || added.length + removed.length === 0) return undefined
    const event = { kind: "reaction", added, removed } as const
    return { kind: "event", channel: CHANNEL, chat: chat.id, messageId: message_id, sender, event }
  }

  const admitPoll = Effect.fnUntraced(function* (poll: Poll): Effect.fn.Return<Arrival | undefined> {
    const post = yield* polls.update(poll)
    // Whoever stops a poll reads its result then, and needs no turn about it.
    if (!post || (post.stopping && poll.is_closed) || !chats.isPaired(post.chat)) return undefined
    const event = resultOf(poll)
    return { kind: "event", channel: CHANNEL, chat: post.chat, messageId: post.id, sender: VOTERS, event }
  })

  const admit = (update: Update, botName: string, now: number): Effect.Effect<Arrival | undefined> => {
    if (update.message) return admitMessage(update.message, false, botName, now)
    if (update.edited_message) return admitMessage(update.edited_message, true, botName, now)
    if (update.callback_query) return admitTap(update.callback_query)
    if (update.message_reaction) return Effect.succeed(admitReaction(update.message_reaction))
    if (update.poll) return admitPoll(update.poll)
    const { my_chat_member: member } = update
    return Effect.as(member ? changes.followMembership(member) : Effect.void, undefined)
  }

  /** A supergroup numbers its messages afresh, so one from before the upgrade gets a negative id. */
  const followUpgrade = (arrival: Arrival): Arrival => {
    if (arrival.kind !== "message" || chats.current(arrival.place.chat) === arrival.place.chat) return arrival
    const { place, message } = arrival
    return { ...arrival, place: chats.place(place.chat), message: { ...message, id: -message.id } }
  }

  return Effect.fnUntraced(function* (batch: ReadonlyArray<{ update_id: number }>, botName: string) {
    const arrivals: Array<Arrival> = []
    const now = yield* Clock.currentTimeMillis
    for (const raw of batch) {
      const update = decodeUpdate(raw)
      if (Option.isNone(update))
        yield* Effect.logWarning(`Skipped Telegram update ${raw.update_id}: its shape is unknown`)
      const arrival = yield* admit(Option.isSome(update) ? update.value : {}, botName, now)
      if (arrival) arrivals.push(arrival)
    }
    return arrivals.map(followUpgrade)
  })
})
