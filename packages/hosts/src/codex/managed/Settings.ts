// What c3 lays over the person's own Codex settings.
import type { Launch } from "@c3/core/ports/Runner"
import { Predicate, Record } from "effect"
import { type Table, table } from "../../shared/FolderSettings.ts"
import { codexHome, SERVER_NAME, TOOL_TIMEOUT_SECONDS } from "../protocol/Home.ts"
import type { Params } from "../protocol/Protocol.ts"
import { profileFor, profileName } from "./Profile.ts"
import { OFFLINE, type Sandbox } from "./Sandbox.ts"

export type Overrides = Omit<Params<"thread/start">, "ephemeral">

const TOOL_FEATURES = [
  "shell_tool",
  "view_image",
  "multi_agent",
  "goals",
  "apps",
  "plugins",
  "image_generation",
]

/** `writes` asks for every tool that is not marked as read-only. */
const asking = (settings: unknown, key: string): Table => ({
  [key]: table(settings)[key] === "prompt" ? "prompt" : "writes",
})

const askingServer = (server: unknown): Table => ({
  ...asking(server, "default_tools_approval_mode"),
  tools: Record.map(table(table(server).tools), (tool) => asking(tool, "approval_mode")),
})

/**
 * What c3 lays over the person's `own` config. In a read-only sandbox a command may read freely, and has to ask
 * before it writes or reaches the network.
 */
export const overridesFor = (
  { program, model, effort, persona, tools }: Launch,
  own: Table,
  trust: object | undefined,
  denied: ReadonlyArray<string>,
  sandbox: Sandbox | undefined,
): Overrides => ({
  cwd: program.cwd,
  model,
  approvalPolicy: "on-request",
  approvalsReviewer: "user",
  permissions: sandbox ? OFFLINE : profileName(own),
  developerInstructions:
    persona && [own.developer_instructions, persona].filter(Predicate.isString).join("\n\n"),
  config: {
    permissions: { [profileName(own)]: profileFor(own, denied) },
    ...(effort && { model_reasoning_effort: effort }),
    ...(tools
      ? {
          // The only way for an approved command to reach the network.
          features: { exec_permission_approvals: true },
          "hooks.state": trust,
          // Its list is the checklist in chat.
          ...(!table(own.tools).update_plan && { "tools.update_plan.enabled": true }),
          mcp_servers: {
            ...Record.map(table(own.mcp_servers), askingServer),
            // The installed server has this name too, so there is only ever one.
            [SERVER_NAME]: {
              ...tools,
              enabled: true,
              // Hooks start no server, and Codex would otherwise start this one only for a tool call.
              required: true,
              default_tools_approval_mode: "approve",
              tool_timeout_sec: TOOL_TIMEOUT_SECONDS,
            },
          },
        }
      : {
          mcp_servers: Record.map(table(own.mcp_servers), () => ({ enabled: false })),
          features: Object.fromEntries(TOOL_FEATURES.map((name) => [name, false])),
          web_search: "disabled",
        }),
    ...sandbox?.configFrom(profileFor(own, denied)),
  },
})

/** Whether the person has set this MCP tool to ask each time. */
export const alwaysAsks = (own: Table, server: string, tool: string): boolean => {
  const settings = table(table(own.mcp_servers)[server])
  return (
    (table(table(settings.tools)[tool]).approval_mode ?? settings.default_tools_approval_mode) === "prompt"
  )
}

/** Where Codex keeps its databases. */
export const databaseFolder = ({ program: { env } }: Launch, own: Table): string =>
  [own.sqlite_home, env.CODEX_SQLITE_HOME].find(Predicate.isString) || codexHome(env)
