// Wires dcode to c3.
import type { Paths } from "@c3/core/runtime/Paths"
import { homeOf } from "@c3/util/system/Platform"
import { join } from "node:path"
import { fileInstaller, mcpServer, type Part } from "../shared/FileInstaller.ts"
import { CARD_HOOK_SECONDS, HOOK_SECONDS, hookCommand, hookWords } from "../shared/HookedHost.ts"

const SKILLS = [
  {
    name: "c3-attach",
    description: "Attach this session to a chat topic through c3",
    steps:
      "Call `c3_attach`. If the user wrote anything after the skill's name, pass exactly that as `expr`; otherwise pass no arguments. If the result is a proposal, show the choices and let the user pick. If messages are waiting and none is pushed to you, read them with `c3_fetch_queue`.",
  },
  {
    name: "c3-fetch",
    description: "Read the chat messages that c3 holds for this session",
    steps:
      'Call `c3_fetch_queue`, with the number that the user gave as `limit`, or else "all". Act on the messages in order, and answer them with `c3_reply`.',
  },
  {
    name: "c3-topics",
    description: "List c3's chat topics, and which session holds each",
    steps: "Call `c3_topics` and show the list as it is. Do not attach to any topic.",
  },
]

const folderOf = (env: NodeJS.ProcessEnv): string => join(homeOf(env), ".deepagents")

export const hooksFile = (env: NodeJS.ProcessEnv): string => join(folderOf(env), "hooks.json")

const hooks = (paths: Paths["Type"], env: NodeJS.ProcessEnv): ReadonlyArray<Part> => {
  const hook = (event: string, handler = {}, group = {}): Part => {
    // With `argv` no shell comes between, so the hook's parent is dcode itself.
    const runs = { command: hookCommand(paths, "dcode", event), argv: hookWords(paths, "dcode", event) }
    const value = { ...group, hooks: [{ type: "command", ...runs, timeout: HOOK_SECONDS, ...handler }] }
    return { path: hooksFile(env), keys: ["hooks", event], as: "item", value }
  }
  return [
    ...["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"].map((event) => hook(event)),
    hook("PermissionRequest", {
      timeout: CARD_HOOK_SECONDS,
      statusMessage: "Waiting for c3. If it has asked in your chat, answer there, or press Esc to stop",
    }),
    hook("Notification", {}, { matcher: "agent_needs_input" }),
  ]
}

export const dcodeInstaller = fileInstaller({
  host: "dcode",
  label: "dcode",
  program: "dcode",
  folder: folderOf,
  parts: (paths, env) => [
    mcpServer(join(folderOf(env), ".mcp.json"), paths, ["--host", "dcode"]),
    ...SKILLS.map(({ name, description, steps }) => ({
      path: join(folderOf(env), "agent", "skills", name, "SKILL.md"),
      text: `---\nname: ${name}\ndescription: ${description}\n---\n\n${steps}\n`,
    })),
  ],
  newer: { gives: "answers and approvals in chat, and replies that do not wait at the desk", parts: hooks },
  afterInstall: [
    "Start dcode with DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET=1, or messages wait until you run /skill:c3-fetch.",
    "Then attach with /skill:c3-attach, or send /attach in the chat.",
  ],
})
