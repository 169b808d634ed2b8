// Which system this is, where it keeps things, and how a local socket is reached there.
// The adapter imports this, so it uses only `node:*`.
import { existsSync, readFileSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"

export type SystemName = "linux" | "macOS" | "windows"

/** Any other Unix is treated as Linux. */
export const SYSTEM: SystemName =
  process.platform === "win32" ? "windows" : process.platform === "darwin" ? "macOS" : "linux"
export const ON_WINDOWS = SYSTEM === "windows"

export const homeOf = (env: NodeJS.ProcessEnv): string => env.HOME || homedir()

/** Where desktop apps keep their settings. */
export const appSettingsFolder = (env: NodeJS.ProcessEnv): string =>
  ({
    linux: env.XDG_CONFIG_HOME || join(homeOf(env), ".config"),
    macOS: join(homeOf(env), "Library", "Application Support"),
    windows: env.APPDATA || join(homeOf(env), "AppData", "Roaming"),
  })[SYSTEM]

/** Windows has no user ids. There, a folder is private because it lies in the person's profile. */
export const isOwnUid = (uid: number | bigint): boolean => ON_WINDOWS || Number(uid) === process.getuid?.()

export const isForeign = (folder: string): boolean => !isOwnUid(statSync(folder).uid)

/** Where a command-line program keeps its config, its state and its sockets. macOS follows Linux in this. */
export const usualFolders = (name: string, env: NodeJS.ProcessEnv) => {
  if (ON_WINDOWS) {
    const local = join(env.LOCALAPPDATA || join(homeOf(env), "AppData", "Local"), name)
    return { config: join(appSettingsFolder(env), name), state: join(local, "state"), run: () => local }
  }
  const uid = process.getuid?.()
  return {
    config: join(env.XDG_CONFIG_HOME || join(homeOf(env), ".config"), name),
    state: join(env.XDG_STATE_HOME || join(homeOf(env), ".local", "state"), name),
    // Not TMPDIR, which differs between a terminal, an SSH login and a service.
    run: (): string =>
      [env.XDG_RUNTIME_DIR, `/run/user/${uid}`].find((folder) => folder && existsSync(folder)) ??
      `/tmp/${name}-${uid}`,
  }
}

/** The address on which a server listens for this socket file. On Windows it is a pipe that is named after the file. */
export const listenAddress = (file: string): string =>
  ON_WINDOWS ? `\\\\.\\pipe\\${file.replace(/[\\/:]/g, "-")}` : file

/**
 * The address that a client connects to. Any user of Windows can take a pipe's name while it is free, and pose as
 * the server. So a server that has got the name writes its pid to the file, and only then is the pipe used.
 * Otherwise this returns an address at which nothing can listen.
 */
export const dialAddress = (file: string): string => {
  if (!ON_WINDOWS) return file
  try {
    // It throws for a process that has ended, and for one of another user's.
    const pid = Number(readFileSync(file, "utf8"))
    if (pid > 0 && process.kill(pid, 0)) return listenAddress(file)
  } catch {
    // No server of this user's has the pipe.
  }
  return `${file}.absent`
}
