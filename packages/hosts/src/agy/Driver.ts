import type { Hello } from "@c3/core/ports/Hello"
import type { HostDriver, ToolCall } from "@c3/core/ports/HostDriver"
import { type Connection } from "@c3/core/ports/SessionState"
import { Sessions } from "@c3/core/sessions/Sessions"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { pullPort } from "@c3/ipc/mcp/UnknownHost"
import { Effect, Schema } from "effect"
import { AT_TURN_END, makeTurnEnd, serveHook } from "../shared/TurnEnd.ts"

const HOST = { host: "agy", label: "Antigravity" }
const CONVERSATION = "antigravity.google/conversation_id"

const Payload = Schema.Struct({
  conversationId: Schema.NonEmptyString,
  transcriptPath: Schema.optional(Schema.NullOr(Schema.String)),
  terminationReason: Schema.optional(Schema.String),
})

interface Adapter {
  readonly hello: Hello
  /** The host's. */
  readonly pid: number
  readonly conversations: Map<string, Connection>
}

const traits = ({ cwd }: Hello) => ({ cwd, interactive: true, reportsAnswers: false })

/** One adapter may serve several conversations. Each names itself in every call, and is a session of its own. */
export const makeAgyDriver = Effect.gen(function* () {
  const hub = yield* SessionHub
  const sessions = yield* Sessions
  const turnEnd = yield* makeTurnEnd(HOST.host)
  const adapters = new Set<Adapter>()

  const join = Effect.fnUntraced(
    function* ({ hello, pid, conversations }: Adapter, conversation: string) {
      const known = conversations.get(conversation)
      if (known) return known
      const info = { ...HOST, ...traits(hello), id: `${hello.instance}:${conversation}`, pid }
      const connection = yield* hub.connect(info, pullPort(HOST.label))
      conversations.set(conversation, connection)
      yield* connection.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: AT_TURN_END } })
      yield* connection.report({ _tag: "Identified", conversation })
      return connection
    },
    Effect.uninterruptible,
    (yield* Effect.makeSemaphore(1)).withPermits(1),
  )

  yield* serveHook(
    HOST.host,
    Payload,
    Effect.fnUntraced(function* (event, { conversationId, transcriptPath, terminationReason }, pid) {
      if (event !== "Stop") return undefined
      if (!turnEnd.holding(conversationId)) {
        const adapter = yield* turnEnd.returningTo(conversationId, pid, [...adapters])
        if (adapter && adapters.has(adapter)) yield* join(adapter, conversationId)
      }
      const session = turnEnd.holding(conversationId)
      const reason =
        session && (yield* turnEnd.turnEnded(session, transcriptPath, terminationReason === "NO_TOOL_CALL"))
      return reason === undefined ? undefined : { decision: "continue", reason }
    }),
  )

  return {
    ...HOST,
    recognises: ({ client }) => client.name === "antigravity-client",
    connect: Effect.fn("Agy.connect")(function* ({ hello }) {
      const adapter: Adapter = { hello, pid: hello.parentPid, conversations: new Map() }
      const forget = Effect.sync(() => adapters.delete(adapter))
      yield* Effect.acquireRelease(
        Effect.sync(() => adapters.add(adapter)),
        () => forget,
      )
      for (const { info, conversation } of sessions.all())
        if (conversation !== null && info.id === `${hello.instance}:${conversation}`)
          yield* join(adapter, conversation)

      const sessionFor = ({ meta }: ToolCall): Effect.Effect<Connection> =>
        join(
          adapter,
          typeof meta[CONVERSATION] === "string" && meta[CONVERSATION] ? meta[CONVERSATION] : hello.instance,
        )
      return {
        info: traits(hello),
        sessionFor,
        aroundTool: (call, run) =>
          Effect.flatMap(sessionFor(call), ({ session }) => turnEnd.aroundTool(session, call, run)),
        beforeEnd: Effect.flatMap(forget, () =>
          Effect.forEach(
            adapter.conversations.values(),
            ({ session, end }) => Effect.zipRight(turnEnd.confirm(session), end),
            { discard: true },
          ),
        ),
      }
    }),
  } satisfies HostDriver
})
