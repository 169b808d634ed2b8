import { Delivery } from "@c3/core/inbound/Delivery"
import { MAX_BATCH, type SessionInfo } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { heldRoute, type ToolContext, Tools } from "@c3/core/runtime/Tools"
import type { RouteStatus } from "@c3/core/status/Api"
import { Status } from "@c3/core/status/Status"
import { Store } from "@c3/core/store/Store"
import { Turns } from "@c3/core/turns/Turns"
import { makeObserve, mayObserve } from "@c3/ipc/tools/Observe"
import type { Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import type { InboxTopic, InboxView, Reserved } from "./InboxView.ts"

const describeTopic = (route: RouteStatus, own: string): InboxTopic => {
  const { id, name, group, kind, thread, holder } = route
  return {
    id,
    name,
    group,
    waiting: route.queued,
    holder: holder && holder.id !== own ? `${holder.label} in ${holder.cwd}` : null,
    mine: holder?.id === own,
    address:
      kind === "dm" && !group
        ? { target: "dm" }
        : kind === "topic"
          ? { topic_id: thread, group }
          : { name, group },
  }
}

/** The panel reserves a batch, gives it to Claude, and confirms only when the app has taken it. */
export const registerInboxTools = Effect.fnUntraced(function* (offeredTo: (session: SessionInfo) => boolean) {
  const tools = yield* Tools
  const status = yield* Status
  const routes = yield* Routes
  const store = yield* Store
  const delivery = yield* Delivery
  const turns = yield* Turns
  const observe = yield* makeObserve

  const look = Effect.fnUntraced(function* (
    { session, key }: ToolContext,
    wanted: number | undefined,
    mayAsk: boolean,
  ): Effect.fn.Return<InboxView, Refusal> {
    const topics = (yield* status.read).routes.map((route) => describeTopic(route, session.info.id))
    const shown = topics.find(({ id }) => id === (wanted ?? session.route))?.id ?? null
    // The panel looks every few seconds, and only a click may put a card on someone's phone.
    if (shown === null || !(mayAsk || (yield* mayObserve(store, session, shown))))
      return { topics, shown, messages: null }
    const seen = yield* observe(session, { route: routes.get(shown) }, key)
    const messages = (seen.status === "ok" ? seen.rows : []).map(
      ({ id, message: { sender, sentAt, text } }) => ({
        id,
        from: sender.name,
        sentAt,
        text,
      }),
    )
    return { topics, shown, messages }
  })

  const reserve = Effect.fnUntraced(function* ({
    session,
  }: ToolContext): Effect.fn.Return<Reserved, Refusal> {
    const { batch } = yield* delivery.fetch(session, yield* heldRoute(session), MAX_BATCH)
    return batch ? { token: batch.token, text: batch.text, count: batch.items.length } : null
  })

  yield* tools.register({
    name: "open_inbox",
    description:
      "Show the user a live panel of the chat messages that wait, from which they can hand them to you.",
    input: Schema.Struct({}),
    repeatable: true,
    readOnly: true,
    offeredTo,
    run: () =>
      Effect.succeed(
        "The inbox panel is open. If the user cannot see it, use topics, attach and fetch_queue.",
      ),
  })

  yield* tools.register({
    name: "inbox_panel",
    description: "Only for the inbox panel. Models use observe and fetch_queue.",
    input: Schema.Struct({
      action: required(Schema.Literal("look", "ask", "reserve", "confirm", "release"), "What the panel does"),
      topic: optional(Integer, "For look and ask: the id from an earlier look"),
      token: optional(Schema.String, "For confirm and release: what reserve gave"),
    }),
    repeatable: true,
    offeredTo,
    run: Effect.fnUntraced(function* ({ action, topic, token = "" }, context) {
      const { session } = context
      if (action === "look" || action === "ask")
        return JSON.stringify(yield* look(context, topic, action === "ask"))
      if (action === "reserve") return JSON.stringify(yield* reserve(context))
      if (action === "confirm")
        yield* turns.received(session, { _tag: "Received", token, transport: "panel" })
      else if (session.route !== null) yield* delivery.finish(session.route, token)
      return "null"
    }),
  })
})
