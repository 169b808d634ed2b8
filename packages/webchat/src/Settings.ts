// The config keys under `channels.web`, and the channel's name and default conversation.
import type { Sender } from "@c3/core/ports/Message"
import { NO_THREAD, type Place } from "@c3/core/ports/Route"
import { deriveSection, key, optionalKey, section } from "@c3/core/runtime/ConfigKeys"
import { Either, Schema } from "effect"

export const CHANNEL = "web"
export const DEFAULT_LISTEN = "127.0.0.1:8371"

/** The default conversation. Every other one is a topic in the same chat. */
export const HOME: Place = { channel: CHANNEL, chat: 1, thread: NO_THREAD, kind: "dm", name: CHANNEL }

export const GROUP = { name: "browser", chat: HOME.chat, isDefault: false }

/** Whoever is logged in got a link that only an operator can get. */
export const OPERATOR: Sender = { id: HOME.chat, name: "operator", role: "operator" }

const Keys = Schema.Struct({
  enabled: key(Schema.Boolean, true, "Turns the web chat on or off. With no `channels.web`, it is off."),
  listen: key(
    Schema.String,
    DEFAULT_LISTEN,
    "A loopback or Tailscale address and a port. Setup saves another port if this one is taken. Port 0 changes at each start, which logs browsers out.",
  ),
  public_url: optionalKey(
    Schema.String,
    "The `https://` address that your devices open. Login links use it.",
  ),
  push_origins: optionalKey(
    Schema.Array(Schema.String),
    "Push services that c3 may call besides Google's, Apple's, Mozilla's and Microsoft's, such as `https://push.example.com`.",
  ),
  tls: key(Schema.Boolean, false, "Serves HTTPS from c3's own authority. Any address but loopback needs it."),
})
export type Settings = typeof Keys.Type

/** Undefined while the channel is off. */
export const webSection = deriveSection(
  section(Schema.Struct({ channels: Schema.optional(Schema.Struct({ web: Schema.optional(Keys) })) })),
  ({ channels }) => Either.right(channels?.web?.enabled ? channels.web : undefined),
)
