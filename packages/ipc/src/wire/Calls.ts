// The ops `tool_call`, `retranscribe` and `observe`.
import { Channels } from "@c3/core/outbound/Channels"
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { heldRoute } from "@c3/core/runtime/Tools"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Duration, Effect, Schema } from "effect"
import { makeToolRunner } from "../mcp/ToolRunner.ts"
import { makeObserve } from "../tools/Observe.ts"
import { amountFields, amountOf, peek } from "./Fetching.ts"
import { toInbound } from "./Inbound.ts"
import { always, field, type Ops, type Peer, withFields } from "./Peer.ts"
import { addressOf, isUnknownChannel, toHolder, topicFields } from "./Topics.ts"

const TOOLS = "reply react edit_message send_typing poll stop_poll download_attachment retranscribe".split(
  " ",
)
const TOOL_FAILED = -32000
const TYPING = Duration.seconds(4)

const ToolCall = Schema.Struct({ name: field.text, args: Schema.optional(Schema.Object) })
const Retranscribe = Schema.Struct({ file_id: field.id, message_id: field.integer })
const Observe = Schema.Struct({ ...topicFields, ...amountFields })

/** Build it once for the broker. It returns the ops for each connection. */
export const makeCalls = Effect.gen(function* () {
  const channels = yield* Channels
  const routes = yield* Routes
  const runTool = yield* makeToolRunner
  const observe = yield* makeObserve

  const wantsTyping = new Set<RouteId>()
  const typing = yield* makeWorkers("Typing on route", (id: RouteId): Effect.Effect<Next> => {
    const route = routes.get(id)
    const isTyping = wantsTyping.delete(id)
    return Effect.as(channels.of(route).showWorking(route, isTyping), isTyping ? TYPING : "idle")
  })

  return (peer: Peer): Ops => {
    const { session } = peer

    const call = Effect.fnUntraced(function* (name: string, args: object): Effect.fn.Return<string, Refusal> {
      if (!TOOLS.includes(name))
        return yield* refuse(`unknown tool "${preview(name)}". The tools are: ${TOOLS.join(", ")}.`)
      const route = yield* heldRoute(session)
      if ("chat_id" in args || "topic_id" in args)
        return yield* refuse("Tools take no chat_id or topic_id: they act on the attached topic.")
      const context = { session, key: peer.callKey(), awaitReceipt: () => Effect.void }
      if (name !== "send_typing") return yield* runTool(name, { ...args }, context)
      wantsTyping.add(route)
      return yield* Effect.as(typing.wake(route), "typing")
    })

    const look = Effect.fnUntraced(function* (request: typeof Observe.Type) {
      const { name, target, group, channel } = request
      if (yield* isUnknownChannel(channel))
        return { ok: false, status: "no_channel", err: `c3 has no channel named "${preview(channel)}".` }
      const topicId = request.topic_id || undefined
      const found = yield* observe(session, { name, target, group, topicId, limit: 0 }, peer.callKey())
      if (found.status !== "ok") return { ok: false, status: found.status, err: found.message }
      const { route, holder } = found
      const { rows, remaining } = yield* peek(session, route, amountOf(request))
      return {
        ok: true,
        status: "ok",
        ...(yield* addressOf(route)),
        holder: holder && toHolder(holder.info),
        held_by_you: holder === session,
        messages: rows.map((row) => toInbound(routes, route, row)),
        remaining,
      }
    })

    return {
      tool_call: {
        run: withFields(ToolCall, ({ name, args = {} }) =>
          Effect.map(call(name, args), (text) => ({ result: { content: [{ type: "text", text }] } })),
        ),
        answer: {
          op: "tool_result",
          echo: "id",
          failure: (message) => ({ error: { code: TOOL_FAILED, message } }),
        },
        slow: always,
      },
      retranscribe: {
        run: withFields(Retranscribe, ({ file_id, message_id }) =>
          Effect.map(call("retranscribe", { file_id, message_id: message_id || null }), (text) => ({ text })),
        ),
        answer: { op: "retranscribe_result", echo: "id", failure: (err) => ({ err }) },
        slow: always,
      },
      observe: {
        run: withFields(Observe, look),
        answer: {
          op: "observe_result",
          echo: "id",
          failure: (err) => ({ ok: false, status: "refused", err }),
        },
        slow: always,
      },
    }
  }
})
