import { Effect } from "effect"
import type { Closure, PromptRequest, Verdict } from "../ports/Prompt.ts"
import type { Sql } from "../store/Store.ts"
import { type About, type CardState, type Draft, NO_DRAFT } from "./Cards.ts"

/** Stored as JSON, so new fields must be optional. Times are milliseconds since the epoch. */
export interface PromptOptions {
  readonly postAt: number
  readonly expiresAt?: number | undefined
  readonly forMembers?: boolean | undefined
  readonly outlivesTurn?: boolean | undefined
  readonly about?: About | undefined
}

export interface PromptRow extends CardState {
  readonly owner: string
  readonly key: string
  readonly route: number
  readonly options: PromptOptions
  /** The outbox row of its card, once that is posted. */
  readonly card: number | undefined
}

export interface StoredPrompt extends Pick<PromptRow, "id" | "owner" | "key" | "route" | "state"> {
  readonly request: string
  readonly options: string
  readonly draft: string | null
  readonly verdict: string | null
  readonly decided_by: string | null
  readonly closure: Closure | null
  readonly card: number | null
}

export const toPrompts = (
  query: Effect.Effect<ReadonlyArray<StoredPrompt>>,
): Effect.Effect<ReadonlyArray<PromptRow>> =>
  Effect.map(query, (rows) =>
    rows.map(({ id, owner, key, route, state, ...row }) => ({
      id,
      owner,
      key,
      route,
      state,
      request: JSON.parse(row.request) as PromptRequest,
      options: JSON.parse(row.options) as PromptOptions,
      draft: row.draft === null ? NO_DRAFT : (JSON.parse(row.draft) as Draft),
      verdict: row.verdict === null ? undefined : (JSON.parse(row.verdict) as Verdict),
      decidedBy: row.decided_by ?? undefined,
      closure: row.closure ?? undefined,
      card: row.card ?? undefined,
    })),
  )

export const toPrompt = (
  query: Effect.Effect<ReadonlyArray<StoredPrompt>>,
): Effect.Effect<PromptRow | undefined> => Effect.map(toPrompts(query), (rows) => rows[0])

export const savePrompt = (sql: Sql, prompt: PromptRow, now: number): Effect.Effect<unknown> => sql`
  update prompts set state = ${prompt.state}, draft = ${JSON.stringify(prompt.draft)},
    verdict = ${prompt.verdict ? JSON.stringify(prompt.verdict) : null}, decided_by = ${prompt.decidedBy ?? null},
    closure = ${prompt.closure ?? null}, card = ${prompt.card ?? null},
    closed_at = ${prompt.state === "closed" ? now : null}
  where id = ${prompt.id}`
