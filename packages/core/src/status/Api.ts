// The endpoints of core that clients call, and the status that they return. It imports little, so that they start quickly.
import { Schema } from "effect"
import { ChannelHealth } from "../ports/Channel.ts"
import { Route } from "../ports/Route.ts"
import { SessionInfo } from "../ports/Session.ts"
import { Empty, endpoint } from "../runtime/Endpoints.ts"

export const SessionStatus = Schema.Struct({
  ...SessionInfo.fields,
  /** The name of the route it holds. */
  route: Schema.NullOr(Schema.String),
  connected: Schema.Boolean,
  /** `waiting`, `live: TRANSPORT, confirmed AGE ago` or `pull-only (REASON)`. */
  delivery: Schema.String,
  /** Why it is not getting on: a usage limit, a retried request or a failed push. */
  delay: Schema.optional(Schema.String),
})
export type SessionStatus = typeof SessionStatus.Type

export const RouteStatus = Schema.Struct({
  ...Route.fields,
  /** Why nothing can be posted here, and the fix. */
  unreachable: Schema.NullOr(Schema.String),
  group: Schema.NullOr(Schema.String),
  link: Schema.optional(Schema.String),
  state: Schema.Literal("waiting for you", "working", "held", "idle", "no session"),
  /** The machine that holds it, where there are several. */
  machine: Schema.optional(Schema.String),
  machineIsAway: Schema.optional(Schema.Boolean),
  /** The agent that answers there, if that machine is another. */
  agent: Schema.optional(Schema.String),
  /** Rows that wait, leaving out those on their way to the session. */
  queued: Schema.Number,
  onTheirWay: Schema.Number,
  oldestAt: Schema.NullOr(Schema.Number),
  aside: Schema.Number,
  unsent: Schema.Number,
  failed: Schema.Number,
  mirror: Schema.Boolean,
  holder: Schema.NullOr(SessionStatus),
  cards: Schema.Array(Schema.Struct({ title: Schema.String, link: Schema.optional(Schema.String) })),
})
export type RouteStatus = typeof RouteStatus.Type

export const BrokerStatus = Schema.Struct({
  pid: Schema.Number,
  now: Schema.Number,
  startedAt: Schema.Number,
  /** Each names a cause and its fix. */
  problems: Schema.Array(Schema.String),
  /** Lines from other packages. They may name any agent or task, so a group is not shown them. */
  notes: Schema.Array(Schema.String),
  channels: Schema.Array(ChannelHealth),
  routes: Schema.Array(RouteStatus),
  sessions: Schema.Array(SessionStatus),
})
export type BrokerStatus = typeof BrokerStatus.Type

export const GetStatus = endpoint("status", Empty, BrokerStatus)

export const ReloadConfig = endpoint("reload", Empty, Empty)
