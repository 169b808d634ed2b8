// Every tool call of a managed session, and who allowed it.
import type { ToolUse } from "@c3/core/ports/Runner"
import type { PromptRow } from "@c3/core/prompts/PromptRepo"
import { Hooks } from "@c3/core/runtime/Hooks"
import { ago, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { secretFileIn } from "@c3/util/SecretFiles"
import { shorten } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer, Schema } from "effect"

export const AuditEntry = Schema.Struct({
  agent: Schema.String,
  at: Schema.Number,
  tool: Schema.String,
  detail: Schema.String,
  /** What happened, and who decided it. */
  verdict: Schema.String,
  danger: Schema.NullOr(Schema.String),
})
export type AuditEntry = typeof AuditEntry.Type

const rows = rowsOf("agent_audit", AuditEntry)

interface Call {
  readonly agent: string
  readonly session: string
  readonly use: ToolUse
}

/** The host began a call. Unless it then asks c3, it has decided by itself. */
export const UNASKED = "left to the host's own rules"

export const WAITING = "waiting for a tap"

const KEEP = Duration.days(90)
const MAX_DETAIL = 2000

/** A call's command, paths or input. Input that names a secret file may hold its content, so only the name is kept. */
export const detailOf = ({ action, input }: ToolUse): string =>
  action.kind === "shell"
    ? action.command
    : action.kind === "network"
      ? action.host
      : ("paths" in action && action.paths.join(", ")) || (secretFileIn(input) ?? input)

export const allowedForTurn = (by?: string | null): string =>
  `allowed by "Allow this turn"${by ? `, tapped by ${by}` : ""}`

const outcomeOf = ({ closure, verdict, decidedBy }: PromptRow): string => {
  if (closure !== undefined || !verdict) return "not answered"
  if (verdict.choice === "always") return `allowed always by ${decidedBy}`
  if (verdict.choice === "allow" && verdict.forTurn) return allowedForTurn(decidedBy)
  return `${verdict.choice === "allow" ? "allowed" : "denied"} by ${decidedBy}`
}

const make = Effect.gen(function* () {
  const { sql } = yield* Store
  const hooks = yield* Hooks

  yield* hooks.on(
    "promptClosed",
    ({ prompt }) =>
      sql`update agent_audit set verdict = ${outcomeOf(prompt)} where session = ${prompt.owner} and card = ${prompt.key}`,
  )
  yield* hooks.on("housekeeping", () =>
    Effect.flatMap(ago(KEEP), (oldest) => sql`delete from agent_audit where at < ${oldest}`),
  )

  return {
    /** `UNASKED` replaces no other verdict. With `card`, the entry later takes the outcome of the prompt with that key. */
    record: Effect.fnUntraced(function* (
      { agent, session, use }: Call,
      verdict: string,
      card?: string,
      danger?: string,
    ) {
      yield* sql`
        insert into agent_audit (agent, at, session, call, tool, detail, verdict, danger, card)
        values (${agent}, ${yield* Clock.currentTimeMillis}, ${session}, ${use.id}, ${use.tool},
          ${shorten(detailOf(use), MAX_DETAIL)}, ${verdict}, ${danger ?? null}, ${card ?? null})
        on conflict do update set detail = excluded.detail, verdict = excluded.verdict, danger = excluded.danger,
          card = excluded.card where excluded.verdict != ${UNASKED}`
    }),
    /** For a card that core answered without posting it. One that was posted has its outcome already, or soon. */
    settle: (session: string, card: string, verdict: string) =>
      sql`update agent_audit set verdict = ${verdict} where session = ${session} and card = ${card} and verdict = ${WAITING}`,
    /** Oldest first. */
    latest: (agent: string | undefined, limit: number) =>
      rows.all(sql`
        select * from (select * from agent_audit where ${agent ?? ""} in ('', agent) order by id desc limit ${limit})
        order by id`),
  }
})

export class AuditRepo extends Context.Tag("c3/agents/AuditRepo")<
  AuditRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(AuditRepo, make)
}
