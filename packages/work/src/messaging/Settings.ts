import { routeSwitch } from "@c3/core/routes/RouteSettings"
import { section } from "@c3/core/runtime/ConfigKeys"
import type { JsonObject } from "@c3/util/JsonFile"
import { Either, Redacted, Schema } from "effect"
import { hostname } from "node:os"

const atLeastOne = (fallback: number) =>
  Schema.optionalWith(Schema.Int.pipe(Schema.positive()), { default: () => fallback })

const Limits = Schema.Struct({
  max_hops: atLeastOne(4),
  pair_messages_per_5_minutes: atLeastOne(10),
  turns_per_hour: atLeastOne(30),
})

export const limitsSection = section(
  Schema.Struct({
    messaging: Schema.optionalWith(Limits, { default: () => Schema.decodeSync(Limits)({}) }),
  }),
)

export const BROKER_NAME = /^[a-z0-9][a-z0-9_-]{0,39}$/

const readBus = section(
  Schema.Struct({
    peer_bus: Schema.optional(
      Schema.Struct({
        name: Schema.optional(Schema.String),
        token: Schema.optional(Schema.Unknown),
        port: Schema.optional(Schema.Int.pipe(Schema.between(1, 65_535))),
        bind: Schema.optional(Schema.String),
        peers: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String })),
      }),
    ),
  }),
)

export interface Bus {
  /** What other brokers call this one. */
  readonly name: string
  readonly token: Redacted.Redacted
  /** Without a port it only sends. */
  readonly port: number | undefined
  readonly bind: string
  readonly peers: ReadonlyMap<string, string>
}

const fold = (name: string): string => name.trim().toLowerCase()
const machineName = (): string => /[a-z0-9][a-z0-9_-]{0,39}/.exec(fold(hostname()))?.[0] ?? "c3"

const isAddress = (text: string): boolean => /^https?:\/\/[^@?#]+$/i.test(text) && URL.canParse(text)

/** Undefined while the bus is off. */
export const busSection = (file: JsonObject): Either.Either<Bus | undefined, string> =>
  Either.flatMap(readBus(file), ({ peer_bus: bus = {} }) => {
    const peers = new Map(
      Object.entries(bus.peers ?? {}).map(([name, url]) => [fold(name), url.trim().replace(/\/+$/, "")]),
    )
    if (bus.port === undefined && peers.size === 0) return Either.right(undefined)
    const token = typeof bus.token === "string" ? bus.token.trim() : ""
    if (!/^[!-~]{16,}$/.test(token))
      return Either.left(
        "peer_bus.token: expected a secret of 16 or more letters and digits. Make one with: openssl rand -hex 24",
      )
    const name = fold(bus.name ?? machineName())
    if (![name, ...peers.keys()].every((it) => BROKER_NAME.test(it)))
      return Either.left('peer_bus: a broker\'s name is up to 40 letters, digits, - or _, such as "laptop"')
    for (const [peer, url] of peers)
      if (!isAddress(url))
        return Either.left(`peer_bus.peers.${peer}: expected an address such as "http://10.0.0.2:9001"`)
    // Node takes an empty host for every interface.
    const bind = bus.bind?.trim() || "127.0.0.1"
    return Either.right({ name, token: Redacted.make(token), port: bus.port, bind, peers })
  })

/** The route takes messages from other agents. */
export const OPT_IN = routeSwitch("agent_messages")
