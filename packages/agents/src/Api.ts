import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

const Name = Schema.Struct({ name: Schema.String })
const Text = Schema.NullOr(Schema.String)
const Figure = Schema.NullOr(Schema.Number)

/** A saved profile from which managed sessions start. */
export const Agent = Schema.Struct({
  /** Lower case, and short enough for a button's data. It never changes. */
  name: Schema.String,
  /** Absolute, with links followed. */
  cwd: Schema.String,
  runner: Schema.String,
  model: Text,
  purpose: Text,
  persona: Text,
  /** Whether it runs tools without asking, dangerous commands apart. */
  auto: Schema.Boolean,
})
export type Agent = typeof Agent.Type

export const NewAgent = Schema.Struct({
  name: Schema.String,
  cwd: Schema.String,
  runner: Schema.optional(Schema.String),
  model: Schema.optional(Schema.String),
  purpose: Schema.optional(Schema.String),
  persona: Schema.optional(Schema.String),
})
export type NewAgent = typeof NewAgent.Type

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

export const Spending = Schema.Struct({
  agent: Schema.String,
  turns: Schema.Number,
  /** Turns for which the runner gave no cost. */
  unpriced: Schema.Number,
  /** Turns whose figures are an estimate, as when they were cut short. */
  estimated: Schema.Number,
  inputTokens: Figure,
  outputTokens: Figure,
  cachedTokens: Figure,
  costUsd: Figure,
})
export type Spending = typeof Spending.Type

export const AuditEntry = Schema.Struct({
  agent: Schema.String,
  at: Schema.Number,
  tool: Schema.String,
  detail: Schema.String,
  /** What happened, and on whose word. */
  verdict: Schema.String,
  danger: Text,
})
export type AuditEntry = typeof AuditEntry.Type

export const ListAgents = endpoint("agents-list", Empty, Schema.Array(AgentStatus))
export const CreateAgent = endpoint(
  "agents-create",
  Schema.Struct({ ...NewAgent.fields, topic: Schema.optional(Schema.String) }),
  AgentStatus,
)
export const UpdateAgent = endpoint(
  "agents-update",
  Schema.Struct({
    ...Name.fields,
    change: Schema.partialWith(Agent.omit("name", "runner"), { exact: true }),
  }),
  AgentStatus,
)
export const DeleteAgent = endpoint("agents-delete", Name, Name)
export const RestartAgent = endpoint("agents-restart", Name, Name)
/** The topic is created if there is none of that name. With no agent, the topic is unbound. */
export const BindAgent = endpoint(
  "agents-bind",
  Schema.Struct({ name: Schema.optional(Schema.String), topic: Schema.String }),
  Empty,
)
/** Gives the grants that remain. */
export const ReadGrants = endpoint(
  "agents-always",
  Schema.Struct({ ...Name.fields, revoke: Schema.optional(Schema.String) }),
  Schema.Array(Schema.Struct({ id: Schema.Number, grant: Schema.String })),
)
export const ReadAudit = endpoint(
  "agents-audit",
  Schema.Struct({ name: Schema.optional(Schema.String), limit: Schema.Int.pipe(Schema.positive()) }),
  Schema.Array(AuditEntry),
)
export const ReadCosts = endpoint(
  "agents-cost",
  Schema.Struct({ name: Schema.optional(Schema.String), period: Schema.optional(Schema.String) }),
  Schema.Array(Schema.Struct({ ...Spending.fields, summary: Schema.String })),
)

/** Asks each installed runner whether it is logged in. It may take 20 seconds. */
export const CheckLogins = endpoint(
  "agents-logins",
  Empty,
  Schema.Array(
    Schema.Struct({
      runner: Schema.String,
      label: Schema.String,
      state: Schema.Literal("ok", "failed", "unknown"),
      detail: Schema.String,
    }),
  ),
)

/** Waits for the topic's turn to end. No managed session starts there again while the process `pid` lives. */
export const LendConversation = endpoint(
  "agents-lend",
  Schema.Struct({ topic: Schema.String, pid: Schema.Number }),
  Schema.Struct({
    route: Schema.Number,
    cwd: Schema.String,
    program: Schema.String,
    args: Schema.Array(Schema.String),
    env: Schema.Record({ key: Schema.String, value: Schema.String }),
  }),
)
export const ReturnConversation = endpoint(
  "agents-return",
  Schema.Struct({ route: Schema.Number, pid: Schema.Number }),
  Empty,
)
