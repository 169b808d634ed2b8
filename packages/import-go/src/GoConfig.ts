// Reads the Go C3's mappings.json.
import { loadConfig } from "@c3/core/runtime/Config"
import { type Settings, telegramSection } from "@c3/telegram/Settings"
import type { JsonObject } from "@c3/util/JsonFile"
import { valueAt } from "@c3/util/Values"
import { Effect, Either, Predicate, Redacted, Schema } from "effect"
import type { Unreadable } from "./Api.ts"
import { decodeWith, flag, integer, text, timeOf } from "./GoJson.ts"

/** A folder's or a conversation's last topic. */
export type LastTopic = GoConfig["mappings"][number]
export type GoConfig = Effect.Effect.Success<ReturnType<typeof readGoConfig>>

const decodeRecord = decodeWith(
  Schema.Struct({
    channel: text,
    chat_id: integer,
    topic_id: integer,
    name: text,
    cwd: text,
    last_attached_at: text,
    detached: flag,
  }),
)

const PLACE = "channel chat_id topic_id name group"
const RESUME = `${PLACE} cwd last_attached_at detached routes output`

/** The keys of each object in the format. `*` stands for any name or index. */
const KNOWN: Readonly<Record<string, string>> = {
  "": "schema_version channels allowlist mappings session_attachments_by_cli session_attachments auto_attach_on_resume auto_update auto_mode_approval plugins notifications codex",
  allowlist: "users groups guests",
  auto_mode_approval: "enabled wait_seconds grant_ttl_seconds max_pending",
  channels: "telegram web",
  "channels.telegram":
    "enabled bot_token dm_chat_id master_user_id default_group groups topics api_base_url api_base_urls debounce_ms debounce_max_messages stt_prefix rich_inbound fallback_cooldown_s private_holder rate_limits",
  "channels.telegram.groups.*": "chat_id title open",
  "channels.telegram.topics.*": PLACE,
  "channels.web": "enabled listen public_url tls",
  "mappings.*": `${PLACE} created_at last_attached_at`,
  "session_attachments_by_cli.*.*": RESUME,
  "session_attachments.*": RESUME,
  plugins: "stt tts",
  "plugins.stt": "enabled timeout_seconds audio_retention voice_retry_expiry priority handler_path python",
  "plugins.tts": "enabled timeout_seconds chain language handler_path python",
}

type Found = readonly [path: ReadonlyArray<string>, value: unknown]

const entriesOf = (value: unknown): Array<[string, unknown]> =>
  Predicate.isObject(value) ? Object.entries(value) : []

const select = (file: JsonObject, pattern: string): ReadonlyArray<Found> =>
  (pattern ? pattern.split(".") : []).reduce<ReadonlyArray<Found>>(
    (found, step) =>
      found.flatMap(([path, value]) =>
        entriesOf(value)
          .filter(([key]) => step === "*" || key === step)
          .map(([key, inner]): Found => [[...path, key], inner]),
      ),
    [[[], file]],
  )

const unknownKeys = (file: JsonObject): ReadonlyArray<string> =>
  Object.entries(KNOWN).flatMap(([pattern, known]) =>
    select(file, pattern).flatMap(([path, value]) =>
      entriesOf(value).flatMap(([key]) => (known.split(" ").includes(key) ? [] : [...path, key].join("."))),
    ),
  )

export const botOf = ({ token }: Settings): string | undefined => token && Redacted.value(token).split(":")[0]

/** A missing file reads as an empty one. */
export const readGoConfig = Effect.fnUntraced(function* (path: string) {
  const file = yield* loadConfig(path, [telegramSection])
  const unreadable: Array<Unreadable> = []
  const records = (pattern: string) =>
    select(file, pattern).flatMap(([keys, value]) => {
      const record = decodeRecord(value)
      if (Either.isLeft(record)) {
        unreadable.push({ file: path, reason: `in ${keys.join(".")}, ${record.left}` })
        return []
      }
      const { chat_id: chat, topic_id: thread, last_attached_at: time, ...rest } = record.right
      return [[keys.slice(1), { ...rest, chat, thread, usedAt: timeOf(time) ?? 0 }] as const]
    })
  return {
    settings: Either.getOrThrow(telegramSection(file)),
    guests: entriesOf(valueAt(file, ["allowlist", "guests"])).map(([, id]) => Number(id)),
    mappings: records("mappings.*").map(([[cwd = ""], record]) => ({ ...record, cwd })),
    // The older form has no host.
    resumes: [...records("session_attachments_by_cli.*.*"), ...records("session_attachments.*")].map(
      ([keys, record]) => ({ ...record, host: keys.at(-2) ?? "", conversation: keys.at(-1) ?? "" }),
    ),
    unreadable,
    unknownKeys: unknownKeys(file),
  }
})
