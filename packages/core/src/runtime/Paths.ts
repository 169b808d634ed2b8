// c3's folders, and the files in them.
import { Context } from "effect"
import { join } from "node:path"

export interface Folders {
  /** Holds `mappings.json`. */
  readonly config: string
  readonly state: string
  readonly run: string
}

/** Where c3 keeps things, and how to start this very c3 again. */
export class Paths extends Context.Tag("c3/core/Paths")<
  Paths,
  Folders & {
    /** The absolute path of `bin/c3.cjs`. Run it with `nodeOf`. */
    readonly launcher: string
    /** Set when an upgrade would remove `process.execPath`. */
    readonly node?: string | undefined
    /** The folder of the built bundles. */
    readonly dist: string
  }
>() {}

/** The Node to write into a config, or to start later. */
export const nodeOf = ({ node }: Paths["Type"]): string => node ?? process.execPath

/** What an installer writes into a host's config, because hosts strip the environment. */
export const pinnedEnvironment = (folders: Folders): Record<string, string> => ({
  C3_CONFIG_DIR: folders.config,
  C3_STATE_DIR: folders.state,
  C3_RUN_DIR: folders.run,
})

export const configFile = (folders: Folders): string => join(folders.config, "mappings.json")
export const databaseFile = (folders: Folders): string => join(folders.state, "c3.db")
export const logFile = (folders: Folders): string => join(folders.state, "broker.log")
/** HTTP for the CLI and for host plugins. Like each socket, it is reached through `dialAddress`. */
export const controlSocket = (folders: Folders): string => join(folders.run, "c3-control.sock")
/** One hello line, then MCP. */
export const mcpSocket = (folders: Folders): string => join(folders.run, "c3-mcp.sock")
/** Adapter wire v1. */
export const wireSocket = (folders: Folders): string => join(folders.run, "c3.sock")
export const pidFile = (folders: Folders): string => join(folders.run, "c3-broker.pid")
export const undoFolder = (folders: Folders): string => join(folders.state, "undo")
export const worktreeFolder = (folders: Folders): string => join(folders.state, "worktrees")
/** Installers let hosts read this folder without asking. */
export const downloadFolder = (folders: Folders): string => join(folders.state, "downloads")
