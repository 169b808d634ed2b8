// The config keys of messages between agents, and of the peer bus.
import { routeSwitch } from "@c3/core/routes/RouteSettings"
import {
  AtLeastOne,
  deriveSection,
  group,
  key,
  optionalKey,
  section,
  type Section,
} from "@c3/core/runtime/ConfigKeys"
import { Either, Redacted, Schema } from "effect"
import { hostname } from "node:os"

export const limitsSection = section(
  Schema.Struct({
    messaging: group({
      max_hops: key(AtLeastOne, 4, "The longest chain of messages from agent to agent."),
      pair_messages_per_5_minutes: key(AtLeastOne, 10, "Messages from one topic to another."),
      turns_per_hour: key(AtLeastOne, 30, "Agents' messages and scheduled prompts into one topic, together."),
    }),
  }),
)

export const BROKER_NAME = /^[a-z0-9][a-z0-9_-]{0,39}$/
const LOOPBACK = "127.0.0.1"

const peer_bus = group({
  name: optionalKey(Schema.String, "What other brokers call this one.", "the host name"),
  token: optionalKey(
    Schema.Unknown,
    "Shared by all the brokers: at least 16 characters, with no spaces. Required with `port` or `peers`.",
  ),
  port: optionalKey(
    Schema.Int.pipe(Schema.between(1, 65_535)),
    "The port to listen on. Without it the broker only sends, and without `peers` too the bus is off.",
  ),
  bind: key(Schema.String, LOOPBACK, "The address to listen on."),
  peers: optionalKey(
    Schema.Record({ key: Schema.String, value: Schema.String }),
    "Other brokers' names, each with its `http://` or `https://` address.",
  ),
})

const fold = (name: string): string => name.trim().toLowerCase()
const machineName = (): string => /[a-z0-9][a-z0-9_-]{0,39}/.exec(fold(hostname()))?.[0] ?? "c3"

const isAddress = (text: string): boolean => /^https?:\/\/[^@?#]+$/i.test(text) && URL.canParse(text)

/** Undefined while the bus is off. */
export const busSection = deriveSection(section(Schema.Struct({ peer_bus })), ({ peer_bus: bus }) => {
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
  const bind = bus.bind.trim() || LOOPBACK
  return Either.right({ name, token: Redacted.make(token), port: bus.port, bind, peers })
})

export type Bus = typeof busSection extends Section<infer A> ? NonNullable<A> : never

/** The route takes messages from other agents. */
export const OPT_IN = routeSwitch("agent_messages")
