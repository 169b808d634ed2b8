import { frameMessages } from "@c3/core/inbound/Framing"
import { MAX_BATCH, type SessionInfo } from "@c3/core/ports/Session"
import { Integer, optional } from "@c3/core/runtime/Fields"
import { Tools } from "@c3/core/runtime/Tools"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Effect, Schema } from "effect"
import { makeObserve } from "./Observe.ts"

const DEFAULT_LIMIT = 10

export const registerObserveTool = Effect.fnUntraced(function* (
  offeredTo: (session: SessionInfo) => boolean,
) {
  const observe = yield* makeObserve
  yield* (yield* Tools).register({
    name: "observe",
    description:
      "Look at the messages that wait in a topic, and at who holds it, without attaching or taking any. The first look at a topic that this session does not hold waits for the user's tap in the chat.",
    input: Schema.Struct({
      name: optional(Schema.String, "A topic's name. With none, the attached topic"),
      target: optional(Schema.String, '"dm" for the direct chat with the bot'),
      topic_id: optional(Integer, "A topic's id"),
      group: optional(Schema.String, "A paired group's name"),
      limit: optional(Integer, `How many: ${DEFAULT_LIMIT} by default, up to ${MAX_BATCH}`),
    }),
    repeatable: true,
    readOnly: true,
    offeredTo,
    run: Effect.fnUntraced(function* (
      { topic_id: topicId, limit = DEFAULT_LIMIT, ...rest },
      { session, key },
    ) {
      const seen = yield* observe(session, { ...rest, topicId, limit }, key)
      if (seen.status !== "ok") return yield* refuse(seen.message)
      const { route, holder, rows, remaining } = seen
      const who =
        holder === session
          ? "this session"
          : holder
            ? `${holder.info.label} (pid ${holder.info.pid})`
            : "nobody"
      const shown = `Showing ${rows.length} of ${count(rows.length + remaining, "waiting message")}, left in the queue.`
      return `${route.name} is held by ${who}. ${shown}\n${frameMessages(route, rows)}`.trim()
    }),
  })
})
