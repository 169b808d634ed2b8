import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, type Scope } from "effect"
import type { Hello } from "./Hello.ts"
import type { Session, SessionEvent, SessionInfo } from "./Session.ts"
import { type Connection } from "./SessionState.ts"

export interface ToolCall {
  readonly name: string
  readonly args: Readonly<Record<string, unknown>>
  /** The request's `_meta`. */
  readonly meta: Readonly<Record<string, unknown>>
  /** Stays the same when the adapter repeats the call to a restarted broker. */
  readonly id: string
}

/** A driver's end of one adapter connection. */
export interface HostLink {
  readonly hello: Hello
  /** Returns once core has committed the event. It waits for `connect` to return, so fork early reports. */
  report(event: SessionEvent): Effect.Effect<void>
  /** Tokens offered to this session that still lack a receipt. Look for them after a reconnect. */
  readonly unconfirmed: Effect.Effect<ReadonlyArray<string>>
  /** Sends the host an MCP notification. */
  notify(method: string, params: Record<string, unknown>): Effect.Effect<void>
  /** Has the adapter, which is the host's own child, connect to a Unix socket, write `data` and close. */
  writeAsChild(socketPath: string, data: string): Effect.Effect<void, Refusal>
}

export interface HostSession extends Session {
  readonly info: Pick<SessionInfo, "cwd" | "interactive" | "reportsAnswers">
  /**
   * Serves the unlisted MCP tool `hook`. The call is interrupted when the host cancels it or the connection
   * ends. The adapter repeats an unanswered one to a restarted broker, and while no broker can be reached it
   * answers with empty text itself.
   */
  hook?(call: ToolCall): Effect.Effect<string>
  /**
   * Forked when a fetch result, which ends with `token`, is about to be sent. Report `Received` on the host's
   * evidence. Without this, the host's answer to a ping is the receipt.
   */
  confirmFetch?(token: string, call: ToolCall): Effect.Effect<void>
  /** Runs before each listed tool, for hosts that reveal their identity only in a call. */
  beforeTool?(call: ToolCall): Effect.Effect<void>
  /** Wraps each listed tool, for a driver that follows what the model does or adds to a result. */
  aroundTool?(call: ToolCall, run: Effect.Effect<string, Refusal>): Effect.Effect<string, Refusal>
  /** Runs once the adapter has hung up: the last chance to report a receipt or an answer. */
  readonly beforeEnd?: Effect.Effect<void>
}

/**
 * For an adapter that is not a session itself: it carries calls for sessions that its driver has connected to
 * `SessionHub` by other means, and they outlive it. `link.report` does nothing for such a connection.
 */
export interface HostGateway extends Pick<HostSession, "hook" | "confirmFetch" | "aroundTool" | "beforeEnd"> {
  /** Decides which tools and instructions the host is given. */
  readonly info: HostSession["info"] & Pick<SessionInfo, "managed">
  sessionFor(call: ToolCall): Effect.Effect<Connection, Refusal>
}

/** A page that the host shows inside its own window. */
export interface McpApp {
  readonly uri: string
  readonly name: string
  readonly html: Effect.Effect<string, Refusal>
  /** The `_meta` of tools, by name: which one opens the page, and which the page may call. */
  readonly toolMeta: Readonly<Record<string, Record<string, unknown>>>
}

export interface HostDriver {
  readonly host: string
  readonly label: string
  recognises(hello: Hello): boolean
  /** Added to the MCP server's `capabilities.experimental`. */
  readonly experimental?: Record<string, object>
  /** Offers the MCP prompt `fetch-queue`, which the host shows as a slash command. */
  readonly fetchPrompt?: boolean
  readonly app?: McpApp
  /** Gives the reason when this connection should get no tools. It is the server's whole instruction. */
  idleBecause?(hello: Hello): Effect.Effect<string | undefined>
  /** Called before `initialize` is answered, so it must be quick. The scope closes with the connection. */
  connect(link: HostLink): Effect.Effect<HostSession | HostGateway, never, Scope.Scope>
}

/** The port of a session that c3 can neither wake nor control. */
export const pullPort = (
  label: string,
  why = `${label} cannot be controlled from chat. Do that where it runs.`,
): Session => ({
  deliver: () => refuse(why),
  answer: () => Effect.succeed(false),
  controls: { whyNot: () => why },
})
