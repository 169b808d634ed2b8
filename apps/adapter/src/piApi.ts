// The part of Pi's API for extensions that c3 uses.
import type { Values } from "./extension/client.ts"

export interface Message {
  readonly role: string
  readonly content?: string | ReadonlyArray<{ readonly type: string; readonly text?: string }>
  readonly timestamp?: number
  readonly stopReason?: string
  readonly errorMessage?: string
  readonly usage?: Readonly<Record<"input" | "output" | "cacheRead" | "cacheWrite", number>> & {
    readonly cost: { readonly total: number }
  }
}

export interface Model {
  readonly provider: string
  readonly id: string
  readonly name: string
  readonly reasoning: boolean
  readonly thinkingLevelMap?: Readonly<Record<string, string | null>>
}

export interface Context {
  readonly mode: string
  readonly cwd: string
  readonly model: Model | undefined
  readonly scopedModels: ReadonlyArray<{ readonly model: Model }>
  readonly modelRegistry: { getAvailable(): ReadonlyArray<Model> }
  readonly signal: AbortSignal | undefined
  readonly sessionManager: {
    getSessionId(): string
    getBranch(): ReadonlyArray<{
      readonly type: string
      readonly timestamp: string
      readonly message?: Message
      readonly content?: Message["content"]
    }>
  }
  readonly ui: {
    select(title: string, options: Array<string>, how: { signal: AbortSignal }): Promise<string | undefined>
    notify(message: string, level: "info"): void
    setStatus(key: string, text: string | undefined): void
  }
  isIdle(): boolean
  abort(): void
  getContextUsage(): { readonly percent: number | null } | undefined
  compact(how: { onComplete(): void; onError(error: Error): void }): void
}

export interface ToolCall {
  readonly toolName: string
  readonly input: Values
}

interface Events {
  session_start: { readonly reason: string }
  session_shutdown: unknown
  session_compact: unknown
  input: { readonly source: string }
  before_agent_start: { readonly systemPromptOptions: { readonly sections: Record<string, string> } }
  agent_start: unknown
  agent_settled: { readonly aborted: boolean }
  message_end: { readonly message: Message }
  tool_call: ToolCall
  ui_prompt_start: { readonly title?: string }
  ui_prompt_end: unknown
  model_select: unknown
  thinking_level_select: unknown
}

export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void
  registerTool(tool: Values): void
  registerFlag(name: string, flag: { description: string; type: "boolean" }): void
  getFlag(name: string): unknown
  registerCommand(
    name: string,
    command: {
      description: string
      handler(args: string, context: { newSession(): Promise<unknown> }): unknown
    },
  ): void
  sendUserMessage(text: string, how: { deliverAs?: "steer"; expandPromptTemplates?: boolean }): void
  sendMessage(message: Values, how: { deliverAs: "steer"; triggerTurn: true }): void
  setModel(model: Model): Promise<boolean>
  getThinkingLevel(): string
  setThinkingLevel(level: string): void
}
