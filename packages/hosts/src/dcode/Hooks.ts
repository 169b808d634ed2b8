// Turns dcode's hooks into a session's events, and cards' verdicts into its decisions. They have Claude Code's shape.
import type { Facts } from "@c3/core/ports/Facts"
import type { HostLink } from "@c3/core/ports/HostLink"
import { askingRoutes } from "@c3/core/ports/SessionState"
import { sizeOf } from "@c3/util/LogReader"
import { randomId } from "@c3/util/RandomId"
import { Deferred, Effect, Schema } from "effect"
import { actionOf } from "../claude/protocol/Calls.ts"
import { HookInput } from "../claude/protocol/HookInput.ts"
import { readRequest } from "../claude/protocol/Requests.ts"
import type { HookCards } from "../shared/HookCards.ts"
import { type Terminal, transport } from "./Terminal.ts"
import { readTurn } from "./Transcript.ts"

const Text = Schema.optional(Schema.String)

export const Payload = Schema.Struct({
  hook_event_name: Schema.String,
  session_id: Schema.NonEmptyString,
  cwd: Schema.String,
  transcript_path: Text,
  prompt_id: Text,
  permission_mode: Text,
  model: Text,
  source: Text,
  reason: Text,
  prompt: Text,
  tool_name: Text,
  tool_input: Schema.optional(Schema.Unknown),
  last_assistant_message: Text,
})
export type Payload = typeof Payload.Type

const MODES = new Map<string | undefined, Facts["mode"]>([
  ["default", "ask"],
  ["auto", "auto"],
  ["bypassPermissions", "unchecked"],
])
const STOP = { behavior: "deny", message: "The user stopped this turn from chat.", interrupt: true }

export const permissionOutput = (decision: object): object => ({
  hookSpecificOutput: { hookEventName: "PermissionRequest", decision },
})

export const makeHookHandler = (link: HostLink["Type"], cards: HookCards) => {
  const tokensIn = ({ own }: Terminal, prompt: string): Effect.Effect<ReadonlyArray<string>> =>
    Effect.map(link.unconfirmed(own.session.info.id), (all) => all.filter((token) => prompt.includes(token)))

  const receive = Effect.fnUntraced(function* (terminal: Terminal, prompt: string, turnId: string) {
    for (const token of yield* tokensIn(terminal, prompt)) {
      yield* terminal.own.report({ _tag: "Received", token, transport, turnId })
      const { push } = terminal.state
      if (push?.token === token) yield* Deferred.succeed(push.taken, true)
    }
  })

  const begin = Effect.fnUntraced(function* (terminal: Terminal, payload: Payload) {
    const { own, state } = terminal
    const { prompt = "", prompt_id: turnId = randomId() } = payload
    const isChat = prompt.startsWith("<c3-")
    state.turnStart = sizeOf(payload.transcript_path)
    state.said.clear()
    yield* own.report({ _tag: "TurnStarted", origin: isChat ? "chat" : "keyboard", turnId })
    if (!isChat) yield* own.report({ _tag: "TypedAtDesk", text: prompt, turnId })
    yield* receive(terminal, prompt, turnId)
  })

  /** dcode masks secrets and links in the transcript, so the last passage is taken from `Stop` instead. */
  const catchUp = Effect.fnUntraced(function* (terminal: Terminal, payload: Payload, turnId: string) {
    const { own, state } = terminal
    if (!payload.transcript_path) return
    const { prompt, passages } = yield* readTurn(payload.transcript_path, state.turnStart)
    // The broker may have been away when the turn began.
    yield* receive(terminal, prompt, turnId)
    for (const { key, text, isBeforeTool } of passages) {
      if (state.said.has(key) || (payload.hook_event_name === "Stop" && !isBeforeTool)) continue
      state.said.add(key)
      yield* own.report({ _tag: "Said", text, key, turnId })
    }
  })

  const decide = Effect.fnUntraced(function* (
    { own, state }: Terminal,
    payload: Payload,
    key: string,
    turnId: string,
  ) {
    const { hook_event_name, cwd, tool_name: tool = "" } = payload
    if (state.stopped === turnId) return STOP
    // dcode runs this hook even in the mode where it would ask nobody.
    if (payload.permission_mode === "bypassPermissions") return undefined
    const hook = HookInput.make({
      hook_event_name,
      cwd,
      tool_name: tool,
      tool_input: JSON.stringify(payload.tool_input ?? {}),
    })
    const request = readRequest(hook, own.session.info.cwd)
    if (request?.card.kind !== "permission") return undefined
    const use = { id: key, tool, action: actionOf(tool, request.input), input: request.card.input }
    const outcome = yield* cards.ask(own, key, request.card, use)
    if (state.stopped === turnId) return STOP
    return typeof outcome === "string" ? undefined : request.decide(outcome)
  })

  /** `key` is undefined for a call that needs no card. */
  return Effect.fnUntraced(function* (terminal: Terminal, payload: Payload, key: string | undefined) {
    const { own, state } = terminal
    const { session, report } = own
    const { hook_event_name: event, model, last_assistant_message: text = "" } = payload
    const mode = MODES.get(payload.permission_mode)
    const facts = { ...(mode && { mode }), ...(model && { model: { id: model, label: model } }) }
    yield* report({
      _tag: "Identified",
      conversation: payload.session_id,
      switched: payload.source === "resume",
    })
    if (model || mode !== session.facts.mode) yield* report({ _tag: "FactsChanged", facts })
    if (session.waitingSince !== undefined) yield* report({ _tag: "WaitEnded" })
    if (event === "SessionStart") return undefined
    if (event === "UserPromptSubmit") {
      yield* begin(terminal, payload)
      const { notice: systemMessage } = state
      state.notice = undefined
      return systemMessage ? { systemMessage } : undefined
    }

    const turnId = payload.prompt_id ?? session.running?.hostId ?? state.stopped ?? randomId()
    yield* catchUp(terminal, payload, turnId)
    if (event === "Stop") yield* report({ _tag: "TurnFinished", turnId, outcome: "answered", text })
    // No hook tells of an answer at the desk, so only someone who waits in chat hears of the question.
    if (event === "Notification" && (askingRoutes(session).length > 0 || session.turn.away !== undefined))
      yield* report({ _tag: "WaitingAtDesk", what: "a question" })
    const decision = key === undefined ? undefined : yield* decide(terminal, payload, key, turnId)
    return decision && permissionOutput(decision)
  })
}
