import { section } from "@c3/core/runtime/ConfigKeys"
import type { JsonObject } from "@c3/util/JsonFile"
import { isPrivateInTransit } from "@c3/util/Urls"
import { Either, Predicate, Redacted, Schema } from "effect"

export const CHANNEL = "telegram"
export const HOSTED_API = "https://api.telegram.org"
export const TOKEN_SHAPE = /^\d+:[\w-]+$/

/** A value with one plain error message, which never quotes it. */
const checked = <A>(read: (value: unknown) => A | undefined, expected: string): Schema.Schema<A, unknown> =>
  Schema.transform(
    Schema.Unknown.pipe(Schema.filter((value) => read(value) !== undefined || expected)),
    Schema.Any,
    { decode: read, encode: (value) => value },
  )

const Id = checked((value) => {
  const text = typeof value === "string" || typeof value === "number" ? String(value).trim() : ""
  const id = /^[-−–—]?\d+$/.test(text) ? Number(text.replace(/^\D/, "-")) : undefined
  return Number.isSafeInteger(id) ? id : undefined
}, "expected a Telegram id, which is a whole number such as 5550001 or -1009000000001")

const Token = checked(
  (value) =>
    typeof value === "string" && (value.trim() === "" || TOKEN_SHAPE.test(value.trim()))
      ? Redacted.make(value.trim())
      : undefined,
  "expected a token from @BotFather: digits, a colon, then letters and digits",
)

export const API_URL_RULE = "an https:// address; http:// is allowed only for localhost, 127.0.0.1 and [::1]"

/** The address without its trailing slash, if the token may be sent there. */
export const parseApiUrl = (text: string): string | undefined => {
  const url = URL.canParse(text) ? new URL(text) : undefined
  return url && isPrivateInTransit(url) ? url.origin + url.pathname.replace(/\/+$/, "") : undefined
}

const ApiUrl = checked(
  (value) => (typeof value !== "string" ? undefined : value === "" ? "" : parseApiUrl(value)),
  `expected ${API_URL_RULE}`,
)

const Milliseconds = checked(
  (value) => (typeof value === "number" && value >= 0 && value <= 60_000 ? value : undefined),
  "expected a number of milliseconds from 0 to 60000",
)

const { optional } = Schema

const Keys = Schema.Struct({
  enabled: optional(Schema.Boolean),
  bot_token: optional(Token),
  api_base_url: optional(ApiUrl),
  api_base_urls: optional(Schema.Array(ApiUrl)),
  dm_chat_id: optional(Id),
  master_user_id: optional(Id),
  default_group: optional(Schema.String),
  groups: optional(
    Schema.Record({
      key: Schema.String,
      value: Schema.Struct({ chat_id: Id, title: optional(Schema.String), open: optional(Schema.Boolean) }),
    }),
  ),
  topics: optional(
    Schema.Array(
      Schema.Struct({ chat_id: Id, topic_id: Id, name: Schema.String, group: optional(Schema.String) }),
    ),
  ),
  debounce_ms: optional(Milliseconds),
  rate_limits: optional(Schema.Boolean),
})

const File = Schema.Struct({
  channels: optional(Schema.Struct({ telegram: optional(Keys) })),
  allowlist: optional(
    Schema.Struct({ users: optional(Schema.Array(Id)), groups: optional(Schema.Array(Id)) }),
  ),
  mappings: optional(
    Schema.Record({ key: Schema.String, value: Schema.Struct({ channel: optional(Schema.String) }) }),
  ),
})

export interface Group {
  readonly name: string
  readonly chat: number
  /** It is in `allowlist.groups`. c3 neither reads nor writes any other group. */
  readonly paired: boolean
  readonly open: boolean
  readonly isDefault: boolean
}

export interface Settings {
  readonly enabled: boolean
  readonly token: Redacted.Redacted | undefined
  /** In failover order. Empty means Telegram's own. */
  readonly apiUrls: ReadonlyArray<string>
  /** The first is the one whom c3 tells about trouble. A user's id is also the id of their DM. */
  readonly operators: ReadonlyArray<number>
  readonly groups: ReadonlyArray<Group>
  readonly topics: ReadonlyArray<{ readonly chat: number; readonly thread: number; readonly name: string }>
  readonly debounceMs: number
  readonly rateLimits: boolean
}

const danglingName = ({ channels, mappings }: typeof File.Type, raw: JsonObject): string | undefined => {
  const keys = channels?.telegram
  const unknown = (name: string | undefined): boolean => !!name && !Object.hasOwn(keys?.groups ?? {}, name)
  const groups = `channels.telegram.groups, which has ${
    Object.keys(keys?.groups ?? {})
      .map((name) => `"${name}"`)
      .join(", ") || "none"
  }`
  if (unknown(keys?.default_group))
    return `channels.telegram.default_group: "${keys?.default_group}" is not a name in ${groups}`
  const topic = keys?.topics?.find(({ group }) => unknown(group))
  if (topic)
    return `channels.telegram.topics: "${topic.name}" is in group "${topic.group}", which is not a name in ${groups}`
  const stray = Object.entries(mappings ?? {}).find(
    ([, { channel }]) => channel && !Predicate.hasProperty(raw.channels, channel),
  )
  return stray && `mappings: ${stray[0]} names the channel "${stray[1].channel}", which is not in channels`
}

const toSettings = ({ channels, allowlist }: typeof File.Type): Settings => {
  const keys = channels?.telegram ?? {}
  const users = allowlist?.users ?? []
  const paired = allowlist?.groups ?? []
  const named = Object.entries(keys.groups ?? {}).map(([name, group]) => ({
    name,
    chat: group.chat_id,
    paired: paired.includes(group.chat_id),
    open: group.open ?? false,
  }))
  const unnamed = paired
    .filter((chat) => !named.some((group) => group.chat === chat))
    .map((chat) => ({ name: `group${chat}`, chat, paired: true, open: false }))
  const groups = [...named, ...unnamed]
  const defaultName = keys.default_group || groups.find((group) => group.paired)?.name
  const first = [keys.dm_chat_id, keys.master_user_id].filter((id) => id !== undefined)
  return {
    enabled: keys.enabled ?? true,
    token: keys.bot_token && Redacted.value(keys.bot_token) !== "" ? keys.bot_token : undefined,
    apiUrls: [...new Set([keys.api_base_url ?? "", ...(keys.api_base_urls ?? [])])].filter(Boolean),
    operators: [...new Set([...first.filter((id) => users.includes(id)), ...users])],
    groups: groups.map((group) => ({ ...group, isDefault: group.name === defaultName })),
    topics: (keys.topics ?? []).map((it) => ({ chat: it.chat_id, thread: it.topic_id, name: it.name })),
    debounceMs: keys.debounce_ms ?? 0,
    rateLimits: keys.rate_limits ?? true,
  }
}

const readFile = section(File)
const settingsOf = new WeakMap<JsonObject, Either.Either<Settings, string>>()

/** The config section of the Telegram channel. */
export const telegramSection = (raw: JsonObject): Either.Either<Settings, string> => {
  const settings =
    settingsOf.get(raw) ??
    Either.flatMap(readFile(raw), (file) => {
      const problem = danglingName(file, raw)
      return problem ? Either.left(problem) : Either.right(toSettings(file))
    })
  settingsOf.set(raw, settings)
  return settings
}

export const telegramKey = (...path: ReadonlyArray<string>): Array<string> => ["channels", CHANNEL, ...path]
