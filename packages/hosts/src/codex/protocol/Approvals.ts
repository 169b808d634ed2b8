// Turns Codex's requests into cards, and verdicts into its results.
import { allows, type FileChange, type PromptRequest, type Verdict } from "@c3/core/ports/Prompt"
import type { Action, ToolUse } from "@c3/core/ports/Runner"
import { couldRunC3, namesC3 } from "@c3/guard/Grants"
import { scriptOf } from "@c3/guard/Scripts"
import { shellWord } from "@c3/util/Programs"
import { Array, Schema } from "effect"
import { commandFrom } from "../../shared/CallCards.ts"
import { decoder } from "../../shared/Decoder.ts"
import { changeAt, remarkOn } from "../../shared/EditedFile.ts"
import type { Change, ServerRequest } from "./Protocol.ts"

/** A request as a card, and the result that each verdict becomes. */
export interface Card {
  readonly request: PromptRequest
  /** The call, if it is a plain command or patch. */
  readonly use?: ToolUse | undefined
  readonly result: (verdict: Verdict) => object
}

/** A request that no card can show in full, so that only the desk may answer it. */
interface DeskOnly {
  readonly what: string
}

type ParamsOf<M extends ServerRequest["method"]> = Extract<ServerRequest, { method: M }>["params"]

export const KEY_PREFIX = "codex:"

/** The request's id alone will not do: each server process counts from 0. */
export const promptKey = ({ id, params }: ServerRequest): string =>
  `${KEY_PREFIX}${params.threadId}:${params.turnId}:${id}`

const json = (value: unknown): string => JSON.stringify(value, null, 2)
const labelled = (label: string, value: string | null | undefined): string =>
  value ? `${label}: ${value}` : ""

type Permission = Extract<PromptRequest, { kind: "permission" }>

const permission = (
  tool: string,
  parts: ReadonlyArray<string>,
  more: Partial<Permission> = {},
): Permission => ({
  kind: "permission",
  tool,
  input: parts.filter(Boolean).join("\n\n"),
  ...more,
})

export const ASK_RULE = "a rule in your Codex settings asks about it"

