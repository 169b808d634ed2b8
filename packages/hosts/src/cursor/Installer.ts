// Wires Cursor to c3.
import { downloadFolder, type Paths } from "@c3/core/runtime/Paths"
import { homeOf, SYSTEM } from "@c3/util/system/Platform"
import { join } from "node:path"
import { allowing, fileInstaller, mcpServer, type Part } from "../shared/FileInstaller.ts"
import { CARD_HOOK_SECONDS, HOOK_SECONDS, hookCommand } from "../shared/HookedHost.ts"

export const cursorFile = (env: NodeJS.ProcessEnv, ...names: Array<string>): string =>
  join(homeOf(env), ".cursor", ...names)

export const cliConfig = (env: NodeJS.ProcessEnv): string => {
  const underXdg = SYSTEM !== "macOS" && env.XDG_CONFIG_HOME && join(env.XDG_CONFIG_HOME, "cursor")
  return join(env.CURSOR_CONFIG_DIR || underXdg || cursorFile(env), "cli-config.json")
}

/** Each starts with a heading, because Cursor's menu would show front matter as the description. */
const COMMANDS = {
  "c3-attach":
    "# Attach to a chat topic\n\nCall c3's `attach` tool with `expr` set to exactly this text, which may be empty: $ARGUMENTS\n\nIf it gives a proposal, ask me and do not choose for me.",
  "c3-detach": "# Leave the chat topic\n\nCall c3's `detach` tool, and say what it did.",
  "c3-fetch":
    "# Read the held chat messages\n\nCall c3's `fetch_queue` tool with `limit` \"all\". Act on the messages, and answer them with c3's `reply` tool.",
  "c3-topics": "# List the chat topics\n\nCall c3's `topics` tool, and show me the list.",
}

const hookPart =
  (paths: Paths["Type"], env: NodeJS.ProcessEnv) =>
  (event: string, more = {}): Part => ({
    path: cursorFile(env, "hooks.json"),
    keys: ["hooks", event],
    as: "item",
    value: { command: hookCommand(paths, "cursor", event), timeout: HOOK_SECONDS, ...more },
  })

export const cursorInstaller = fileInstaller({
  host: "cursor",
  label: "Cursor",
  program: "cursor-agent",
  folder: cursorFile,
  parts: (paths, env) => {
    const path = cursorFile(env, "hooks.json")
    const hook = hookPart(paths, env)
    return [
      mcpServer(cursorFile(env, "mcp.json"), paths),
      { path, keys: ["version"], as: "default", value: 1 },
      // Each follow-up is a message that a person sent, so their number needs no cap.
      hook("stop", { loop_limit: null }),
      hook("beforeSubmitPrompt"),
      hook("afterMCPExecution"),
      { path: cliConfig(env), keys: ["permissions", "deny"], as: "default", value: [] },
      ...allowing(cliConfig(env), "Mcp(c3:*)", `Read(${downloadFolder(paths)}/**)`),
      ...Object.entries(COMMANDS).map(([name, text]) => ({
        path: cursorFile(env, "commands", `${name}.md`),
        text,
      })),
    ]
  },
  newer: {
    gives: "answers and approvals in chat",
    parts: (paths, env) => {
      const hook = hookPart(paths, env)
      return [hook("afterAgentResponse"), hook("beforeShellExecution", { timeout: CARD_HOOK_SECONDS })]
    },
  },
  afterInstall: [
    "Approve the server once with `agent mcp enable c3`. Then start Cursor and type /c3-attach.",
  ],
})
