// Agents' tools, and their registry.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer, type Schema } from "effect"
import type { RouteId } from "../ports/Route.ts"
import type { SessionInfo } from "../ports/Session.ts"
import type { SessionState } from "../ports/SessionState.ts"

export interface ToolContext {
  readonly session: SessionState
  /** Names this call. Use it as a prompt's key: the prompt closes if the host cancels the call. */
  readonly key: string
  /** The result carries this fetch token, so its rows retire once the host shows that it has the result. */
  readonly awaitReceipt: (token: string) => Effect.Effect<void>
}

/** A tool that agents call. Hosts run it without asking, so anything risky must get its own confirmation. */
export interface Tool<Args = never, Json = never, R = never> {
  readonly name: string
  readonly description: string
  readonly input: Schema.Schema<Args, Json>
  /** Safe to run again, with the same key, after the broker died in mid-call. */
  readonly repeatable?: boolean
  readonly readOnly?: boolean
  offeredTo?(session: SessionInfo): boolean
  run(args: Args, context: ToolContext): Effect.Effect<string, Refusal, R>
}

const make = Effect.sync(() => {
  const tools = new Map<string, Tool<unknown, unknown>>()
  return {
    /** Only `Broker.ts` calls it. */
    register: (tool: Tool<unknown, unknown>) => Effect.sync(() => tools.set(tool.name, tool)),
    all: () => [...tools.values()],
    offeredTo: (session: SessionInfo) =>
      [...tools.values()].filter((tool) => tool.offeredTo?.(session) ?? true),
  }
})

export class Tools extends Context.Tag("c3/core/Tools")<Tools, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Tools, make)
}

/** The route that a tool acts on. Tools take no destination. */
export const heldRoute = ({ route }: SessionState): Effect.Effect<RouteId, Refusal> =>
  route === null
    ? refuse("This session is not attached to a topic. Ask the user which one, then call attach.")
    : Effect.succeed(route)

/** Where a tool's messages and cards go. */
export const chatRoute = (session: SessionState): Effect.Effect<RouteId, Refusal> =>
  session.info.reportsTo === undefined ? heldRoute(session) : Effect.succeed(session.info.reportsTo)
