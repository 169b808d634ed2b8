// What chat can make a session do. Attached sessions and managed conversations declare theirs in the same way.
import type { Refusal } from "@c3/util/Refusal"
import type { Effect } from "effect"
import type { Mode } from "./Facts.ts"

export interface ModelChoice {
  readonly id: string
  readonly label: string
  /** The levels of effort that it takes, lowest first. */
  readonly efforts?: ReadonlyArray<string> | undefined
}

export interface PastTurn {
  /** What the person wrote, without c3's framing. Empty for a turn that the host began by itself. */
  readonly prompt: string
  readonly typedAtDesk: boolean
  /** What the agent has said in it, as Markdown. */
  readonly answer: string
  /** How many tools it has called. */
  readonly tools: number
  /** When it began, in milliseconds since the epoch. */
  readonly at?: number | undefined
}

/** Returns once the host has confirmed the change and `FactsChanged` is reported, with anything more to tell the person. */
type Change = Effect.Effect<string | undefined, Refusal>

/** A member is absent where the host cannot do it at all, and refuses, saying why, where it cannot do it now. */
export interface Controls {
  /** Asks the running turn to stop. Its `TurnFinished` follows. */
  readonly interrupt?: Effect.Effect<void, Refusal> | undefined
  /** A managed conversation returns when it is done, and reports no turn. An attached one may return once it has begun. */
  readonly compact?: Effect.Effect<void, Refusal> | undefined
  readonly newConversation?: Effect.Effect<void, Refusal> | undefined
  /** The host's own slash commands, without the slash. */
  readonly hostCommands?: Effect.Effect<ReadonlyArray<string>, Refusal> | undefined
  /** The modes that `setMode` takes. */
  readonly modes?: ReadonlyArray<Mode> | undefined
  readonly setMode?: ((mode: Mode) => Change) | undefined
  readonly models?: Effect.Effect<ReadonlyArray<ModelChoice>, Refusal> | undefined
  /** It holds for this conversation. What is left out stays as it is. */
  readonly setModel?:
    | ((change: { readonly model?: string | undefined; readonly effort?: string | undefined }) => Change)
    | undefined
  /** Asks the host afresh, and returns once `FactsChanged` is reported. */
  readonly refreshFacts?: Effect.Effect<void, Refusal> | undefined
  /** The last turns from the host's own record, oldest first, a running one included. */
  readonly recentTurns?: ((most: number) => Effect.Effect<ReadonlyArray<PastTurn>, Refusal>) | undefined
  /** Shows in the terminal which topic it holds, if any, and a notice once. It calls no model, and returns at once. */
  readonly showAtDesk?: ((topic: string | undefined, notice?: string) => Effect.Effect<void>) | undefined
  /** Asks the person at the terminal yes or no. Undefined if it cannot ask now. The model cannot answer it. */
  readonly askAtDesk?: ((question: string) => Effect.Effect<boolean | undefined>) | undefined
  /** Says why a member is absent, and what to do instead. */
  readonly whyNot?: ((control: ControlName) => string | undefined) | undefined
}

export type ControlName = Exclude<keyof Controls, "whyNot">

const CANNOT: Partial<Record<ControlName, string>> = {
  setMode: "gives c3 no way to change its mode",
  setModel: "gives c3 no way to change its model",
  hostCommands: "gives c3 no list of its commands",
}

/** The refusal's text for a control that a session lacks. */
export const explainMissing = ({ whyNot }: Controls, control: ControlName, label: string): string =>
  whyNot?.(control) ??
  (CANNOT[control]
    ? `${label} ${CANNOT[control]}. /panel shows what works here.`
    : `${label} cannot do that from chat. Do it where it runs.`)
