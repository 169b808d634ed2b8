// What the adapter tells the broker about its host and session.

/** The variables that tell the broker which host and session this is. Keys and the like stay behind. */
const FORWARDED = new RegExp(
  `^(${[
    "CLAUDE_CODE_(SESSION|MESSAGING|ENTRYPOINT)\\w*|CLAUDE_PROJECT_DIR|CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GROK_SESSION_ID|GROK_HOME",
    "DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET(_PATH)?",
    "C3_\\w+|HOME|XDG_RUNTIME_DIR|TMPDIR",
  ].join("|")})$`,
)

// It names a session and guards nothing, so it does without the start-up cost of node:crypto.
const instance = [Date.now(), process.pid, Math.floor(Math.random() * 2 ** 52)]
  .map((n) => n.toString(36))
  .join("-")
const cwd = process.cwd()

/** The first line of every connection. `Hello` in the ipc package is its schema. */
export const hello = (client: unknown, reconnect: boolean): object => ({
  c3: "hello",
  version: 1,
  instance,
  pid: process.pid,
  parentPid: process.ppid,
  cwd,
  env: Object.fromEntries(Object.entries(process.env).filter(([name]) => FORWARDED.test(name))),
  args: process.argv.slice(3),
  client: { name: "", ...(client as object) },
  reconnect,
})
