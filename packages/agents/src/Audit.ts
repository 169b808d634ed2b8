import { secretFileIn } from "@c3/core/outbound/secrets/SecretFiles"
import type { ToolUse } from "@c3/core/ports/Runner"
import type { PromptRow } from "@c3/core/prompts/PromptRepo"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { shorten } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import type { AuditEntry } from "./Api.ts"

export interface Call {
  readonly agent: string
  readonly session: string
  readonly use: ToolUse
}

const KEEP = Duration.days(90)
const MAX_DETAIL = 2000

/** The command or the paths of a call, or else its input. */
/** The input of a call that names a secret file may be that file's content. */
export const detailOf = ({ action, input }: ToolUse): string =>
  action.kind === "shell"
    ? action.command
    : ("paths" in action && action.paths.join(", ")) || (secretFileIn(input) ?? input)

const outcomeOf = ({ closure, verdict, decidedBy }: PromptRow): string => {
  if (closure !== undefined || !verdict) return "not answered"
  if (verdict.choice === "always") return `allowed always by ${decidedBy}`
  return `${verdict.choice === "allow" ? "allowed" : "denied"} by ${decidedBy}`
}

/** Every tool call of a managed session, and who allowed it. */
export class Audit extends Context.Tag("c3/agents/Audit")<
  Audit,
  {
    /** The host began a call. Unless it asks c3, it has decided by its own rules. */
    readonly seen: (call: Call) => Effect.Effect<void>
    readonly allowed: (call: Call, why: string) => Effect.Effect<void>
    readonly refused: (call: Call, why: string) => Effect.Effect<void>
    /** The entry follows the prompt with this key. */
    readonly asked: (call: Call, key: string, danger: string | undefined) => Effect.Effect<void>
    /** Oldest first. */
    readonly latest: (agent: string | undefined, limit: number) => Effect.Effect<ReadonlyArray<AuditEntry>>
  }
>() {
  static readonly layer = Layer.effect(
    Audit,
    Effect.gen(function* () {
      const { sql } = yield* Store
      const hooks = yield* Hooks

      const write = Effect.fnUntraced(function* (
        { agent, session, use }: Call,
        verdict: string,
        options: {
          readonly keepKnown?: boolean
          readonly card?: string
          readonly danger?: string | undefined
        },
      ) {
        yield* sql`
          insert into agent_audit (agent, at, session, call, tool, detail, verdict, danger, card)
          values (${agent}, ${yield* Clock.currentTimeMillis}, ${session}, ${use.id}, ${use.tool},
            ${shorten(detailOf(use), MAX_DETAIL)}, ${verdict}, ${options.danger ?? null}, ${options.card ?? null})
          on conflict do update set detail = excluded.detail, verdict = excluded.verdict, danger = excluded.danger,
            card = excluded.card where ${options.keepKnown ? 0 : 1}`
      })

      yield* hooks.on(
        "promptClosed",
        ({ prompt }) => sql`
          update agent_audit set verdict = ${outcomeOf(prompt)} where session = ${prompt.owner} and card = ${prompt.key}`,
      )
      yield* hooks.on("housekeeping", () =>
        Effect.flatMap(
          Clock.currentTimeMillis,
          (now) => sql`delete from agent_audit where at < ${now - Duration.toMillis(KEEP)}`,
        ),
      )

      return Audit.of({
        seen: (call) => write(call, "left to the host's own rules", { keepKnown: true }),
        allowed: (call, why) => write(call, `allowed ${why}`, {}),
        refused: (call, why) => write(call, `denied ${why}`, {}),
        asked: (call, card, danger) => write(call, "waiting for a tap", { card, danger }),
        latest: (agent = "", limit) =>
          Effect.map(
            sql<AuditEntry>`
              select agent, at, tool, detail, verdict, danger from agent_audit
              where ${agent} in ('', agent) order by id desc limit ${limit}`,
            (rows) => rows.toReversed(),
          ),
      })
    }),
  )
}
