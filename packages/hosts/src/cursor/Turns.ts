// Follows a Cursor conversation's turns through its hooks, and prolongs them with the messages that wait.
import type { HostLink } from "@c3/core/ports/HostLink"
import type { Connection } from "@c3/core/ports/SessionState"
import { randomId } from "@c3/util/RandomId"
import { Effect, Schema } from "effect"

const Text = Schema.optional(Schema.NullOr(Schema.String))

export const Payload = Schema.Struct({
  hook_event_name: Schema.String,
  conversation_id: Schema.NonEmptyString,
  generation_id: Text,
  transcript_path: Text,
  model: Text,
  status: Text,
  prompt: Text,
  text: Text,
  command: Text,
  cwd: Text,
  sandbox: Schema.optional(Schema.Unknown),
  tool_name: Text,
  result_json: Schema.optional(Schema.Unknown),
})
export type Payload = typeof Payload.Type

/** Returns the handler of one session's hooks. Cursor may not run `beforeSubmitPrompt` for a follow-up. */
export const makeTurns = ({ turnEnd }: HostLink["Type"], { session, report }: Connection) => {
  /** What the last `stop` hook gave Cursor to go on with, until that turn has begun. */
  let followUp: string | undefined
  let lastSaid = ""
  let ended: { readonly generation: Payload["generation_id"]; readonly turnId: string } | undefined

  const begin = Effect.fnUntraced(function* (typed?: string) {
    const turnId = randomId()
    followUp = undefined
    lastSaid = ""
    yield* report({ _tag: "TurnStarted", origin: typed === undefined ? "chat" : "keyboard", turnId })
    if (typed) yield* report({ _tag: "TypedAtDesk", text: typed, turnId })
  })

  const follow = Effect.fnUntraced(function* (payload: Payload) {
    const { hook_event_name: event, generation_id: generation, status } = payload
    const [prompt, text] = [payload.prompt ?? "", payload.text ?? ""]
    if (event === "beforeSubmitPrompt") {
      yield* begin(prompt === followUp || prompt.includes("<c3-delivery ") ? undefined : prompt)
      return yield* turnEnd.confirm(session, prompt)
    }
    // Cursor does not wait for this hook, so it may come after its turn's `stop`.
    if (event === "afterAgentResponse" && generation && generation === ended?.generation && !session.running)
      return yield* report({ _tag: "Said", text, turnId: ended.turnId })
    if (followUp !== undefined) yield* begin()
    yield* turnEnd.confirm(session)
    if (event === "afterAgentResponse") yield* report({ _tag: "Said", text: (lastSaid = text) })
    if (event !== "stop") return
    ended = { generation, turnId: session.running?.hostId ?? randomId() }
    const outcome = status === "completed" ? "answered" : status === "aborted" ? "interrupted" : "failed"
    yield* report({
      _tag: "TurnFinished",
      turnId: ended.turnId,
      outcome,
      text: outcome === "failed" ? "" : lastSaid,
    })
    lastSaid = ""
  })

  return Effect.fnUntraced(function* (payload: Payload) {
    const { model, prompt, status, transcript_path: transcript } = payload
    if (model && model !== session.facts.model?.id)
      yield* report({ _tag: "FactsChanged", facts: { model: { id: model, label: model } } })
    yield* session.info.reportsAnswers ? follow(payload) : turnEnd.confirm(session, prompt ?? undefined)
    if (payload.hook_event_name !== "stop") return undefined
    followUp = yield* turnEnd.next(session, transcript ?? undefined, status === "completed")
    return followUp === undefined ? undefined : { followup_message: followUp }
  })
}
