// What a managed session is started with.
import type { RouteId } from "@c3/core/ports/Route"
import type { Budget } from "@c3/core/ports/Runner"
import type { Session, SessionEvent } from "@c3/core/ports/Session"
import type { Effect } from "effect"
import type { Agent } from "./Agents.ts"
import type { Access } from "./Approvals.ts"
import type { ModeChoice } from "./SessionMode.ts"
import type { EditRecorder } from "./undo/EditRecorder.ts"

export interface SessionSpec {
  readonly agent: Agent
  /** The agent's own directory by default. */
  readonly cwd?: string | undefined
  /** A conversation of the same runner and directory. */
  readonly resume?: { readonly conversation: string; readonly fork?: boolean | undefined } | undefined
  /** The route for the cards and `reply` calls of a session that holds none. Its answers are not posted. */
  readonly reportsTo?: RouteId | undefined
  /** What it works on, such as "Task #6". Its cards name this. */
  readonly subject?: string | undefined
  /** The most that the session may spend in all. The turn that reaches it ends with `capped`. */
  readonly budget?: Budget | undefined
  /** `owns`: file edits inside that folder need no card. `none`: no tools and no persona, as for a judge. */
  readonly access?: Access
  /** Commands run in the host's sandbox with no card, and write only in its folder. With no sandbox they get cards. */
  readonly sandbox?: boolean | undefined
  /** For a conversation whose mode the person chooses. Otherwise it follows `sandbox` and the agent's `/auto`. */
  readonly mode?: ModeChoice | undefined
  /** Added to the agent's persona. */
  readonly instructions?: string | undefined
  readonly edits?: EditRecorder | undefined
  /** Runs for each event before core hears of it, so it must be quick. Save `Identified` here. */
  readonly onEvent?: ((event: SessionEvent) => Effect.Effect<void>) | undefined
  /** Runs for each event once core has handled it. */
  readonly afterEvent?: ((event: SessionEvent) => Effect.Effect<void>) | undefined
  /** Hears when `open` begins and ends a wait for the tap that trusts the folder. */
  readonly onWaiting?: ((waiting: boolean) => Effect.Effect<void>) | undefined
  /** The route that it will hold once it has started. */
  readonly willHold?: RouteId | undefined
  /** For a session that will hold a route. */
  readonly port?: Pick<Session, "deliver" | "batchSize"> | undefined
}
