// Starts the broker as a detached process, with the environment that was recorded for it.
import type { ChildProcess } from "node:child_process"
import { closeSync, existsSync, fstatSync, openSync, readFileSync, truncateSync } from "node:fs"
import { claimFolder, environmentFile, type Folders, startLog } from "./folders.ts"
import { nodesAtHand } from "./lastingPaths.ts"

/** How `c3 daemon` exits when another one holds the lock. */
export const ALREADY_RUNNING = 3

const MAX_START_LOG = 64 * 1024

const BASICS =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_ALL|TZ|TMPDIR|SSH_AUTH_SOCK|C3_(?!(BOT_TOKEN|RECORDED|SERVICE|SESSION|TREE|DESKTOP_SESSION|CLAUDE_PLUGIN)$)\w+)$/i
/** Many programs on Windows do not start without these. */
const WINDOWS_BASICS =
  /^(SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|USER(PROFILE|NAME|DOMAIN)|HOME(DRIVE|PATH)|(LOCAL)?APPDATA|TE?MP|PROGRAM(DATA|FILES(\(X86\))?))$/i
const SETTINGS =
  /^(XDG_\w+_(HOME|DIR)|(HTTPS?|NO|ALL)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|CLAUDE_CONFIG_DIR|CODEX_HOME|GROK_HOME|GNUPGHOME|GIT_SSH(_COMMAND)?|GIT_CONFIG_GLOBAL|DBUS_SESSION_BUS_ADDRESS)$/i

const pick = (env: NodeJS.ProcessEnv, ...patterns: ReadonlyArray<RegExp>): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => patterns.some((pattern) => pattern.test(name))))

/** What setup and install record for a daemon that is started later. No host's session variable is in it. */
export const environmentToRecord = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  pick(env, BASICS, WINDOWS_BASICS, SETTINGS)

export const recordedEnvironment = (folders: Folders): NodeJS.ProcessEnv =>
  existsSync(environmentFile(folders))
    ? (JSON.parse(readFileSync(environmentFile(folders), "utf8")) as NodeJS.ProcessEnv)
    : pick(process.env, BASICS, WINDOWS_BASICS)

const daemonEnvironment = (folders: Folders): NodeJS.ProcessEnv => {
  const { TMPDIR, ...recorded } = recordedEnvironment(folders)
  const { SSH_AUTH_SOCK } = process.env
  return {
    ...recorded,
    // Each login has an agent socket of its own, so the recorded one may be long gone.
    ...(SSH_AUTH_SOCK && existsSync(SSH_AUTH_SOCK) && { SSH_AUTH_SOCK }),
    // Some shells make a temporary folder of their own, which goes when they end.
    ...(TMPDIR && existsSync(TMPDIR) && { TMPDIR }),
    C3_RECORDED: "1",
    C3_CONFIG_DIR: folders.config,
    C3_STATE_DIR: folders.state,
    C3_RUN_DIR: folders.run,
  }
}

/** Starts a daemon that outlives the caller. */
export const spawnDaemon = (
  folders: Folders,
  launcher: string,
  env = daemonEnvironment(folders),
  node = nodesAtHand(folders, launcher)[0] ?? "node",
): ChildProcess => {
  claimFolder(folders.state)
  // OpenCode ends all that its MCP servers have started. `c3 start` exits, which leaves the daemon with no parent.
  const verb = process.argv.slice(2, 5).join(" ") === "adapter --host opencode" ? "start" : "daemon"
  const log = openSync(startLog(folders), "a", 0o600)
  try {
    // By its path, since Windows cannot truncate a file that was opened for appending.
    if (fstatSync(log).size > MAX_START_LOG) truncateSync(startLog(folders))
    // Loaded here because most adapters never need it, and it would add to every start.
    const child = process.getBuiltinModule("node:child_process").spawn(node, [launcher, verb], {
      cwd: folders.state,
      env,
      detached: true,
      windowsHide: true,
      stdio: ["ignore", log, log],
    })
    child.unref()
    return child
  } finally {
    closeSync(log)
  }
}
