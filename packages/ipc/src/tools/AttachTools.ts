// The tools that choose a session's topic: `attach`, `detach` and `topics`.
import { Delivery } from "@c3/core/inbound/Delivery"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import type { Route } from "@c3/core/ports/Route"
import type { SessionInfo } from "@c3/core/ports/Session"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { Integer, optional } from "@c3/core/runtime/Fields"
import { tool } from "@c3/core/runtime/Operation"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Status } from "@c3/core/status/Status"
import { Attach, type AttachResult } from "@c3/core/turns/Attach"
import { Claims } from "@c3/core/turns/Claims"
import { count, preview } from "@c3/util/Text"
import { Effect, Schema } from "effect"
import { DeskQuestion } from "./DeskQuestion.ts"

const PREVIEWS = 3

const describeHolder = ({ label, pid, cwd }: SessionInfo): string => `${label} (pid ${pid}, in ${cwd})`
const describeRoute = ({
  name,
  chat,
  kind,
  thread,
}: Pick<Route, "name" | "chat" | "kind" | "thread">): string =>
  `${name} (chat ${chat}${kind === "topic" ? `, topic ${thread}` : ""})`
const call = (args: object): string => `attach ${JSON.stringify(args)}`
const proposal = (kind: string, question: string, choices: ReadonlyArray<string>): string =>
  [
    `Not attached yet (${kind}). ${question}`,
    ...choices.map((choice) => `- ${choice}`),
    "Ask the user, and make only the call they choose.",
  ].join("\n")

const argumentsFor = Effect.fnUntraced(function* (route: Route) {
  const group = yield* (yield* Attach).groupOf(route)
  if (route.kind === "dm" && group === undefined) return { target: "dm" }
  return route.kind === "topic" ? { topic_id: route.thread, group } : { name: route.name, group }
})

const describeAttached = Effect.fnUntraced(function* (session: SessionState, route: Route) {
  const head = `Attached to ${describeRoute(route)}.`
  const held = yield* (yield* InboxRepo).countQueued(route.id)
  if (held === 0) return `${head} Nothing is held.`
  const rows = yield* (yield* Delivery).peek(session, route.id, PREVIEWS)
  return [
    `${head} ${count(held, "message")} held. ${session.state._tag === "PullOnly" ? "Read them with fetch_queue." : "They will be delivered to you."}`,
    ...rows.map(
      ({ message }) => `- ${preview(message.sender.name, 24)}: ${JSON.stringify(preview(message.text))}`,
    ),
  ].join("\n")
})

const describe = Effect.fnUntraced(function* (session: SessionState, result: AttachResult) {
  switch (result.kind) {
    case "attached":
      return [yield* describeAttached(session, result.route), result.note].filter(Boolean).join("\n")
    case "pick_topic": {
      const choices: Array<string> = []
      for (const { route, reason } of result.suggestions) {
        const holder = (yield* Sessions).holder(route.id)
        const held = holder ? `, held by ${describeHolder(holder.info)}` : ""
        choices.push(`${route.name} (${reason}${held}): ${call(yield* argumentsFor(route))}`)
      }
      if (result.create)
        choices.push(`a new topic, ${result.create}: ${call({ name: result.create, create: true })}`)
      return proposal(result.kind, "Which topic should this session use?", [
        ...choices,
        `the DM: ${call({ target: "dm" })}`,
      ])
    }
    case "create":
      return proposal(
        result.kind,
        `The group ${result.group} has no topic named ${result.name} that c3 knows.`,
        [
          `create it: ${call({ name: result.name, group: result.group, create: true })}`,
          "if it exists, send any message in it and attach again",
        ],
      )
    case "use_existing_other_group":
      return proposal(result.kind, `${result.route.name} is in another group.`, [
        `use that one: ${call(yield* argumentsFor(result.route))}`,
        `create one in ${result.group}: ${call({ name: result.name, group: result.group, create: true })}`,
      ])
    case "disambiguate_dm":
      return proposal(result.kind, 'A topic is also named "dm".', [
        `the topic: ${call(yield* argumentsFor(result.route))}`,
        `the direct chat with the bot: ${call({ target: "dm" })}`,
      ])
    case "force_steal":
      return proposal(result.kind, `${result.route.name} is held by ${describeHolder(result.holder)}.`, [
        `take it, which c3 has the user confirm, at the desk or in the chat: ${call({ ...(yield* argumentsFor(result.route)), steal: true })}`,
        "leave it, and attach to another topic",
      ])
  }
})

const attach = tool({
  name: "attach",
  offeredTo: ({ managed }) => !managed,
  description:
    "Attach this session to a chat topic, when the user asks. With no arguments it keeps or resumes its own topic, or suggests some. If it gives a proposal, ask the user before calling again.",
  input: Schema.Struct({
    expr: optional(Schema.String, 'What the user typed: a name, a topic id, "dm", or "create NAME"'),
    name: optional(Schema.String, "A topic's name"),
    target: optional(
      Schema.String,
      '"dm" for the direct chat with the bot, or a channel: "web" or "telegram"',
    ),
    topic_id: optional(Integer, "A topic's id"),
    group: optional(Schema.String, "A paired group's name, if not the default"),
    create: optional(Schema.Boolean, "Create the named topic. Only after the user agreed"),
    steal: optional(Schema.Boolean, "Take the topic from another session. Only after the user agreed"),
  }),
  run: Effect.fnUntraced(function* ({ topic_id: topicId, ...request }, { session, key }) {
    const { ask: askAtDesk } = yield* DeskQuestion
    return yield* describe(
      session,
      yield* (yield* Attach).attach(session, { ...request, topicId, askAtDesk }, key),
    )
  }),
})

const detach = tool({
  name: "detach",
  offeredTo: ({ managed }) => !managed,
  description: "Leave the attached topic. Its messages are held until a session attaches.",
  input: Schema.Struct({}),
  repeatable: true,
  run: Effect.fnUntraced(function* (_, { session }) {
    const { route } = session
    yield* (yield* Claims).detach(session)
    return route === null
      ? "This session was not attached."
      : `Detached from ${(yield* Routes).get(route).name}.`
  }),
})

const topics = tool({
  name: "topics",
  description: "List the chat topics that c3 knows, and which session holds each.",
  input: Schema.Struct({}),
  repeatable: true,
  readOnly: true,
  run: Effect.fnUntraced(function* (_, { session }) {
    const lines = (yield* (yield* Status).read).routes.map(({ group, holder, queued, ...route }) => {
      const who = holder?.id === session.info.id ? "this session" : holder && describeHolder(holder)
      const unheld = route.machine ? `on the machine ${route.machine}` : "free"
      const state = route.unreachable ? "unreachable" : who ? `held by ${who}` : unheld
      return `${group ? `${group} / ` : ""}${describeRoute(route)}: ${state}${queued > 0 ? `, ${queued} queued` : ""}`
    })
    return lines.join("\n") || "There are no topics yet. If c3 is not set up, the user should run: c3 setup"
  }),
})

export const attachTools = [attach, detach, topics]
