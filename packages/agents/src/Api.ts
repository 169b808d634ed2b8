// The endpoints that `c3 resume`, setup and doctor call, and the profile of an agent.
import { RouteId } from "@c3/core/ports/Route"
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

const Text = Schema.NullOr(Schema.String)

/** A saved profile from which managed sessions start. */
export const Agent = Schema.Struct({
  /** Lower case, and short enough for a button's data. It never changes. */
  name: Schema.String,
  /** Absolute, with links followed. */
  cwd: Schema.String,
  runner: Schema.String,
  model: Text,
  /** How hard its model thinks. Null leaves that to the host. */
  effort: Schema.optionalWith(Text, { default: () => null }),
  purpose: Text,
  persona: Text,
  /** Whether it runs tools without asking, dangerous commands apart. */
  auto: Schema.Boolean,
})
export type Agent = typeof Agent.Type

export const AgentStatus = Schema.Struct({
  ...Agent.fields,
  state: Schema.Literal(
    "working",
    "waiting for you",
    "starting",
    "idle",
    "stopped",
    "waiting for a usage limit",
  ),
  topics: Schema.Array(Schema.String),
})
export type AgentStatus = typeof AgentStatus.Type

export const ListAgents = endpoint("agents/list", Empty, Schema.Array(AgentStatus))

const Login = Schema.Struct({
  runner: Schema.String,
  label: Schema.String,
  /** `unknown` is a host that cannot be asked, or did not answer. */
  state: Schema.Literal("ok", "failed", "unknown"),
  /** How it is logged in, or what to do. */
  detail: Schema.String,
})
export type Login = typeof Login.Type

/** Asks each installed runner whether it is logged in. It may take 20 seconds. */
export const CheckLogins = endpoint("agents/logins", Empty, Schema.Array(Login))

/** Waits for the topic's turn to end. No managed session starts there again while the process `pid` lives. */
export const LendConversation = endpoint(
  "agents/lend",
  Schema.Struct({ topic: Schema.String, pid: Schema.Number }),
  Schema.Struct({
    route: RouteId,
    cwd: Schema.String,
    program: Schema.String,
    args: Schema.Array(Schema.String),
    env: Schema.Record({ key: Schema.String, value: Schema.String }),
  }),
)
export const ReturnConversation = endpoint(
  "agents/return",
  Schema.Struct({ route: RouteId, pid: Schema.Number }),
  Empty,
)
