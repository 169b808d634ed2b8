// Antigravity. One adapter may serve several conversations. Each names itself in every call, and is a session.
import type { Hello } from "@c3/core/ports/Hello"
import { sessionInfo, type ToolCall } from "@c3/core/ports/HostDriver"
import type { Connection } from "@c3/core/ports/SessionState"
import { Effect, Schema } from "effect"
import { AT_TURN_END, findHolder, hookedHost } from "../shared/TurnEnd.ts"

const HOST = { host: "agy", label: "Antigravity" }
const CONVERSATION = "antigravity.google/conversation_id"

const Payload = Schema.Struct({
  conversationId: Schema.NonEmptyString,
  transcriptPath: Schema.optional(Schema.NullOr(Schema.String)),
  terminationReason: Schema.optional(Schema.String),
})

interface Served {
  readonly hello: Hello
  readonly hostPid: number
  readonly conversations: Map<string, Connection>
}

export const attachedAgy = hookedHost(HOST.host, Payload, (link) => {
  const adapters = new Set<Served>()

  const join = Effect.fnUntraced(
    function* ({ hello, conversations }: Served, conversation: string) {
      const info = { ...sessionInfo(HOST, hello), id: `${hello.instance}:${conversation}` }
      const own =
        conversations.get(conversation) ??
        (yield* link.connectPulling(info, { reason: AT_TURN_END, conversation }))
      conversations.set(conversation, own)
      return own
    },
    Effect.uninterruptible,
    Effect.unsafeMakeSemaphore(1).withPermits(1),
  )

  return {
    ...HOST,
    recognises: ({ client }) => client.name === "antigravity-client",

    onHook: Effect.fnUntraced(function* (event, payload, pid) {
      if (event !== "Stop") return undefined
      const { conversationId: conversation, transcriptPath: transcript } = payload
      const session = yield* findHolder(link, { ...HOST, conversation, pid }, adapters, (it) =>
        join(it, conversation),
      )
      const mayGoOn = payload.terminationReason === "NO_TOOL_CALL"
      const reason = session && (yield* link.turnEnd.next(session, transcript ?? undefined, mayGoOn))
      return reason === undefined ? undefined : { decision: "continue", reason }
    }),

    connect: Effect.fn("Agy.connect")(function* ({ hello }) {
      const adapter: Served = { hello, hostPid: hello.parentPid, conversations: new Map() }
      const forget = Effect.sync(() => adapters.delete(adapter))
      adapters.add(adapter)
      yield* Effect.addFinalizer(() => forget)
      for (const { info, conversation } of link.sessions(HOST.host))
        if (conversation !== null && info.id === `${hello.instance}:${conversation}`)
          yield* join(adapter, conversation)

      const sessionFor = ({ meta: { [CONVERSATION]: id } }: ToolCall): Effect.Effect<Connection> =>
        join(adapter, typeof id === "string" && id ? id : hello.instance)
      return {
        info: sessionInfo(HOST, hello),
        sessionFor,
        aroundTool: (call, run) =>
          Effect.flatMap(sessionFor(call), ({ session }) => link.turnEnd.aroundTool(session, call, run)),
        beforeEnd: Effect.gen(function* () {
          yield* forget
          for (const { session, end } of adapter.conversations.values())
            yield* Effect.zipRight(link.turnEnd.confirm(session), end)
        }),
      }
    }),
  }
})
