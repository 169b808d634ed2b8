// How to start one ACP agent, and where it departs from the protocol or adds to it.
import type { Launch, Runner, RunnerError } from "@c3/core/ports/Runner"
import type { Effect, Scope } from "effect"
import type { ToolCall, TurnEnd } from "../protocol/Updates.ts"
import type { Calls } from "./Calls.ts"

/** A request or a notification from the agent. */
export interface Message {
  readonly method: string
  readonly params: unknown
}

export type Start = Pick<Launch, "program" | "skipFolderSettings">

export interface Preset extends Omit<Runner, "start" | "history" | "canFork"> {
  /** They start it as an ACP agent that asks before it changes anything. */
  readonly args: ReadonlyArray<string>
  /** One sentence on how to log in. */
  readonly login: string
  /** Returns the variables, and any further arguments, that this start needs. */
  readonly prepare?: (
    start: Start,
  ) => Effect.Effect<
    { readonly args?: ReadonlyArray<string>; readonly env: Readonly<Record<string, string>> },
    RunnerError,
    Scope.Scope
  >
  /** Sent as `_meta` when a session is made or loaded. */
  readonly sessionMeta?: Readonly<Record<string, unknown>>
  /** The `modes` of an agent that takes them without listing them. */
  readonly unlistedModes?: {
    readonly currentModeId: string
    readonly availableModes: ReadonlyArray<{ readonly id: string }>
  }
  /** After its last words in a turn it marks the todos in progress as done, though they are not. */
  readonly ticksTodosAtEnd?: boolean
  /** It sends a shell command as the call's title, and nowhere else. */
  readonly commandInTitle?: boolean
  /** The field of a call's input that only names the tool, and so is left off the card. */
  readonly tagField?: string
  /** For an agent whose requests leave out the input, and may come several to a call: the call to decide on. */
  complete?(started: ToolCall, asked: ToolCall): ToolCall
  /** Picks out calls of c3's own tools. */
  isOwn?(call: ToolCall): boolean
  /** Answers a request of its own. Undefined for one that it does not know. */
  answer?(request: Message, launch: Launch, calls: Calls): Effect.Effect<object | undefined>
  /** For an agent that sends its errors as text, and then ends the turn as usual: the error that this chunk is. */
  failureIn?(chunk: string): RunnerError | undefined
  /** For an agent that takes turns unprompted: how one ended, or whether work goes on that may start one. */
  background?(notification: Message): { readonly end?: TurnEnd; readonly working?: boolean } | undefined
}