/** Codex sends a rule's own words as the reason, in place of the model's. */
export const isRuled = (reason: string | null | undefined): boolean =>
  /` requires approval( by policy$|: )/.test(reason ?? "")
const RETRY_REASON = "command failed; retry without sandbox?"

const isRule = Schema.is(
  Schema.Struct({
    acceptWithExecpolicyAmendment: Schema.Struct({ execpolicy_amendment: Schema.Array(Schema.String) }),
  }),
)

/** What Always would grant: Codex's own prefix rule where that is safe, or else this one command. */
const grantOf = (
  { availableDecisions, reason }: ParamsOf<"item/commandExecution/requestApproval">,
  script: string,
): { readonly always: string; readonly decision: unknown } | undefined => {
  if (namesC3(script) || isRuled(reason)) return undefined
  const rule = availableDecisions?.find(isRule)
  const prefix = rule?.acceptWithExecpolicyAmendment.execpolicy_amendment.map(shellWord).join(" ")
  return prefix && !couldRunC3(`${prefix} *`)
    ? {
        always: `Every command that starts with ${prefix}, outside the sandbox, in all Codex sessions from now on`,
        decision: rule,
      }
    : { always: "This exact command, for the rest of this Codex session", decision: "acceptForSession" }
}

const command = (
  params: ParamsOf<"item/commandExecution/requestApproval">,
  folder: string,
): Card | DeskOnly => {
  const { networkApprovalContext: network, additionalPermissions: extra, cwd, reason } = params
  const [kind, script] = [params.kind ?? "command", scriptOf(params.command ?? "")]
  if ((kind !== "command" && kind !== "writeStdin") || !(script || network))
    return { what: "permission for a command" }
  const isPlain = kind === "command" && !network && !extra
  const grant = isPlain ? grantOf(params, script) : undefined
  const isModels = !network && !isRuled(reason) && reason !== RETRY_REASON
  const description = (isModels && reason) || undefined
  const context = [
    labelled("Connects to", network && `${network.host} (${network.protocol})`),
    labelled("With access to", extra ? json(extra) : undefined),
    labelled("In", cwd === folder ? undefined : cwd),
    labelled("Codex says", isModels ? undefined : reason),
  ]
  const tool = network ? "Network access" : kind === "command" ? "Shell" : "Input to a running command"
  const request = permission(tool, [script, context.filter(Boolean).join("\n")], {
    always: grant?.always,
    description,
  })
  const prefix = params.proposedExecpolicyAmendment?.join(" ")
  const action: Action = {
    kind: "shell",
    command: commandFrom(folder, cwd, script),
    ...(prefix && { prefixes: [prefix] }),
  }
  const askRule = isRuled(reason) ? ASK_RULE : undefined
  return {
    request,
    use: isPlain
      ? { id: params.itemId, tool, input: request.input, action, description, askRule }
      : undefined,
    result: (verdict) => ({
      decision:
        grant && verdict.choice === "always" ? grant.decision : allows(verdict) ? "accept" : "decline",
    }),
  }
}

/** For a new or a deleted file, Codex gives the bare content. Marked, no line of it can pass for a heading. */
export const diffOf = ({ kind, diff }: Change): string => {
  const mark = { add: "+", delete: "-" }[kind.type]
  const body = diff.replace(/\n$/, "")
  return mark ? body.replace(/^/gm, mark) : body
}

const showChange = (change: Change): string => {
  const { path, kind } = change
  return `*** ${kind.type} ${path}${kind.move_path ? `, and move it to ${kind.move_path}` : ""}\n${diffOf(change)}`
}

export const pathsOf = (changes: ReadonlyArray<Change>): ReadonlyArray<string> =>
  changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path]))

const fileChange = (change: Change, folder: string): FileChange => {
  const { type, move_path: target } = change.kind
  // Codex ends the diff of a moved file with a line that says so.
  const [whole, ending] = [change.diff && diffOf(change), `\nMoved to: ${target}`]
  const diff =
    target && whole.endsWith(ending) ? whole.slice(0, -ending.length).replace(/\n{1,3}$/, "") : whole
  return changeAt(folder, change.path, diff, remarkOn(folder, type, target))
}

const patch = (
  { itemId: id, grantRoot, reason }: ParamsOf<"item/fileChange/requestApproval">,
  files: ReadonlyArray<Change>,
  folder: string,
): Card => {
  const paths = pathsOf(files)
  const changes = grantRoot ? undefined : files.map((it) => fileChange(it, folder))
  const request = permission(
    "Patch",
    [
      ...files.map(showChange),
      labelled("Also allows writing, for the rest of the session, in", grantRoot),
      labelled("Codex says", reason),
    ],
    { always: "Any further change to these files, for the rest of this session", edits: paths, changes },
  )
  return {
    request,
    use: changes && { id, tool: "Patch", input: request.input, action: { kind: "edit", paths }, changes },
    result: (verdict) => ({
      decision: verdict.choice === "always" ? "acceptForSession" : allows(verdict) ? "accept" : "decline",
    }),
  }
}

const access = ({ permissions, cwd, reason }: ParamsOf<"item/permissions/requestApproval">): Card => {
  const asked = Object.fromEntries(Object.entries(permissions).filter(([, value]) => value !== null))
  return {
    request: permission("More access for this turn", [json(asked), `In: ${cwd}`], {
      description: reason ?? undefined,
    }),
    result: (verdict) => ({ permissions: allows(verdict) ? asked : {}, scope: "turn" }),
  }
}

const questionnaire = ({ questions }: ParamsOf<"item/tool/requestUserInput">): Card | DeskOnly => {
  if (!Array.isNonEmptyReadonlyArray(questions) || questions.some(({ isSecret }) => isSecret))
    return { what: "a question that must not be answered in chat" }
  return {
    request: {
      kind: "questions",
      skippable: true,
      questions: Array.map(questions, (it) => ({
        text: it.question,
        options: it.options ?? [],
        multiple: false,
      })),
    },
    result: (verdict) => ({
      answers: Object.fromEntries(
        verdict.choice === "answer"
          ? questions.map(({ id }, index) => [id, { answers: verdict.answers[index] ?? [] }])
          : [],
      ),
    }),
  }
}

const decodeToolCall = decoder(
  Schema.Struct({
    codex_approval_kind: Schema.Literal("mcp_tool_call"),
    tool_name: Schema.optional(Schema.String),
    tool_params: Schema.optional(Schema.Unknown),
  }),
)

const elicitation = (params: ParamsOf<"mcpServer/elicitation/request">): Card | DeskOnly => {
  const call = decodeToolCall(params._meta)
  if (!call || !params.turnId) return { what: `a form from ${params.serverName}` }
  return {
    request: permission([params.serverName, call.tool_name].filter(Boolean).join(": "), [
      params.message ?? "",
      json(call.tool_params ?? {}),
    ]),
    result: (verdict) =>
      allows(verdict)
        ? { action: "accept", content: {}, _meta: null }
        : { action: "decline", content: null, _meta: null },
  }
}

/** A patch's request names only its item, so the caller supplies that item's `changes`. */
export const toCard = (
  request: ServerRequest,
  folder: string,
  changes?: ReadonlyArray<Change>,
): Card | DeskOnly => {
  switch (request.method) {
    case "item/commandExecution/requestApproval":
      return command(request.params, folder)
    case "item/fileChange/requestApproval":
      return changes?.length ? patch(request.params, changes, folder) : { what: "permission for a patch" }
    case "item/permissions/requestApproval":
      return access(request.params)
    case "item/tool/requestUserInput":
      return questionnaire(request.params)
    case "mcpServer/elicitation/request":
      return elicitation(request.params)
  }
}

/** Whether the thread can change anything without a person's yes. A setting that c3 does not know counts as that. */
export const autoApproves = (
  {
    approvalPolicy,
    approvalsReviewer,
  }: { readonly approvalPolicy: unknown; readonly approvalsReviewer?: string | null | undefined },
  sandbox: { readonly type: string },
): boolean =>
  (approvalsReviewer ?? "user") !== "user" ||
  !(approvalPolicy === "untrusted" || (approvalPolicy === "on-request" && sandbox.type === "readOnly"))
