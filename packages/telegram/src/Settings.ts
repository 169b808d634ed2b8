// The config keys of the Telegram channel.
import { deriveSection, group, key, optionalKey, requiredKey, section } from "@c3/core/runtime/ConfigKeys"
import { isPrivateInTransit } from "@c3/util/Urls"
import { Either, Predicate, Redacted, Schema } from "effect"

export const CHANNEL = "telegram"
export const HOSTED_API = "https://api.telegram.org"
export const API_URL_RULE = "an https:// address; http:// is allowed only for localhost, 127.0.0.1 and [::1]"

/** The address without its trailing slash, if the token may be sent there. */
export const parseApiUrl = (text: string): string | undefined => {
  const url = URL.canParse(text) ? new URL(text) : undefined
  return url && isPrivateInTransit(url) ? url.origin + url.pathname.replace(/\/+$/, "") : undefined
}

const parseId = (value: unknown): number => {
  const text = typeof value === "string" || typeof value === "number" ? String(value).trim() : ""
  return /^[-−–—]?\d+$/.test(text) ? Number(text.replace(/^\D/, "-")) : NaN
}

/** Its error never quotes the value, which may be a secret. */
const checked = <A, I>(schema: Schema.Schema<A, I>, isValid: (value: A) => boolean, expected: string) =>
  schema.pipe(Schema.filter((value) => isValid(value) || `expected ${expected}`))

const Id = checked(
  Schema.transform(Schema.Unknown, Schema.Number, { decode: parseId, encode: (id) => id }),
  Number.isSafeInteger,
  "a Telegram id, which is a whole number such as 5550001 or -1009000000001",
)
const Token = checked(
  Schema.Trim,
  (text) => /^(\d+:[\w-]+)?$/.test(text),
  "a token from @BotFather: digits, a colon, then letters and digits",
)
const ApiUrl = checked(Schema.String, (text) => !text || !!parseApiUrl(text), API_URL_RULE)
const Debounce = checked(
  Schema.Number,
  (ms) => ms >= 0 && ms <= 60_000,
  "a number of milliseconds from 0 to 60000",
)
const { Boolean: Flag, String: Text } = Schema

const byName = <Fields extends Schema.Struct.Fields>(fields: Fields) =>
  Schema.Record({ key: Text, value: Schema.Struct(fields) })

const Groups = byName({
  chat_id: requiredKey(Id, "The group's id. c3 rewrites it when the group becomes a supergroup."),
  title: optionalKey(Text, "A note for the reader."),
  open: key(
    Flag,
    false,
    "Lets every member message agents and answer their questions, but not approve or command.",
  ),
})
const Topics = Schema.Array(
  Schema.Struct({ chat_id: Id, topic_id: Id, name: Text, group: Schema.optional(Text) }),
)
const Mappings = byName({ channel: optionalKey(Text, "It must be a name in `channels`.") })

const telegram = group({
  enabled: key(Flag, true, "`false` stops polling and sending. Output stays queued."),
  bot_token: optionalKey(Token, "The token from @BotFather. Without it the channel idles."),
  dm_chat_id: optionalKey(Id, "The operator whose chat is named `dm` and gets warnings.", "the first one"),
  master_user_id: optionalKey(Id, "The same as `dm_chat_id`. Either must be in `allowlist.users` to count."),
  groups: key(Groups, {}, "The groups, by the name that c3 uses for each and for its General topic."),
  default_group: optionalKey(Text, "The name in `groups` where new topics go.", "the first paired group"),
  topics: key(Topics, [], "Topics to know before c3 sees them, each `{chat_id, topic_id, name, group}`."),
  debounce_ms: key(
    Debounce,
    0,
    "Waits this long, up to 60000, for more messages. Forwards, albums and long texts wait at least 1 s.",
  ),
  rate_limits: key(Flag, true, "`false` turns off pacing, as for your own server. A 429 is still obeyed."),
  api_base_url: optionalKey(ApiUrl, "The Bot API, which sees the token. HTTPS or loopback.", HOSTED_API),
  api_base_urls: key(Schema.Array(ApiUrl), [], "Addresses to try next, after five failures in a row."),
})

const File = Schema.Struct({
  allowlist: group({
    users: key(
      Schema.Array(Id),
      [],
      "The operators' Telegram ids. They drive agents and approve tool calls.",
    ),
    groups: key(Schema.Array(Id), [], "The paired groups' ids. c3 neither reads nor writes any other group."),
  }),
  channels: group({ telegram }),
  mappings: key(Mappings, {}, "The Go C3's topic for each folder, which the import reads."),
})

const unknownName = ({ channels, mappings }: typeof File.Type, allChannels: unknown): string | undefined => {
  const { groups, default_group, topics } = channels.telegram
  const isUnknown = (name: string | undefined): boolean => !!name && !Object.hasOwn(groups, name)
  const names = Object.keys(groups).map((name) => `"${name}"`)
  const problem = `is not a name in channels.telegram.groups, which has ${names.join(", ") || "none"}`
  if (isUnknown(default_group)) return `channels.telegram.default_group: "${default_group}" ${problem}`
  const topic = topics.find((it) => isUnknown(it.group))
  if (topic) return `channels.telegram.topics: "${topic.name}" is in group "${topic.group}", which ${problem}`
  const stray = Object.entries(mappings).find(
    ([, { channel }]) => channel && !Predicate.hasProperty(allChannels, channel),
  )
  return stray && `mappings: ${stray[0]} names the channel "${stray[1].channel}", which is not in channels`
}

const toSettings = ({ channels: { telegram: keys }, allowlist }: typeof File.Type) => {
  const named = Object.entries(keys.groups).map(([name, it]) => ({ name, chat: it.chat_id, open: it.open }))
  const unnamed = allowlist.groups
    .filter((chat) => !named.some((it) => it.chat === chat))
    .map((chat) => ({ name: `group${chat}`, chat, open: false }))
  const groups = [...named, ...unnamed].map((it) => ({ ...it, paired: allowlist.groups.includes(it.chat) }))
  const defaultName = keys.default_group || groups.find((it) => it.paired)?.name
  const first = [keys.dm_chat_id, keys.master_user_id].flatMap((id) =>
    allowlist.users.filter((it) => it === id),
  )
  const urls = [keys.api_base_url ?? "", ...keys.api_base_urls].flatMap((it) => parseApiUrl(it) ?? [])
  return {
    enabled: keys.enabled,
    token: keys.bot_token ? Redacted.make(keys.bot_token) : undefined,
    /** In failover order. Empty means Telegram's own. */
    apiUrls: [...new Set(urls)],
    /** The first gets c3's warnings. A user's id is also the id of their DM. */
    operators: [...new Set([...first, ...allowlist.users])],
    groups: groups.map((it) => ({ ...it, isDefault: it.name === defaultName })),
    topics: keys.topics.map((it) => ({ chat: it.chat_id, thread: it.topic_id, name: it.name })),
    debounceMs: keys.debounce_ms,
    rateLimits: keys.rate_limits,
  } as const
}
export type Settings = ReturnType<typeof toSettings>
export type Group = Settings["groups"][number]

export const telegramSection = deriveSection(section(File), (file, raw) => {
  const problem = unknownName(file, raw.channels)
  return problem ? Either.left(problem) : Either.right(toSettings(file))
})

export const telegramKey = (...path: ReadonlyArray<string>): Array<string> => ["channels", CHANNEL, ...path]
