// What chat can make a session do. Attached sessions and managed conversations declare theirs in the same way.
import type { Refusal } from "@c3/util/Refusal"
import type { Effect } from "effect"

/** A member is absent where the host cannot do it at all, and refuses, saying why, where it cannot do it now. */
export interface Controls {
  /** Asks the running turn to stop. Its `TurnFinished` follows. */
  readonly interrupt?: Effect.Effect<void, Refusal> | undefined
  /** A managed conversation returns when it is done, and reports no turn. An attached one may return once it has begun. */
  readonly compact?: Effect.Effect<void, Refusal> | undefined
  readonly newConversation?: Effect.Effect<void, Refusal> | undefined
  /** The host's own slash commands, without the slash. */
  readonly hostCommands?: Effect.Effect<ReadonlyArray<string>, Refusal> | undefined
  /** Says why a member is absent, and what to do instead. */
  readonly whyNot?: ((control: ControlName) => string | undefined) | undefined
}

export type ControlName = Exclude<keyof Controls, "whyNot">

/** The refusal's text for a control that a session lacks. */
export const explainMissing = ({ whyNot }: Controls, control: ControlName, label: string): string =>
  whyNot?.(control) ?? `${label} cannot do that from chat. Do it where it runs.`
