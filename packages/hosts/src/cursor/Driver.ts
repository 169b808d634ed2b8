// Cursor. Only its hooks know the conversation, and one adapter may serve several. So the topic belongs to the
// conversation whose hook saw the result of `attach`, and no other conversation's hook is given its messages.
import type { Hello } from "@c3/core/ports/Hello"
import { gatewayTo, sessionInfo } from "@c3/core/ports/HostDriver"
import type { Connection } from "@c3/core/ports/SessionState"
import { peekJson } from "@c3/util/Files"
import { randomId } from "@c3/util/RandomId"
import type { Refusal } from "@c3/util/Refusal"
import { Effect, Predicate, Schema } from "effect"
import { PLUGIN_MARK } from "../claude/attached/Launch.ts"
import { AT_TURN_END, findHolder, hookedHost } from "../shared/TurnEnd.ts"
import { cursorFile } from "./Installer.ts"

const HOST = { host: "cursor", label: "Cursor" }

const Payload = Schema.Struct({
  hook_event_name: Schema.String,
  conversation_id: Schema.NonEmptyString,
  transcript_path: Schema.optional(Schema.NullOr(Schema.String)),
  status: Schema.optional(Schema.String),
  prompt: Schema.optional(Schema.String),
  tool_name: Schema.optional(Schema.String),
  result_json: Schema.optional(Schema.Unknown),
})

interface Served extends Connection {
  readonly hostPid: number
  /** Ends the result of the latest `attach`, until a hook shows which conversation got that result. */
  mark?: string | undefined
}

/** Cursor also starts the server of c3's Claude Code plugin, which would be a second session. */
const idleBecause = ({ env }: Hello): Effect.Effect<string | undefined> => {
  if (!env[PLUGIN_MARK]) return Effect.succeed(undefined)
  return Effect.map(peekJson(cursorFile(env, "mcp.json")), ({ mcpServers }) =>
    Predicate.hasProperty(mcpServers, "c3")
      ? "This copy of c3 is Claude Code's. Use the server named c3, which `agent mcp enable c3` turns on."
      : undefined,
  )
}

const identify = ({ report }: Served, conversation: string): Effect.Effect<void> =>
  report({ _tag: "Identified", conversation })

const attach = Effect.fnUntraced(function* (adapter: Served, run: Effect.Effect<string, Refusal>) {
  const { session } = adapter
  const { conversation, route } = session
  // Until a hook says who is calling, the new topic must not be recorded as the last conversation's.
  const unknown = `unknown-${randomId()}`
  yield* identify(adapter, unknown)
  const restore = Effect.suspend(() =>
    conversation !== null && route !== null && session.route === route && session.conversation === unknown
      ? identify(adapter, conversation)
      : Effect.void,
  )
  const result = yield* Effect.ensuring(run, restore)
  if (!result.startsWith("Attached")) return result
  adapter.mark = randomId()
  return `${result}\n(attachment ${adapter.mark})`
})

export const attachedCursor = hookedHost(HOST.host, Payload, (link) => {
  const adapters = new Set<Served>()
  return {
    ...HOST,
    recognises: ({ client }) => /^cursor\b/i.test(client.name),
    fetchPrompt: true,
    idleBecause,

    onHook: Effect.fnUntraced(function* (event, payload, pid) {
      const { conversation_id: conversation } = payload
      if (payload.hook_event_name !== event) return undefined
      if (event === "afterMCPExecution") {
        const result = payload.tool_name?.endsWith("attach") ? JSON.stringify(payload.result_json ?? "") : ""
        const caller = [...adapters].find(({ mark }) => mark && result.includes(mark))
        if (!caller) return undefined
        caller.mark = undefined
        return yield* Effect.as(identify(caller, conversation), undefined)
      }
      const session = yield* findHolder(link, { ...HOST, conversation, pid }, adapters, (it) =>
        it.session.route === null ? identify(it, conversation) : Effect.void,
      )
      if (!session) return undefined
      if (event !== "stop") return yield* Effect.as(link.turnEnd.confirm(session, payload.prompt), undefined)
      const { transcript_path: transcript, status } = payload
      const text = yield* link.turnEnd.next(session, transcript ?? undefined, status === "completed")
      return text === undefined ? undefined : { followup_message: text }
    }),

    connect: Effect.fn("Cursor.connect")(function* ({ hello }) {
      const before = link.sessions(HOST.host).find(({ info }) => info.id === hello.instance)
      const pulling = { reason: AT_TURN_END, conversation: before?.conversation ?? hello.instance }
      const own = yield* link.connectPulling(sessionInfo(HOST, hello), pulling)
      const adapter: Served = { ...own, hostPid: hello.parentPid }
      adapters.add(adapter)
      yield* Effect.addFinalizer(() => Effect.sync(() => adapters.delete(adapter)))
      return {
        ...gatewayTo(own),
        aroundTool: (call, run) =>
          link.turnEnd.aroundTool(own.session, call, call.name === "attach" ? attach(adapter, run) : run),
        beforeEnd: Effect.zipRight(link.turnEnd.confirm(own.session), own.end),
      }
    }),
  }
})
