import type { HostLink } from "@c3/core/ports/HostDriver"
import type { Effect } from "effect"
import type { Sequence } from "../../shared/Sequence.ts"
import type { Launch } from "./Launch.ts"
import type { StoredMemo } from "./Memos.ts"
import type { Status } from "./Status.ts"

/** What the parts of the driver share about one connected Claude Code process. */
export interface Host extends StoredMemo, Sequence {
  readonly link: HostLink
  readonly launch: Launch
  /** Read afresh on each call. */
  readonly status: () => Status | undefined
  /** The current conversation's transcript, once it is known. */
  readonly transcript: () => string | undefined
  /** Whether a chat hears of the turns that earlier ones set going. */
  readonly chatWaits: () => boolean
  /** Runs in the background until the connection ends. */
  readonly fork: (job: Effect.Effect<unknown>) => Effect.Effect<void>
}
