// Where c3 keeps its config, state and sockets.
import { dialAddress, isForeign, usualFolders } from "@c3/util/system/Platform"
import { mkdirSync } from "node:fs"
import { join, resolve } from "node:path"

export interface Folders {
  readonly config: string
  readonly state: string
  readonly run: string
}

/** `C3_HOME` moves all three folders. `C3_CONFIG_DIR`, `C3_STATE_DIR` and `C3_RUN_DIR` pin one each. */
export const resolveFolders = (env: NodeJS.ProcessEnv): Folders => {
  const root = env.C3_HOME ? resolve(env.C3_HOME) : undefined
  const usual = usualFolders("c3", env)
  return {
    config: env.C3_CONFIG_DIR || root || usual.config,
    state: env.C3_STATE_DIR || (root ? join(root, "state") : usual.state),
    run: env.C3_RUN_DIR || (root ? join(root, "run") : usual.run()),
  }
}

/** Creates the folder if need be. Throws if another user owns it, since they could then pose as the broker. */
export const claimFolder = (folder: string): void => {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  if (isForeign(folder))
    throw new Error(`${folder} belongs to another user. Remove it, or set C3_HOME to a folder of yours.`)
}

/** Left by `c3 stop`, so that adapters which are already running do not start the broker again. */
export const stoppedMarker = (folders: Folders): string => join(folders.run, "c3.stopped")
export const environmentFile = (folders: Folders): string => join(folders.state, "environment.json")
/** What a detached daemon printed, which says why it could not start. */
export const startLog = (folders: Folders): string => join(folders.state, "start.log")
export const socketPath = (run: string, name: string): string => dialAddress(join(run, name))
