// What the parts of the driver share about one connected Claude Code process.
import type { ReportUnreadable } from "@c3/core/ports/HostChanges"
import type { Adapter } from "@c3/core/ports/HostDriver"
import type { JobQueue } from "../../shared/JobQueue.ts"
import type { Launch } from "./Launch.ts"
import type { Status } from "./Status.ts"
import type { TranscriptSource } from "./TurnReader.ts"

export interface ClaudeProcess extends TranscriptSource, JobQueue {
  readonly unreadable: ReportUnreadable
  readonly adapter: Adapter
  readonly launch: Launch
  /** Reads the status file on each call. */
  readonly status: () => Status | undefined
}
