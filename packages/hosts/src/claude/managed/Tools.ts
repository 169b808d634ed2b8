// Puts Claude Code's tool calls to the approval policy.
import type { HookJSONOutput, PermissionResult, PreToolUseHookInput } from "@anthropic-ai/claude-agent-sdk"
import type { Verdict } from "@c3/core/ports/Prompt"
import type { Action, Launch, ToolUse } from "@c3/core/ports/Runner"
import type { SessionEvent } from "@c3/core/ports/Session"
import { isInside } from "@c3/util/Containment"
import { Effect, Schema } from "effect"
import { table, type Table } from "../../shared/FolderSettings.ts"
import { actionOf } from "../protocol/Calls.ts"
import { HookInput } from "../protocol/HookInput.ts"
import { readRequest, type Request } from "../protocol/Requests.ts"
import { prefixesIn } from "../protocol/Suggestions.ts"
import type { Details } from "./Arguments.ts"
import { askRuleOf, C3_ASKS } from "./AskRules.ts"
import type { Sandbox } from "./Sandbox.ts"
import type { HostQuery } from "./StreamJson.ts"

export const NETWORK = "SandboxNetworkAccess"

const managedActionOf = (tool: string, input: Table, sandbox: Sandbox | undefined): Action => {
  if (tool.startsWith("mcp__c3__")) return { kind: "c3" }
  if (tool === NETWORK && typeof input.host === "string") return { kind: "network", host: input.host }
  const action = actionOf(tool, input)
  if (action.kind !== "shell" || !sandbox) return action
  const confinement = sandbox.confinementOf(action.command, input)
  return { ...action, confinement, sandboxed: confinement === "inside" }
}

/** What the checks of a call need of the session. */
interface Session {
  readonly launch: Launch
  readonly sandbox: Sandbox | undefined
  readonly plansFolder: string
}

/** A terminal's permission hook carries the same request, so both get the same card. With a folder, it reads the file to be edited. */
const requestOf = (tool: string, input: Table, folder = ""): Request | undefined =>
  readRequest(
    Schema.decodeSync(HookInput)({
      hook_event_name: "PermissionRequest",
      tool_name: tool,
      tool_input: JSON.stringify(input),
    }),
    folder,
  )

export const toolUse = (id: string, tool: string, input: Table, sandbox?: Sandbox): ToolUse => {
  const card = requestOf(tool, input)?.card
  const shown = card?.kind === "permission" ? card.input : JSON.stringify(input)
  return { id, tool, action: managedActionOf(tool, input, sandbox), input: shown }
}

const UNANSWERED: PermissionResult = { behavior: "deny", message: "Nobody answered this." }

export const decide = Effect.fnUntraced(function* (
  { launch, sandbox }: Session,
  query: HostQuery,
  tool: string,
  input: Record<string, unknown>,
  details: Details,
  asker: string | undefined,
): Effect.fn.Return<PermissionResult> {
  const request = requestOf(tool, input, launch.program.cwd)
  if (request?.card.kind === "questions" || request?.card.kind === "plan") {
    const verdict = yield* launch.ask(request.card)
    // The host's own Always would switch it to a mode in which it no longer asks c3.
    const given: Verdict | undefined = verdict?.choice === "always" ? { choice: "allow" } : verdict
    return ((given && request.decide(given)) as PermissionResult | undefined) ?? UNANSWERED
  }
  const { action, ...use } = toolUse(details.toolUseID, tool, input, sandbox)
  const card = request?.card.kind === "permission" ? request.card : undefined
  const decision = yield* launch.approve({
    ...use,
    action: action.kind === "shell" ? { ...action, prefixes: prefixesIn(details.suggestions) } : action,
    asker,
    changes: card?.changes,
    description: card?.description,
    askRule: yield* askRuleOf(query, tool, input, details),
  })
  return decision.allow
    ? { behavior: "allow", updatedInput: input }
    : { behavior: "deny", message: decision.message }
})

/** Its timers live in the process, which an idle limit, a restart or a change of model ends. */
const NO_TIMERS =
  "Timers do not work in this session, and nothing was scheduled. Call mcp__c3__schedule with a prompt instead. " +
  "If you cannot, tell the user that you will not come back to this by yourself."

const isTimer = (tool: string, input: Table): boolean =>
  tool === "CronCreate" || (tool === "ScheduleWakeup" && input.stop !== true)

const verdict = (permissionDecision: "ask" | "deny", permissionDecisionReason: string): HookJSONOutput => ({
  hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason },
})

/**
 * Runs before every call. It sends one to `decide` that the host would run by itself: a guarded one that the
 * person's own rules allow, or a change by a subagent whose definition gives it a looser mode.
 */
export const beforeCall = Effect.fnUntraced(
  function* (
    { launch, sandbox, plansFolder }: Session,
    hook: PreToolUseHookInput,
  ): Effect.fn.Return<HookJSONOutput> {
    const input = table(hook.tool_input)
    if (isTimer(hook.tool_name, input)) return verdict("deny", NO_TIMERS)
    const use = toolUse(hook.tool_use_id, hook.tool_name, input, sandbox)
    // The plan is nothing to undo.
    const isEdit =
      use.action.kind === "edit" && !use.action.paths.every((path) => isInside(plansFolder, path))
    if (isEdit && launch.beforeEdit) yield* launch.beforeEdit(use)
    const asksByItself = ["default", "plan", undefined].includes(hook.permission_mode)
    const needsPolicy = use.action.kind !== "other" || use.action.lasting
    return launch.mustAsk(use) || (!asksByItself && needsPolicy) ? verdict("ask", C3_ASKS) : {}
  },
  Effect.catchAllDefect((defect) =>
    // The host goes on with the call when a hook fails.
    Effect.as(
      Effect.logError("The check of a call crashed", defect),
      verdict("deny", "c3 could not check this call, so it was not run."),
    ),
  ),
)

const isNotebookEdit = Schema.is(
  Schema.Struct({
    notebook_path: Schema.String,
    new_source: Schema.String,
    error: Schema.optional(Schema.String),
  }),
)

const isEdit = Schema.is(
  Schema.Struct({
    filePath: Schema.String,
    content: Schema.optional(Schema.String),
    structuredPatch: Schema.Array(
      Schema.Struct({ newStart: Schema.Number, lines: Schema.Array(Schema.String) }),
    ),
  }),
)

const added = (text: string): ReadonlyArray<string> =>
  text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => `+${line}`)

/** The result of an Edit, a Write or a NotebookEdit. A new file has no patch. */
export const editIn = (result: unknown): Extract<SessionEvent, { _tag: "FileEdited" }> | undefined => {
  if (isNotebookEdit(result) && !result.error)
    return { _tag: "FileEdited", path: result.notebook_path, diff: added(result.new_source).join("\n") }
  if (!isEdit(result)) return undefined
  const { filePath, content = "", structuredPatch } = result
  const lines =
    structuredPatch.length > 0
      ? structuredPatch.flatMap((hunk) => [`@@ ${hunk.newStart}`, ...hunk.lines])
      : added(content)
  return { _tag: "FileEdited", path: filePath, diff: lines.join("\n") }
}
