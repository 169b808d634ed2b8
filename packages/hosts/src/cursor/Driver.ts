import type { Hello } from "@c3/core/ports/Hello"
import type { HostDriver, HostLink } from "@c3/core/ports/HostDriver"
import { type SessionState } from "@c3/core/ports/SessionState"
import { Sessions } from "@c3/core/sessions/Sessions"
import { connectPulling } from "@c3/ipc/mcp/UnknownHost"
import { peekJson } from "@c3/util/Files"
import { randomId } from "@c3/util/RandomId"
import type { Refusal } from "@c3/util/Refusal"
import { Effect, Predicate, Schema } from "effect"
import { PLUGIN_MARK } from "../claude/attached/Launch.ts"
import { AT_TURN_END, makeTurnEnd, serveHook } from "../shared/TurnEnd.ts"
import { cursorFile } from "./Installer.ts"

const Payload = Schema.Struct({
  hook_event_name: Schema.String,
  conversation_id: Schema.NonEmptyString,
  transcript_path: Schema.optional(Schema.NullOr(Schema.String)),
  status: Schema.optional(Schema.String),
  prompt: Schema.optional(Schema.String),
  tool_name: Schema.optional(Schema.String),
  result_json: Schema.optional(Schema.Unknown),
})

interface Adapter {
  readonly link: HostLink
  /** The host's. */
  readonly pid: number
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

/**
 * Only Cursor's hooks know the conversation, and one adapter may serve several. So the topic belongs to the
 * conversation whose hook saw the result of `attach`, and no other conversation's hook is given its messages.
 */
export const makeCursorDriver = Effect.gen(function* () {
  const sessions = yield* Sessions
  const turnEnd = yield* makeTurnEnd("cursor")
  const adapters = new Set<Adapter>()
  const sessionOf = ({ link }: Adapter): SessionState | undefined => sessions.get(link.hello.instance)
  const identify = ({ link }: Adapter, conversation: string): Effect.Effect<void> =>
    link.report({ _tag: "Identified", conversation })

  const attach = Effect.fnUntraced(function* (
    adapter: Adapter,
    session: SessionState,
    run: Effect.Effect<string, Refusal>,
  ) {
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

  yield* serveHook(
    "cursor",
    Payload,
    Effect.fnUntraced(function* (event, payload, pid) {
      const { conversation_id: conversation } = payload
      if (payload.hook_event_name !== event) return undefined
      if (event === "afterMCPExecution") {
        const result = payload.tool_name?.endsWith("attach") ? JSON.stringify(payload.result_json ?? "") : ""
        const caller = [...adapters].find(({ mark }) => mark && result.includes(mark))
        if (!caller) return undefined
        caller.mark = undefined
        return yield* Effect.as(identify(caller, conversation), undefined)
      }
      if (!turnEnd.holding(conversation)) {
        const adapter = yield* turnEnd.returningTo(conversation, pid, [...adapters])
        if (adapter && sessionOf(adapter)?.route === null) yield* identify(adapter, conversation)
      }
      const session = turnEnd.holding(conversation)
      if (!session) return undefined
      if (event !== "stop") return yield* Effect.as(turnEnd.confirm(session, payload.prompt), undefined)
      const text = yield* turnEnd.turnEnded(session, payload.transcript_path, payload.status === "completed")
      return text === undefined ? undefined : { followup_message: text }
    }),
  )

  return {
    host: "cursor",
    label: "Cursor",
    recognises: ({ client }) => /^cursor\b/i.test(client.name),
    fetchPrompt: true,
    idleBecause,
    connect: Effect.fn("Cursor.connect")(function* (link) {
      const adapter: Adapter = { link, pid: link.hello.parentPid }
      yield* Effect.acquireRelease(
        Effect.sync(() => adapters.add(adapter)),
        () => Effect.sync(() => adapters.delete(adapter)),
      )
      const port = yield* connectPulling(
        link,
        "Cursor",
        sessionOf(adapter)?.conversation ?? undefined,
        AT_TURN_END,
      )
      return {
        ...port,
        aroundTool: (call, run) => {
          const session = sessionOf(adapter)
          if (!session) return run
          return turnEnd.aroundTool(
            session,
            call,
            call.name === "attach" ? attach(adapter, session, run) : run,
          )
        },
        beforeEnd: Effect.suspend(() => {
          const session = sessionOf(adapter)
          return session ? turnEnd.confirm(session) : Effect.void
        }),
      }
    }),
  } satisfies HostDriver
})
