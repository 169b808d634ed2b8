// Turns the options of a session into Claude Code's arguments, its variables and the request that opens the session.
import type {
  HookCallback,
  HookEvent,
  Options,
  PermissionResult,
  PermissionUpdate,
  Settings,
} from "@anthropic-ai/claude-agent-sdk"

/** What Claude Code says about a call that it asks permission for. */
export interface Details {
  /** Aborted when Claude Code withdraws the request. */
  readonly signal: AbortSignal
  readonly toolUseID: string
  readonly agentID: string | undefined
  readonly suggestions: Array<PermissionUpdate> | undefined
  readonly decisionReason: string | undefined
  readonly decisionReasonType: string | undefined
  readonly matchedAskRule: object | undefined
}

/** The part of the Agent SDK's options that c3 uses, with the same meanings. */
export interface QueryOptions extends Pick<
  Options,
  | "disallowedTools"
  | "effort"
  | "enableFileCheckpointing"
  | "env"
  | "forkSession"
  | "includePartialMessages"
  | "maxBudgetUsd"
  | "mcpServers"
  | "model"
  | "permissionMode"
  | "persistSession"
  | "resume"
  | "settingSources"
  | "strictMcpConfig"
  | "toolConfig"
> {
  readonly settings?: Settings
  readonly tools?: Array<string>
  readonly systemPrompt?: { type: "preset"; preset: "claude_code"; snapshot?: boolean; append?: string }
  readonly hooks?: Partial<Record<HookEvent, Array<{ hooks: Array<HookCallback> }>>>
  readonly canUseTool?: (
    tool: string,
    input: Record<string, unknown>,
    details: Details,
  ) => Promise<PermissionResult>
}

/** Each value is joined to its flag, so that one which starts with a dash is not taken for another flag. */
export const argumentsOf = (options: QueryOptions): ReadonlyArray<string> =>
  Object.entries({
    print: true,
    verbose: true,
    "input-format": "stream-json",
    "output-format": "stream-json",
    "include-partial-messages": options.includePartialMessages,
    "permission-mode": options.permissionMode,
    "permission-prompt-tool": options.canUseTool && "stdio",
    model: options.model,
    effort: options.effort,
    "max-budget-usd": options.maxBudgetUsd,
    resume: options.resume,
    "fork-session": options.forkSession,
    "no-session-persistence": options.persistSession === false,
    tools: options.tools?.join(),
    disallowedTools: options.disallowedTools?.join(),
    "strict-mcp-config": options.strictMcpConfig,
    // The servers' variables hold a secret, so they go in the opening request. Other users can read arguments.
    "await-initialize": options.mcpServers !== undefined,
    "setting-sources": options.settingSources?.join(),
    settings: options.settings && JSON.stringify(options.settings),
  }).flatMap(([flag, value]) =>
    value === undefined || value === false ? [] : value === true ? `--${flag}` : `--${flag}=${value}`,
  )

export const variablesOf = (options: QueryOptions): Record<string, string | undefined> => {
  const preview = options.toolConfig?.askUserQuestion?.previewFormat
  return {
    BUN_ENABLE_CRASH_REPORTING: "0",
    ...(options.enableFileCheckpointing && { CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING: "true" }),
    ...(preview && { CLAUDE_CODE_QUESTION_PREVIEW_FORMAT: preview }),
    ...options.env,
  }
}

/** The opening request, and the hooks by the ids that it gives them. */
export const openingOf = ({ hooks, systemPrompt, mcpServers }: QueryOptions) => {
  const callbacks = new Map<string, HookCallback>()
  const register = (callback: HookCallback): string => {
    const id = `hook_${callbacks.size}`
    callbacks.set(id, callback)
    return id
  }
  const named = Object.entries(hooks ?? {}).map(
    ([event, matchers]) =>
      [event, matchers.map((it) => ({ hookCallbackIds: it.hooks.map(register) }))] as const,
  )
  const fields = {
    hooks: hooks && Object.fromEntries(named),
    ...(systemPrompt
      ? { appendSystemPrompt: systemPrompt.append, systemPromptSnapshot: systemPrompt.snapshot }
      : { systemPrompt: [""] }),
    mcpServers,
  }
  return { fields, callbacks }
}
