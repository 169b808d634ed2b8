// Where coding agents keep a project's settings. Whoever writes there chooses what they run without asking.

export const HOST_FOLDERS = [".claude", ".codex", ".gemini", ".grok", ".cursor", ".opencode", ".pi"]

/** The files, and the folders inside one that has other uses. */
export const OTHER_HOST_SETTINGS = [
  ".mcp.json",
  "opencode.json",
  "opencode.jsonc",
  ".github/hooks",
  ".github/extensions",
  ".github/copilot",
]
