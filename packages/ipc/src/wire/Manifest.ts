// The capability manifest that adapters get for a channel.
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
