import type { Paths } from "@c3/core/runtime/Paths"
import type { Refusal } from "@c3/util/Refusal"
import type { Effect } from "effect"
import { isAbsolute } from "node:path"

export interface InstallOptions {
  /** Say what would change, each change on a line that starts with "Would", and change nothing. */
  readonly dryRun: boolean
  /** The person's environment: PATH finds the host, and HOME or the host's own variables find its config. */
  readonly env: NodeJS.ProcessEnv
}

/** Wires one host to c3. Both directions can be repeated, and give lines that say what they did. */
export interface Installer {
  /** The word in `c3 install HOST`. */
  readonly host: string
  readonly label: string
  /** Whether the host is on this machine. It does not run the host. */
  detect(env: NodeJS.ProcessEnv): Effect.Effect<boolean>
  install(options: InstallOptions): Effect.Effect<ReadonlyArray<string>, Refusal, Paths>
  uninstall(options: InstallOptions): Effect.Effect<ReadonlyArray<string>, Refusal, Paths>
  /**
   * Where the wiring of these folders names a stale path to Node or c3, writes today's. It adds nothing, so what the
   * person has removed stays removed. True if it changed anything.
   */
  readonly repoint: (
    env: NodeJS.ProcessEnv,
    isStale: (path: string) => boolean,
  ) => Effect.Effect<boolean, Refusal, Paths>
}

/** Whether a command line that runs c3's launcher names a stale path for it, or for the Node before it. */
export const runsStale = (words: ReadonlyArray<unknown>, isStale: (path: string) => boolean): boolean => {
  const at = words.findIndex((word) => /[/\\]c3\.cjs$/.test(String(word)))
  return (
    at > 0 && words.slice(at - 1, at + 1).some((word) => isAbsolute(String(word)) && isStale(String(word)))
  )
}
