// Runs Grok Build over ACP, with a hook that shows c3 each call first.
import type { Decision, Launch } from "@c3/core/ports/Runner"
import { Duration, Effect, Predicate, Schema } from "effect"
import { acpRunner } from "../../acp/managed/Acp.ts"
import type { Calls } from "../../acp/managed/Calls.ts"
import { decodeNotice, endOf } from "../protocol/Protocol.ts"
import { DIALOGS } from "../protocol/Requests.ts"

/** Grok waits ten minutes at most for a hook, and then runs the tool. So c3 has to say no before that. */
const HOOK_SECONDS = 600
const CARD_LIFE = Duration.minutes(9)
const TOO_LATE: Decision = { allow: false, message: "Nobody approved this in time, so it was not run." }

const KINDS = new Map([
  ["run_terminal_command", "execute"],
  ["monitor", "execute"],
  ["write", "edit"],
  ["search_replace", "edit"],
  ["read_file", "read"],
  ["list_dir", "read"],
  ["grep", "search"],
])

const isHook = Schema.is(
  Schema.Struct({ toolName: Schema.String, toolUseId: Schema.String, toolInput: Schema.Unknown }),
)

/** Runs before every tool, so it catches what Grok or the person's rules would let through unasked. */
const gate = Effect.fnUntraced(function* (params: unknown, launch: Launch, calls: Calls) {
  if (!isHook(params)) return { decision: "deny", systemMessage: "c3 cannot read this call." }
  const { toolName: title, toolUseId: toolCallId, toolInput } = params
  const kind = KINDS.get(title)
  // A hook's copy of a long input is cut short.
  const call = { toolCallId, title, rawInput: toolInput, ...calls.find(toolCallId), ...(kind && { kind }) }
  const use = calls.useOf(call)
  const createsUnasked = use.action.kind === "shell" && /\b(touch|mkdir)\b/.test(use.action.command)
  if (!createsUnasked && !launch.mustAsk(use)) return { decision: "continue" }
  const decision = yield* Effect.orElseSucceed(
    Effect.timeout(calls.approveAhead(use), CARD_LIFE),
    () => TOO_LATE,
  )
  return decision.allow ? { decision: "continue" } : { decision: "deny", systemMessage: decision.message }
})

export const grok = acpRunner({
  name: "grok",
  label: "Grok Build",
  program: "grok",
  args: ["agent", "--no-leader", "stdio"],
  install: "Install it with: npm install -g @xai-official/grok",
  login: "At the desk, run: grok login",
  deskArguments: (conversation) => ["--resume", conversation],
  sessionMeta: {
    // Without these, a configured always-approve comes on, at a load too.
    yoloMode: false,
    autoMode: false,
    "x.ai/hooks": { PreToolUse: [{ hookCallbackIds: ["c3"], timeout: HOOK_SECONDS }] },
  },
  canPlan: true,
  unlistedModes: { currentModeId: "default", availableModes: [{ id: "default" }, { id: "plan" }] },
  ticksTodosAtEnd: true,
  tagField: "variant",
  isOwn: ({ rawInput, title }) =>
    Predicate.isRecord(rawInput) &&
    String(rawInput.tool_name).startsWith("c3__") &&
    (title === "use_tool" || rawInput.variant === "UseTool"),
  answer: Effect.fnUntraced(function* ({ method, params }, launch, calls) {
    if (method === "_x.ai/hooks/run") return yield* gate(params, launch, calls)
    const dialog = DIALOGS.get(method)?.read(params)
    if (dialog?.request.kind !== "questions" && dialog?.request.kind !== "plan") return undefined
    return dialog.resultFor((yield* launch.ask(dialog.request)) ?? { choice: "skip" })
  }),
  background: (message) => {
    const params = decodeNotice(message)?.params
    const update = params && "update" in params ? params.update : undefined
    if (update?.sessionUpdate === "background_tasks")
      return { working: update.tasks.some(({ status }) => status === "running") }
    return update?.sessionUpdate === "turn_completed" ? { end: endOf(update) } : undefined
  },
})
