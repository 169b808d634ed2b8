// The tools that only Claude Desktop gets, since it cannot be woken: `observe`, and those of its inbox panel.
import { HostLink } from "@c3/core/ports/HostLink"
import { MAX_BATCH, type SessionInfo } from "@c3/core/ports/Session"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { tool } from "@c3/core/runtime/Operation"
import { Effect, Schema } from "effect"

const DEFAULT_LIMIT = 10

const common = { repeatable: true, offeredTo: ({ host }: SessionInfo): boolean => host === "desktop" }

export const observe = tool({
  ...common,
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
  readOnly: true,
  run: ({ topic_id: topicId, limit = DEFAULT_LIMIT, ...rest }, { session, key }) =>
    Effect.flatMap(HostLink, ({ queues }) => queues.describe(session, { ...rest, topicId, limit }, key)),
})

export const openInbox = tool({
  ...common,
  name: "open_inbox",
  description:
    "Show the user a live panel of the chat messages that wait, from which they can hand them to you.",
  input: Schema.Struct({}),
  readOnly: true,
  run: () =>
    Effect.succeed("The inbox panel is open. If the user cannot see it, use topics, attach and fetch_queue."),
})

/** The panel reserves a batch, gives it to Claude, and confirms only when the app has taken it. */
export const inboxPanel = tool({
  ...common,
  name: "inbox_panel",
  description: "Only for the inbox panel. Models use observe and fetch_queue.",
  input: Schema.Struct({
    action: required(Schema.Literal("look", "ask", "reserve", "confirm", "release"), "What the panel does"),
    topic: optional(Integer, "For look and ask: the id from an earlier look"),
    token: optional(Schema.String, "For confirm and release: what reserve gave"),
  }),
  run: Effect.fnUntraced(function* ({ action, topic, token = "" }, { session, key }) {
    const link = yield* HostLink
    // The panel looks every few seconds, and only a click may put a card on someone's phone.
    if (action === "look") return JSON.stringify(yield* link.queues.view(session, topic))
    if (action === "ask") return JSON.stringify(yield* link.queues.view(session, topic, key))
    if (action === "reserve") return JSON.stringify(yield* link.queues.reserve(session))
    yield* action === "confirm" ? link.queues.confirm(session, token) : link.release(session, token)
    return "null"
  }),
})
