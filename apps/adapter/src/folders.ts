// Where c3 keeps its config, state and sockets.
import { existsSync, mkdirSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"

export interface Folders {
  readonly config: string
  readonly state: string
  readonly run: string
}

/** `C3_HOME` moves all three folders. `C3_CONFIG_DIR`, `C3_STATE_DIR` and `C3_RUN_DIR` pin one each. */
export const resolveFolders = (env: NodeJS.ProcessEnv, platform = process.platform): Folders => {
  const root = env.C3_HOME ? resolve(env.C3_HOME) : undefined
  const home = env.HOME || homedir()
  if (platform === "win32" && !root) {
    const local = join(env.LOCALAPPDATA || join(home, "AppData", "Local"), "c3")
    return {
      config: env.C3_CONFIG_DIR || join(env.APPDATA || join(home, "AppData", "Roaming"), "c3"),
      state: env.C3_STATE_DIR || join(local, "state"),
      run: env.C3_RUN_DIR || local,
    }
  }
  const uid = process.getuid?.()
  const runtime = (): string =>
    [env.XDG_RUNTIME_DIR, `/run/user/${uid}`].find((folder) => folder && existsSync(folder)) ??
    `/tmp/c3-${uid}`
  return {
    config: env.C3_CONFIG_DIR || root || join(env.XDG_CONFIG_HOME || join(home, ".config"), "c3"),
    state:
      env.C3_STATE_DIR ||
      (root ? join(root, "state") : join(env.XDG_STATE_HOME || join(home, ".local", "state"), "c3")),
    run: env.C3_RUN_DIR || (root ? join(root, "run") : runtime()),
  }
}

/** Windows has no user ids, and keeps c3's folders in the person's own profile. */
export const isForeign = (folder: string): boolean =>
  process.getuid !== undefined && statSync(folder).uid !== process.getuid()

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
/** The same rule as in core's `Paths.ts`: on Windows it is a named pipe. */
export const socketPath = (run: string, name: string): string =>
  process.platform === "win32" ? `\\\\.\\pipe\\${join(run, name).replace(/[\\:]/g, "-")}` : join(run, name)
