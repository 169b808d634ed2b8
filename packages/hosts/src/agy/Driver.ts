// Antigravity. One adapter may serve several conversations. Each names itself in every call, and is a session.
import type { Hello } from "@c3/core/ports/Hello"
import { sessionInfo, type ToolCall } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Connection } from "@c3/core/ports/SessionState"
import { Effect, Schema } from "effect"
import { type HookedDriver, hookedHost } from "../shared/HookedHost.ts"
import { adapterAbove, AT_TURN_END, holderOf } from "../shared/TurnEnd.ts"

const HOST = { host: "agy", label: "Antigravity" }
const CONVERSATION = "antigravity.google/conversation_id"
/** Builds differ in what they call a turn that the model ended. */
const NORMAL_END = /^(NO_TOOL_CALL|model_stop)$/i

const Payload = Schema.Struct({
  conversationId: Schema.NonEmptyString,
  transcriptPath: Schema.optional(Schema.NullOr(Schema.String)),
  terminationReason: Schema.optional(Schema.String),
  modelName: Schema.optional(Schema.NullOr(Schema.String)),
})

interface Served {
  readonly hello: Hello
  readonly hostPid: number
  readonly conversations: Map<string, Connection>
  /** The conversation that only its hook has named. */
  listed?: string | undefined
}

const make = Effect.gen(function* () {
  const link = yield* HostLink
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

  /** Lets a conversation that has never called c3 be attached from chat. Only the latest such one is kept. */
  const list = Effect.fnUntraced(function* (adapter: Served, conversation: string) {
    const { conversations, listed = "" } = adapter
    if (conversations.has(conversation)) return
    const earlier = conversations.get(listed)
    adapter.listed = conversation
    if (earlier?.session.route === null && conversations.delete(listed)) yield* earlier.end
    yield* join(adapter, conversation)
  })

  return {
    ...HOST,
    recognises: ({ client }) => client.name === "antigravity-client",

    onHook: Effect.fnUntraced(function* ({ event, pid }, payload) {
      if (event !== "Stop") return undefined
      const { conversationId: conversation, transcriptPath: transcript, modelName: model } = payload
      const adapter = holderOf(link, HOST.host, conversation) ? undefined : yield* adapterAbove(pid, adapters)
      if (adapter && adapters.has(adapter)) yield* list(adapter, conversation)
      for (const own of [...adapters].flatMap((it) => it.conversations.get(conversation) ?? []))
        if (model) yield* own.report({ _tag: "FactsChanged", facts: { model: { id: model, label: model } } })
      const session = holderOf(link, HOST.host, conversation)
      const mayGoOn = NORMAL_END.test(payload.terminationReason ?? "")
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
        Effect.suspend(() => {
          if (adapter.listed === id) adapter.listed = undefined
          return join(adapter, typeof id === "string" && id ? id : hello.instance)
        })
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
  } satisfies HookedDriver<typeof Payload.Type>
})

export const attachedAgy = hookedHost(HOST.host, Payload, make)
