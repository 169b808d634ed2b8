import { NO_THREAD, type Place } from "@c3/core/ports/Route"
import { section } from "@c3/core/runtime/ConfigKeys"
import type { JsonObject } from "@c3/util/JsonFile"
import { Either, Schema } from "effect"

export const CHANNEL = "web"
export const DEFAULT_LISTEN = "127.0.0.1:8371"

/** The default conversation. Every other one is a topic in the same chat. */
export const HOME: Place = { channel: CHANNEL, chat: 1, thread: NO_THREAD, kind: "dm", name: CHANNEL }

const { optional } = Schema

const Keys = Schema.Struct({
  enabled: optional(Schema.Boolean),
  listen: optional(Schema.String),
  public_url: optional(Schema.String),
  tls: optional(Schema.Boolean),
})

export interface Settings {
  readonly listen: string
  readonly publicUrl: string | undefined
  readonly tls: boolean
}

const readFile = section(Schema.Struct({ channels: optional(Schema.Struct({ web: optional(Keys) })) }))

/** Undefined while the channel is off. */
export const webSection = (file: JsonObject): Either.Either<Settings | undefined, string> =>
  Either.map(readFile(file), ({ channels }) => {
    const keys = channels?.web
    if (!keys || keys.enabled === false) return undefined
    return {
      listen: keys.listen?.trim() || DEFAULT_LISTEN,
      publicUrl: keys.public_url?.trim() || undefined,
      tls: keys.tls ?? false,
    }
  })
