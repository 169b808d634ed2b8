// A session's tool calls. An agent describes each in pieces, and may leave most of it out when it asks.
import { type Action, type Decision, type Launch, toolStarted, type ToolUse } from "@c3/core/ports/Runner"
import type { SessionEvent } from "@c3/core/ports/Session"
import { shellWord } from "@c3/util/Programs"
import { Effect, Predicate, Record } from "effect"
import { decoder } from "../../shared/Decoder.ts"
import { table } from "../../shared/FolderSettings.ts"
import { diffsIn, hunkOf, pathsIn } from "../protocol/Content.ts"
import { describeCall, PermissionRequest } from "../protocol/Permissions.ts"
import type { ToolCall } from "../protocol/Updates.ts"
import type { Preset } from "./Preset.ts"

export const CANCELLED = { outcome: { outcome: "cancelled" } }

const INPUT_WAIT = "3 seconds"

const decodeRequest = decoder(PermissionRequest)

const actionOf = (call: ToolCall, preset: Preset): Action => {
  const { kind, title, rawInput } = call
  const input = table(rawInput)
  if (preset.isOwn?.(call)) return { kind: "c3" }
  const given = Array.isArray(input.command)
    ? input.command.map(String).map(shellWord).join(" ")
    : input.command
  if (Predicate.isString(given) && (kind ?? "execute") === "execute") return { kind: "shell", command: given }
  // A command that the agent does not spell out could be anything, and the guard treats a variable as that.
  if (kind === "execute") return { kind: "shell", command: (preset.commandInTitle && title) || "$UNKNOWN" }
  const paths = pathsIn(call)
  if (kind === "read" || kind === "search") return { kind: "read", paths }
  return kind === "edit" ? { kind: "edit", paths } : { kind: "other" }
}

/** Some agents give the kind `allow_once` to an option that approves everything from then on. */
const singleUse = ({ options }: PermissionRequest, kind: string): object | undefined => {
  const [option, another] = options.filter(
    (it) => it.kind === kind && !/always|everything|session|yolo/i.test(it.optionId),
  )
  return option && !another ? { outcome: { outcome: "selected", optionId: option.optionId } } : undefined
}

export const makeCalls = (launch: Pick<Launch, "approve" | "unreadable">, preset: Preset) => {
  const running = new Map<string, ToolCall>()
  const allowed = new Map<string, string>()
  /** Some agents show an edit's diff only when they ask. */
  const proposed = new Map<string, ToolCall>()
  const awaitingStart = new Map<string, Effect.Latch>()
  const merged = (update: ToolCall): ToolCall => ({ ...running.get(update.toolCallId), ...update })
  const useOf = (call: ToolCall): ToolUse => ({
    id: call.toolCallId,
    action: actionOf(call, preset),
    ...describeCall(
      preset.tagField && Predicate.isRecord(call.rawInput)
        ? { ...call, rawInput: Record.remove(call.rawInput, preset.tagField) }
        : call,
    ),
  })

  const approveAhead = (use: ToolUse): Effect.Effect<Decision> =>
    Effect.tap(launch.approve(use), ({ allow }) => allow && allowed.set(use.id, JSON.stringify(use.action)))

  const completed = Effect.fnUntraced(function* (asked: ToolCall) {
    if (!preset.complete) return merged(asked)
    const id = asked.toolCallId
    const start = Effect.unsafeMakeLatch(running.get(id)?.status === "in_progress")
    awaitingStart.set(id, start)
    yield* Effect.timeoutOption(start.await, INPUT_WAIT)
    awaitingStart.delete(id)
    const started = running.get(id)
    return started?.status === "in_progress" ? preset.complete(started, asked) : asked
  })

  return {
    useOf,
    find: (id: string) => running.get(id),
    /** Takes a `tool_call` or a `tool_call_update`, and returns the events to report. */
    note: (update: ToolCall) => {
      const call = merged(update)
      const { toolCallId: id, status } = call
      const events: Array<SessionEvent> = running.has(id) ? [] : [toolStarted(useOf(call))]
      running.set(id, call)
      if (status === "in_progress") awaitingStart.get(id)?.unsafeOpen()
      if (status !== "completed" && status !== "failed") return events
      const shown = diffsIn(call).length > 0 ? call : (proposed.get(id) ?? call)
      for (const known of [running, allowed, proposed]) known.delete(id)
      for (const diff of status === "completed" ? diffsIn(shown) : [])
        events.push({ _tag: "FileEdited", path: diff.path, diff: hunkOf(diff) })
      return events
    },
    /** Applies the policy before the agent asks. If it then asks too, the person is not asked again. */
    approveAhead,
    /** Answers `session/request_permission`. */
    permit: Effect.fnUntraced(function* (params: unknown) {
      const request = decodeRequest(params)
      if (!request) {
        const { name: host, label } = preset
        launch.unreadable({ host, label, part: "cards", name: "session/request_permission" })
        return CANCELLED
      }
      const [allow, deny = CANCELLED] = [singleUse(request, "allow_once"), singleUse(request, "reject_once")]
      const use = useOf(yield* completed(request.toolCall))
      if (running.has(use.id)) proposed.set(use.id, request.toolCall)
      if (!allow) {
        yield* Effect.logWarning(`An agent offered no way to allow ${use.tool} just once, so c3 denied it`)
        return deny
      }
      if (allowed.get(use.id) === JSON.stringify(use.action)) return allow
      const decision = yield* preset.complete ? approveAhead(use) : launch.approve(use)
      // Grok passes this on to the model. The protocol has no field for a reason.
      return decision.allow ? allow : { ...deny, _meta: { followup_message: decision.message } }
    }),
  }
}

export type Calls = ReturnType<typeof makeCalls>
