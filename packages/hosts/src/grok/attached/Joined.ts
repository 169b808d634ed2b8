import type { SessionEvent } from "@c3/core/ports/Session"
import type { Effect } from "effect"
import type { Sequence } from "../../shared/Sequence.ts"
import type { Leader } from "./Leader.ts"

/** What the parts of the driver share about one conversation that c3 has joined in the leader. */
export interface Joined extends Sequence {
  readonly sessionId: string
  readonly leader: Leader
  readonly report: (event: SessionEvent) => Effect.Effect<void>
  /** Runs in the background until the connection ends. */
  readonly fork: (job: Effect.Effect<unknown>) => Effect.Effect<void>
}
