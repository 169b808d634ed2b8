// Opens an ACP session, and lists an agent's saved ones.
import { crashed, type Launch, type Runner, runnerError, RunnerError } from "@c3/core/ports/Runner"
import { preview } from "@c3/util/Text"
import { Effect, Schema } from "effect"
import { maybe } from "../../shared/Decoder.ts"
import { unframed } from "../../shared/Frames.ts"
import { connect, type Connection } from "./Connection.ts"
import type { Preset } from "./Preset.ts"

const Opened = Schema.NullishOr(Schema.Struct({ sessionId: maybe(Schema.String) }))

const Listed = Schema.Struct({
  sessions: Schema.Array(
    Schema.Struct({ sessionId: Schema.String, title: maybe(Schema.String), updatedAt: maybe(Schema.String) }),
  ),
})

const unreadable = ({ label }: Preset): RunnerError =>
  crashed(`c3 cannot read ${label}'s answer. Update both.`)

/** Makes or loads the session, and returns its id with the agent's whole answer. */
export const openSession = Effect.fnUntraced(function* (
  preset: Preset,
  { request, capabilities }: Connection,
  { program, tools, resume }: Launch,
): Effect.fn.Return<{ readonly sessionId: string; readonly answer: unknown }, RunnerError> {
  const { label } = preset
  if (resume && !capabilities.load)
    return yield* runnerError("no-conversation", `${label} cannot resume a conversation.`)
  const env = Object.entries(tools?.env ?? {}).map(([name, value]) => ({ name, value }))
  const params = {
    cwd: program.cwd,
    mcpServers: tools ? [{ ...tools, name: "c3", env }] : [],
    _meta: preset.sessionMeta,
  }
  const answer = yield* resume
    ? request("session/load", { ...params, sessionId: resume.conversation })
    : request("session/new", params)
  const opened = yield* Effect.mapError(Schema.decodeUnknown(Opened)(answer), () => unreadable(preset))
  const sessionId = opened?.sessionId ?? resume?.conversation
  return sessionId === undefined ? yield* unreadable(preset) : { sessionId, answer }
})

/** The protocol has only titles, so those are all that a search reads. */
export const historyOf = (preset: Preset): NonNullable<Runner["history"]> =>
  Effect.fnUntraced(function* (program, { limit, text = "" }) {
    const { request, capabilities } = yield* connect(preset, { program, skipFolderSettings: true })
    if (!capabilities.list)
      return yield* runnerError("missing", `${preset.label} cannot list its conversations.`)
    const answer = yield* request("session/list", { cwd: program.cwd })
    const { sessions } = yield* Effect.mapError(Schema.decodeUnknown(Listed)(answer), () =>
      unreadable(preset),
    )
    return sessions
      .filter(({ title = "" }) => title.toLowerCase().includes(text.toLowerCase()))
      .map(({ sessionId: id, title = "", updatedAt = "" }) => ({
        id,
        title: preview(unframed(title) || id),
        updatedAt: Date.parse(updatedAt) || 0,
      }))
      .sort((left, right) => right.updatedAt - left.updatedAt)
      .slice(0, limit)
  })
