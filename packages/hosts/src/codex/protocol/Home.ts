// Codex's home folder, and c3's entry in its config.
import { homedir } from "node:os"
import { join, resolve } from "node:path"

/** c3's name among Codex's MCP servers. */
export const SERVER_NAME = "c3"

/** `ask` waits for a person, and Codex would give up on it after minutes. */
export const TOOL_TIMEOUT_SECONDS = 7 * 24 * 3600

/** Codex keeps `CODEX_HOME` from its MCP servers, so the installer passes it under this name. */
export const HOME_VARIABLE = "C3_CODEX_HOME"

export const codexHome = (env: NodeJS.ProcessEnv): string =>
  resolve(env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex"))

export const sharedSocket = (home: string): string =>
  join(home, "app-server-control", "app-server-control.sock")
