// Routes and channels in the wire's terms.
import { Channels } from "@c3/core/outbound/Channels"
import { NO_THREAD, type Route } from "@c3/core/ports/Route"
import type { SessionInfo } from "@c3/core/ports/Session"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Attach } from "@c3/core/turns/Attach"
import { Effect } from "effect"
import { field } from "./Peer.ts"

export const DEFAULT_CHANNEL = "telegram"

/** How `attach` and `observe` name a topic. */
export const topicFields = {
  name: field.text,
  target: field.text,
  topic_id: field.integer,
  group: field.text,
  channel: field.text,
}

export const toHolder = ({ host, pid, cwd }: SessionInfo): object => ({ cli: host, pid, cwd })

export const addressOf = Effect.fnUntraced(function* (route: Route) {
  const { channel, chat, thread, name } = route
  const group = yield* (yield* Attach).groupOf(route)
  return { channel, chat_id: chat, topic_id: thread === NO_THREAD ? undefined : thread, name, group }
})

export const topicOf = Effect.fnUntraced(function* (route: Route) {
  const holder = (yield* Sessions).holder(route.id)
  return { ...(yield* addressOf(route)), claimed_by: holder && toHolder(holder.info) }
})

export const allGroups = Effect.gen(function* () {
  return (yield* Effect.forEach((yield* Channels).all(), ({ groups }) => groups)).flat()
})

export const isSetUp = Effect.gen(function* () {
  return (yield* allGroups).length > 0 || (yield* (yield* Channels).operatorRoute()) !== undefined
})

export const isUnknownChannel = (name: string): Effect.Effect<boolean, never, Channels> =>
  Effect.map(Channels, (channels) => name !== "" && !channels.all().some((it) => it.name === name))

const MEGABYTE = 1024 * 1024

const TELEGRAM = {
  MaxMessageRunes: 4096,
  MaxMessageRunesSource: 4096,
  MaxCaptionRunes: 1024,
  MaxSendBytes: 50 * MEGABYTE,
  MediaKinds: ["photo", "file", "video", "audio", "voice", "animation"],
  CompressedPhoto: true,
  OriginalFile: true,
  Albums: false,
  Polls: true,
  Reactions: true,
  ReactionsSingle: true,
  Threads: true,
  ExpandableQuotes: false,
  InlineKeyboards: true,
  RichMessages: false,
  RichTables: false,
  Inbound: {
    MaxDownloadBytes: 20 * MEGABYTE,
    InboundKinds: ["voice", "audio", "video", "video_note", "document", "photo", "sticker"],
    SupportsReplyContext: true,
    DeliversPollResults: true,
    DeliversReactions: true,
    DeliversCallbacks: true,
    DeliversRichMessages: true,
  },
}

/** What a channel can carry. Adapters read a missing flag as false. */
export const manifestOf = (channel: string): object => ({
  Channel: channel,
  RichText: true,
  AutoChunks: true,
  EditMessages: true,
  Typing: true,
  Stream: { StreamViaEdit: false, MinEditInterval: 0 },
  ...(channel === "telegram" && TELEGRAM),
})
