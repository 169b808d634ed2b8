// A host's program, as a runner starts it.
import type { Effect } from "effect"
import type { ChildProcessWithoutNullStreams } from "node:child_process"

export interface Child {
  /** Its standard output is paused. Its standard error is already being read. */
  readonly process: ChildProcessWithoutNullStreams
  /** Waits for its end, and says how it ended, with the last of its standard error. */
  readonly exited: Effect.Effect<string>
}

/** A runner's program, found on this machine. Every process of a runner starts through this. */
export interface Program {
  /** Absolute. */
  readonly path: string
  readonly cwd: string
  /** The environment of its processes. */
  readonly env: Readonly<Record<string, string>>
  /**
   * Starts it in a process group of its own. It and its descendants end when the scope that the runner was given
   * closes, or when the broker dies, however that happens. `env` is added to the above.
   */
  spawn(args: ReadonlyArray<string>, env?: Readonly<Record<string, string | undefined>>): Child
}
