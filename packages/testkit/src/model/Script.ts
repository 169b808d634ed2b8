// What a test tells the scripted model to do, whatever the wire format.
export interface ToolUse {
  readonly name: string
  readonly input: Readonly<Record<string, unknown>>
}

export interface ToolResult {
  readonly text: string
  readonly failed: boolean
}

/** One request to the model, whatever the wire format. */
export interface ModelRequest {
  /** The id that the host asked for. */
  readonly model?: string | undefined
  /** The names of the tools on offer. */
  readonly tools: ReadonlyArray<string>
  /** Everything said to the model since it last spoke, apart from tool results. */
  readonly said: string
  /** The results of the tools it last called. */
  readonly results: ReadonlyArray<ToolResult>
  /** The instructions and the whole conversation, as text. */
  readonly transcript: string
}

interface Tokens {
  /** Read afresh, so without `cached`. */
  readonly input: number
  readonly output: number
  /** Read from the prompt cache. */
  readonly cached?: number
}

export interface ModelReply {
  readonly text: string
  readonly calls: ReadonlyArray<ToolUse>
  readonly tokens: Required<Tokens>
  /** How much of a subscription's 5-hour and weekly limits the service says is used, from 0 to 1. */
  readonly planUse?: readonly [fiveHour: number, weekly: number] | undefined
}

export interface ServiceError {
  readonly status: number
  readonly error: string
  /** Makes a 429 a subscription's usage limit, which ends at this time, in epoch milliseconds. */
  readonly resetsAt?: number
}

/**
 * What the model does next: it speaks and calls tools, or the service refuses the request.
 * Calls with no `text` come with `NARRATION`, as a real model's do. `text: ""` makes them silent.
 */
export type ModelStep = (Partial<Omit<ModelReply, "tokens">> & { readonly tokens?: Tokens }) | ServiceError

const NARRATION = "One moment."

export const serverError: ServiceError = { status: 500, error: "Internal server error" }

export const usageLimit = (resetsAt: number): ServiceError => ({
  status: 429,
  error: "The usage limit has been reached",
  resetsAt,
})

/** One step that makes the calls of all these steps at once. */
export const together = (...steps: ReadonlyArray<{ readonly calls: ReadonlyArray<ToolUse> }>): ModelStep => ({
  calls: steps.flatMap(({ calls }) => calls),
})

export const withDefaults = (step: ModelStep): ModelReply | ServiceError => {
  if ("error" in step) return step
  const { calls = [], text = calls.length > 0 ? NARRATION : "", tokens, planUse } = step
  return { text, calls, planUse, tokens: { input: 10, output: 10, cached: 0, ...tokens } }
}

/** Plays the model. `hangUp` fires when the host stops waiting. */
export type Script = (request: ModelRequest, hangUp: AbortSignal) => ModelStep | Promise<ModelStep>
