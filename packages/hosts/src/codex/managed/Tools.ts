// Puts Codex's requests for approval to the policy.
import type { Action, Launch, ToolUse } from "@c3/core/ports/Runner"
import { scriptOf } from "@c3/guard/Scripts"
import { Effect } from "effect"
import { randomUUID } from "node:crypto"
import { commandFrom } from "../../shared/CallCards.ts"
import type { Table } from "../../shared/FolderSettings.ts"
import { ASK_RULE, isRuled, pathsOf, toCard } from "../protocol/Approvals.ts"
import type { Client } from "../protocol/Client.ts"
import { noteId, toolOf } from "../protocol/Follower.ts"
import type { Item, ServerRequest } from "../protocol/Protocol.ts"
import type { Gate } from "./Gate.ts"
import type { Sandbox } from "./Sandbox.ts"
import { alwaysAsks } from "./Settings.ts"

const actionOf = (item: Item): Action => {
  if (item.type === "commandExecution") return { kind: "shell", command: scriptOf(item.command) }
  if (item.type === "fileChange") return { kind: "edit", paths: pathsOf(item.changes) }
  return item.type === "imageView" ? { kind: "read", paths: [item.path] } : { kind: "other" }
}

export const useOf = (item: Item): ToolUse | undefined => {
  const { tool, detail = "" } = toolOf(item) ?? {}
  if (tool) return { id: item.id, tool, input: detail, action: actionOf(item) }
  return item.type === "mcpToolCall"
    ? { id: item.id, tool: item.tool, input: "", action: { kind: "c3" } }
    : undefined
}

/** A command that wants more access, or input to one, is still checked as a command. */
const requested = ({ method, params }: ServerRequest, cwd: string): Action =>
  method === "item/commandExecution/requestApproval" && params.command
    ? { kind: "shell", command: commandFrom(cwd, params.cwd, scriptOf(params.command)) }
    : { kind: "other" }

/** Nobody sits at this Codex, so what no card can show is turned down. */
const REFUSALS: Record<ServerRequest["method"], object> = {
  "item/commandExecution/requestApproval": { decision: "decline" },
  "item/fileChange/requestApproval": { decision: "decline" },
  "item/permissions/requestApproval": { permissions: {}, scope: "turn" },
  "item/tool/requestUserInput": { answers: {} },
  "mcpServer/elicitation/request": { action: "decline", content: null, _meta: null },
}

/** Whether allowing the first has allowed all that the second asks. */
const covers = ({ action: given }: ToolUse, { action: asked }: ToolUse): boolean => {
  if (given.kind === "edit" && asked.kind === "edit")
    return asked.paths.every((it) => given.paths.includes(it))
  return (
    given.kind === "shell" &&
    asked.kind === "shell" &&
    given.command === asked.command &&
    (given.confinement === "leaving" || asked.confinement !== "leaving")
  )
}

const askRuleOf = (
  { method, params }: ServerRequest,
  item: Item | undefined,
  own: Table,
): string | undefined => {
  const asks =
    method === "item/commandExecution/requestApproval"
      ? isRuled(params.reason)
      : item?.type === "mcpToolCall" && alwaysAsks(own, item.server, item.tool)
  return asks ? ASK_RULE : undefined
}

interface Session {
  readonly launch: Launch
  readonly client: Client
  readonly gate: Gate
  readonly sandbox: Sandbox | undefined
  /** The person's own settings. */
  readonly config: Table
}

/** Returns the answer to a request about `item`. */
export const decide = Effect.fnUntraced(function* (
  { launch, client, gate, sandbox, config }: Session,
  request: ServerRequest,
  item: Item | undefined,
  asker: string | undefined,
): Effect.fn.Return<object> {
  const refusal = REFUSALS[request.method]
  const card = toCard(request, launch.program.cwd, item?.type === "fileChange" ? item.changes : undefined)
  // More access for a whole turn would let its later commands past the policy.
  if ("what" in card || request.method === "item/permissions/requestApproval") return refusal
  if (card.request.kind === "questions")
    return card.result((yield* launch.ask(card.request)) ?? { choice: "skip" })
  if (card.request.kind !== "permission") return refusal
  const { tool, input, description } = card.request
  const id = item?.id ?? card.use?.id ?? randomUUID()
  const seen = gate.take(id)
  const { action = requested(request, launch.program.cwd), changes } = card.use ?? {}
  const confinement =
    sandbox && (seen?.staysInside && card.use && !(yield* sandbox.isOnline) ? "inside" : "leaving")
  const use: ToolUse = {
    id,
    tool,
    input,
    description,
    changes,
    asker,
    action:
      action.kind === "shell" ? { ...action, sandboxed: true, ...(confinement && { confinement }) } : action,
    askRule: askRuleOf(request, item, config),
  }
  // In a sandbox the gate's yes may have needed no tap, so it does not settle the person's own rule.
  const isSettled = seen?.allowed && covers(seen.allowed, use) && !(sandbox && use.askRule)
  const decision = isSettled ? ({ allow: true } as const) : yield* launch.approve(use)
  if (decision.allow) {
    if (action.kind === "shell" && confinement === "leaving" && card.use)
      yield* sandbox?.letOut(request.params.threadId, id) ?? Effect.void
    return card.result({ choice: "allow" })
  }
  // A denial has no field for its reason.
  yield* Effect.ignore(
    client.call("turn/steer", {
      threadId: request.params.threadId,
      expectedTurnId: request.params.turnId ?? "",
      clientUserMessageId: noteId(),
      input: [{ type: "text", text: decision.message }],
    }),
  )
  return refusal
})
