// Turns Codex's requests into cards, and verdicts into its results.
import type { PromptRequest, Verdict } from "@c3/core/ports/Prompt"
import { couldRunC3, namesC3 } from "@c3/guard/Grants"
import { Array, Schema } from "effect"
import { decoder } from "../../shared/Decoder.ts"
import type { Change, ServerRequest } from "./Protocol.ts"

/** A request as a card, and the result that each verdict becomes. */
export interface Card {
  readonly request: PromptRequest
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

const allows = ({ choice }: Verdict): boolean => choice === "allow" || choice === "always"
const json = (value: unknown): string => JSON.stringify(value, null, 2)
const labelled = (label: string, value: string | null | undefined): string =>
  value ? `${label}: ${value}` : ""

const permission = (
  tool: string,
  parts: ReadonlyArray<string>,
  always?: string,
  edits?: ReadonlyArray<string>,
): PromptRequest => ({
  kind: "permission",
  tool,
  input: parts.filter(Boolean).join("\n\n"),
  ...(always && { always }),
  ...(edits && { edits }),
})

const isRule = Schema.is(
  Schema.Struct({
    acceptWithExecpolicyAmendment: Schema.Struct({ execpolicy_amendment: Schema.Array(Schema.String) }),
  }),
)

const command = (params: ParamsOf<"item/commandExecution/requestApproval">): Card | DeskOnly => {
  const { networkApprovalContext: network, additionalPermissions: extra } = params
  const [kind, text] = [params.kind ?? "command", params.command ?? ""]
  if ((kind !== "command" && kind !== "writeStdin") || !(text || network))
    return { what: "permission for a command" }
  const rule = params.availableDecisions?.find(isRule)
  const prefix = rule?.acceptWithExecpolicyAmendment.execpolicy_amendment.join(" ")
  const always =
    prefix && !namesC3(text) && !couldRunC3(`${prefix} *`)
      ? `Every command that starts with ${prefix}, outside the sandbox, in all Codex sessions from now on`
      : undefined
  const context = [
    labelled("Connects to", network && `${network.host} (${network.protocol})`),
    labelled("With access to", extra ? json(extra) : undefined),
    labelled("In", params.cwd),
    labelled("Reason given", params.reason),
  ]
  const tool = network ? "Network access" : kind === "command" ? "Shell" : "Input to a running command"
  return {
    request: permission(tool, [text, context.filter(Boolean).join("\n")], always),
    result: (verdict) => ({
      decision: always && verdict.choice === "always" ? rule : allows(verdict) ? "accept" : "decline",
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

const patch = (
  { grantRoot, reason }: ParamsOf<"item/fileChange/requestApproval">,
  changes: ReadonlyArray<Change>,
): Card => ({
  request: permission(
    "Patch",
    [
      ...changes.map(showChange),
      labelled("Also allows writing, for the rest of the session, in", grantRoot),
      labelled("Reason given", reason),
    ],
    "Any further change to these files, for the rest of this session",
    changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path])),
  ),
  result: (verdict) => ({
    decision: verdict.choice === "always" ? "acceptForSession" : allows(verdict) ? "accept" : "decline",
  }),
})

const access = ({ permissions, cwd, reason }: ParamsOf<"item/permissions/requestApproval">): Card => {
  const asked = Object.fromEntries(Object.entries(permissions).filter(([, value]) => value !== null))
  return {
    request: permission("More access for this turn", [
      json(asked),
      `In: ${cwd}`,
      labelled("Reason given", reason),
    ]),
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
export const toCard = (request: ServerRequest, changes?: ReadonlyArray<Change>): Card | DeskOnly => {
  switch (request.method) {
    case "item/commandExecution/requestApproval":
      return command(request.params)
    case "item/fileChange/requestApproval":
      return changes?.length ? patch(request.params, changes) : { what: "permission for a patch" }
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
