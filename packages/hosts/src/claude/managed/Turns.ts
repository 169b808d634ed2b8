// Follows the Claude Agent SDK's messages, and reports them as turns.
import type {
  AccountInfo,
  SDKAPIRetryMessage,
  SDKAssistantMessage,
  SDKMessage,
  SDKResultMessage,
} from "@anthropic-ai/claude-agent-sdk"
import {
  crashed,
  type Launch,
  runnerError,
  RunnerError,
  toolStarted,
  type TurnEnd,
  turnFinished,
  turnStarted,
} from "@c3/core/ports/Runner"
import type { Usage } from "@c3/core/ports/Usage"
import { isInside } from "@c3/util/Containment"
import { Deferred, Duration, Effect, Schema } from "effect"
import { table } from "../../shared/FolderSettings.ts"
import { isOverflow } from "../protocol/Overflow.ts"
import { makeBackground } from "./Background.ts"
import { accountProblem, isAccountError, limitProblem } from "./Problems.ts"
import { editIn, toolUse } from "./Tools.ts"

/** An input that has been written, and has no receipt yet. */
interface Pending {
  readonly uuid: string
  /** Absent for c3's own `/compact`, which is no turn. It is done at its result. */
  readonly token: string | undefined
  readonly done: Deferred.Deferred<void, RunnerError>
  started: boolean
}

/** What following the turns needs of the process. */
interface Host {
  readonly measure: (result: SDKResultMessage) => Effect.Effect<Usage>
  readonly stopTask: (id: string) => Effect.Effect<boolean>
  readonly plansFolder: string
  readonly account: () => AccountInfo
  /** A timer that was set at the desk may still start a turn. */
  readonly hasTimers: () => boolean
}

/** The SDK does not declare this message. */
const isLifecycle = Schema.is(
  Schema.Struct({
    type: Schema.Literal("command_lifecycle"),
    state: Schema.String,
    command_uuid: Schema.String,
  }),
)

/** The first retries may be a token's renewal. */
const LOGIN_ATTEMPTS = 3
const CALL_WAIT = Duration.seconds(5)

const retryReason = ({ error, error_status: status, attempt, max_retries }: SDKAPIRetryMessage): string => {
  const cause = status === null ? "the API did not answer" : `the API answered ${status}`
  return `${cause}${error === "unknown" ? "" : `, ${error.replaceAll("_", " ")}`} (try ${attempt} of ${max_retries})`
}

const textOf = (result: SDKResultMessage): string =>
  result.subtype === "success" ? result.result : result.errors.join("\n")

