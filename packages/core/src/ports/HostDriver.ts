// What a vendor's driver offers core. `HostLink` is the other direction.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, type Duration, Effect, type Scope } from "effect"
import type { Hello } from "./Hello.ts"
import type { Session, SessionInfo } from "./Session.ts"
import type { Connection } from "./SessionState.ts"

export interface ToolCall {
  readonly name: string
  readonly args: Readonly<Record<string, unknown>>
  /** The request's `_meta`. */
  readonly meta: Readonly<Record<string, unknown>>
  /** Stays the same when the adapter repeats the call to a restarted broker. */
  readonly id: string
}

/** A driver's end of one adapter's connection. */
export interface Adapter {
  readonly hello: Hello
  /** Sends the host an MCP notification. */
  notify(method: string, params: Record<string, unknown>): Effect.Effect<void>
  /** Has the adapter, which is the host's own child, connect to a Unix socket, write `data` and close. */
  writeAsChild(socketPath: string, data: string): Effect.Effect<void, Refusal>
}

/** How a driver serves one adapter's calls, which may belong to one session or to several. */
export interface HostGateway {
  /** Decides which tools and instructions the host is given. */
  readonly info: Pick<SessionInfo, "cwd" | "interactive" | "reportsAnswers" | "managed">
  /** Returns the session that makes this call, once core has heard of all that led up to the call. */
  sessionFor(call: ToolCall): Effect.Effect<Connection, Refusal>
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
  confirmFetch?(token: string): Effect.Effect<void>
  /** Wraps each listed tool, for a driver that follows what the model does or adds to a result. */
  aroundTool?(call: ToolCall, run: Effect.Effect<string, Refusal>): Effect.Effect<string, Refusal>
  /** Runs once the adapter has hung up, but not at a shutdown. End the sessions that die with the adapter here. */
  readonly beforeEnd?: Effect.Effect<void>
}

/** How long a call may wait for a person, in a host that gives up on longer ones. Provide it in `aroundTool`. */
export class CallTimeLimit extends Context.Tag("c3/core/CallTimeLimit")<CallTimeLimit, Duration.Duration>() {}

/** A page that the host shows inside its own window. */
interface McpApp {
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
  /** Returns the reason when this connection should get no tools. It is the server's whole instruction. */
  idleBecause?(hello: Hello): Effect.Effect<string | undefined>
  /** Called before `initialize` is answered, so it must be quick. The scope closes with the connection. */
  connect(adapter: Adapter): Effect.Effect<HostGateway, never, Scope.Scope>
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

/** Describes a session that is the adapter's host process, and whose answers reach the chat only by `reply`. */
export const sessionInfo = (
  { host, label }: Pick<HostDriver, "host" | "label">,
  hello: Hello,
): SessionInfo => {
  const { instance: id, parentPid: pid, cwd } = hello
  return { id, host, label, pid, cwd, interactive: true, reportsAnswers: false }
}

/** The gateway of an adapter that serves one session, which ends with it. */
export const gatewayTo = (own: Connection): HostGateway => ({
  info: own.session.info,
  sessionFor: () => Effect.succeed(own),
  beforeEnd: own.end,
})