export const makeTurns = (report: Launch["report"], host: Host) => {
  const running = Effect.unsafeMakeLatch()
  const background = makeBackground(host.stopTask)
  const calls = new Map<string, Effect.Latch>()
  let pending: Pending | undefined
  let turn: { text: string } | undefined
  let conversation: string | undefined
  let problem: RunnerError | undefined
  let resetsAt: number | undefined

  const callLatch = (id: string): Effect.Latch => {
    const latch = calls.get(id) ?? Effect.unsafeMakeLatch()
    calls.set(id, latch)
    return latch
  }

  const identify = (id: string): Effect.Effect<void> =>
    id === conversation ? Effect.void : report({ _tag: "Identified", conversation: (conversation = id) })

  /** The first model output is the receipt, or the start of a turn that no input caused. */
  const begin = Effect.fnUntraced(function* (id: string) {
    const input = pending?.started ? pending : undefined
    if (input ? input.token === undefined : turn) return
    yield* identify(id)
    yield* report(turnStarted(input?.token))
    if (!turn) background.turnBegan()
    turn ??= { text: "" }
    running.unsafeOpen()
    if (input) yield* settle(Effect.void)
  })

  const settle = (outcome: Effect.Effect<void, RunnerError>): Effect.Effect<unknown> => {
    const input = pending
    pending = undefined
    return input ? Deferred.complete(input.done, outcome) : Effect.void
  }

  const finish = (ending: TurnEnd): Effect.Effect<void> => {
    const failure = ending.outcome === "failed" ? problem : undefined
    turn = undefined
    running.unsafeClose()
    calls.clear()
    const backgroundWork = background.isBusy() || host.hasTimers()
    return report(turnFinished({ ...ending, backgroundWork, problem: failure }))
  }

  const giveUp = (error: RunnerError): Effect.Effect<unknown> => {
    problem = error
    return turn ? finish({ outcome: "failed", text: error.message }) : settle(Effect.fail(error))
  }

  const readResult = Effect.fnUntraced(function* (result: SDKResultMessage) {
    const text = textOf(result)
    if (!turn && result.is_error) {
      // The SDK has no code for this.
      if (text.startsWith("No conversation found")) return yield* giveUp(runnerError("no-conversation", text))
      if ("startup_failure_reason" in result && result.startup_failure_reason)
        return yield* giveUp(runnerError("missing", `Claude Code cannot start: ${text}`))
      if (problem) return yield* giveUp(problem)
    }
    if (pending?.started && pending.token === undefined)
      return yield* settle(result.is_error ? crashed(text) : Effect.void)
    const capped = result.subtype === "error_max_budget_usd"
    if (!turn && !pending?.started && !capped) return
    yield* begin(result.session_id)
    yield* identify(result.session_id)
    const usage = yield* host.measure(result)
    const overflow = result.is_error && (result.terminal_reason === "prompt_too_long" || isOverflow(text))
    if (!capped && !result.terminal_reason?.startsWith("aborted"))
      return yield* finish({ outcome: result.is_error ? "failed" : "answered", text, usage, overflow })
    const note = yield* background.stopTurn
    yield* finish({ outcome: "interrupted", text: turn?.text ?? "", usage, capped, note })
  })

  const readSystem = Effect.fnUntraced(function* (message: Extract<SDKMessage, { type: "system" }>) {
    const text = background.note(message)
    if (text) yield* report({ _tag: "BackgroundProgress", text })
    if (message.subtype === "local_command_output") {
      yield* begin(message.session_id)
      if (turn) yield* report({ _tag: "Said", text: message.content })
    }
    if (message.subtype !== "api_retry") return
    const { usage_limit: limit, error, attempt } = message
    if (limit) return yield* giveUp(limitProblem("Claude Code has reached its usage limit.", limit.resets_at))
    if (isAccountError(error)) {
      if (attempt >= LOGIN_ATTEMPTS) yield* giveUp(accountProblem(error, "", host.account()))
      return
    }
    if (pending?.started) yield* begin(message.session_id)
    if (turn) yield* report({ _tag: "Retrying", reason: retryReason(message) })
  })

  const readAssistant = Effect.fnUntraced(function* (message: SDKAssistantMessage) {
    const { error, parent_tool_use_id: parent, message: body } = message
    const text = body.content.map((block) => (block.type === "text" ? block.text : "")).join("")
    if (parent === null && error === "rate_limit") problem = limitProblem(text, resetsAt)
    else if (parent === null && error && isAccountError(error))
      problem = accountProblem(error, text, host.account())
    else if (parent === null) {
      yield* begin(message.session_id)
      // The host's own messages, such as errors, come again in the result.
      if (turn && text.trim() !== "" && !error && body.model !== "<synthetic>")
        yield* report({ _tag: "Said", text })
    }
    for (const block of body.content)
      if (block.type === "tool_use") {
        yield* report(toolStarted(toolUse(block.id, block.name, table(block.input))))
        if (parent === null) callLatch(block.id).unsafeOpen()
      }
  })

  const read = Effect.fnUntraced(function* (message: SDKMessage) {
    const raw: unknown = message
    const lifecycle = isLifecycle(raw) && raw.command_uuid === pending?.uuid ? raw.state : undefined
    if (lifecycle === "cancelled" && !pending?.started)
      yield* settle(crashed("Claude Code dropped the message."))
    const inputs = ("user_message_uuids" in message && message.user_message_uuids) || []
    if (pending && (lifecycle === "started" || inputs.includes(pending.uuid))) pending.started = true

    if (message.type === "result") yield* readResult(message)
    else if (message.type === "system") yield* readSystem(message)
    else if (message.type === "rate_limit_event") {
      const { status, resetsAt: at } = message.rate_limit_info
      resetsAt = status === "rejected" ? at : undefined
    } else if (message.type === "user") {
      const edit = editIn(message.tool_use_result)
      // The plan gets a card of its own, and is nothing to undo.
      if (edit && !isInside(host.plansFolder, edit.path)) yield* report(edit)
    } else if (message.type === "stream_event" && message.parent_tool_use_id === null) {
      yield* begin(message.session_id)
      const { event } = message
      if (!turn) return
      if (event.type === "content_block_start" && event.content_block.type === "text") turn.text = ""
      if (event.type !== "content_block_delta" || event.delta.type !== "text_delta") return
      const fresh = turn.text === ""
      turn.text += event.delta.text
      yield* report({ _tag: "TextStreamed", delta: event.delta.text, fresh })
    } else if (message.type === "assistant") yield* readAssistant(message)
  })

  return {
    read,
    /** Open while a turn runs whose start has been reported. */
    running,
    isInTurn: () => turn !== undefined,
    conversation: () => conversation,
    /** Why the host gave up, if it has. */
    problem: () => problem,
    expect: (input: Pending) => void (pending = input),
    /** Waits until this call of the main conversation has been reported, and so all that was said before it. */
    reported: (call: string) => Effect.ignore(Effect.timeout(callLatch(call).await, CALL_WAIT)),
    isSpending: () => turn !== undefined || background.isBusy(),
  }
}
