// Puts Codex's requests for approval to the policy.
import type { Action, Launch, ToolUse } from "@c3/core/ports/Runner"
import { shellWord } from "@c3/util/Programs"
import { Effect } from "effect"
import { randomUUID } from "node:crypto"
import type { Table } from "../../shared/FolderSettings.ts"
import { toCard } from "../protocol/Approvals.ts"
import type { Client } from "../protocol/Client.ts"
import { toolOf } from "../protocol/Follower.ts"
import type { Change, Item, ServerRequest } from "../protocol/Protocol.ts"
import type { Gate } from "./Gate.ts"
import { alwaysAsks } from "./Settings.ts"

const edit = (changes: ReadonlyArray<Change>): Action => ({
  kind: "edit",
  paths: changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path])),
})

const actionOf = (item: Item): Action => {
  if (item.type === "commandExecution") return { kind: "shell", command: item.command }
  if (item.type === "fileChange") return edit(item.changes)
  return item.type === "imageView" ? { kind: "read", paths: [item.path] } : { kind: "other" }
}

export const useOf = (item: Item): ToolUse | undefined => {
  const { tool, detail = "" } = toolOf(item) ?? {}
  if (tool) return { id: item.id, tool, input: detail, action: actionOf(item) }
  return item.type === "mcpToolCall"
    ? { id: item.id, tool: item.tool, input: "", action: { kind: "c3" } }
    : undefined
}

const requested = ({ method, params }: ServerRequest, item: Item | undefined, cwd: string): Action => {
  if (method === "item/fileChange/requestApproval" && item && !params.grantRoot) return actionOf(item)
  if (method !== "item/commandExecution/requestApproval" || !params.command) return { kind: "other" }
  // Always is for a command in one directory.
  const move = params.cwd && params.cwd !== cwd ? `cd ${shellWord(params.cwd)} && ` : ""
  return { kind: "shell", command: move + params.command, sandboxed: true }
}

/** Nobody sits at this Codex, so what no card can show is turned down. */
const REFUSALS: Record<ServerRequest["method"], object> = {
  "item/commandExecution/requestApproval": { decision: "decline" },
  "item/fileChange/requestApproval": { decision: "decline" },
  "item/permissions/requestApproval": { permissions: {}, scope: "turn" },
  "item/tool/requestUserInput": { answers: {} },
  "mcpServer/elicitation/request": { action: "decline", content: null, _meta: null },
}

/** Codex sends a rule's own words as the reason, ahead of the model's. */
const askRuleOf = (
  { method, params }: ServerRequest,
  item: Item | undefined,
  own: Table,
): string | undefined => {
  const isRuled =
    method === "item/commandExecution/requestApproval"
      ? /` requires approval( by policy$|: )/.test(params.reason ?? "")
      : item?.type === "mcpToolCall" && alwaysAsks(own, item.server, item.tool)
  return isRuled ? "a rule in your Codex settings asks about it" : undefined
}

interface Session {
  readonly launch: Launch
  readonly client: Client
  readonly gate: Gate
  /** The person's own settings. */
  readonly config: Table
}

/** Returns the answer to a request about `item`. */
export const decide = Effect.fnUntraced(function* (
  { launch, client, gate, config }: Session,
  request: ServerRequest,
  item: Item | undefined,
  asker: string | undefined,
): Effect.fn.Return<object> {
  const refusal = REFUSALS[request.method]
  const card = toCard(request, item?.type === "fileChange" ? item.changes : undefined)
  // More access for a whole turn would let its later commands past the policy.
  if ("what" in card || request.method === "item/permissions/requestApproval") return refusal
  if (card.request.kind === "questions")
    return card.result((yield* launch.ask(card.request)) ?? { choice: "skip" })
  if (card.request.kind !== "permission") return refusal
  const { tool, input } = card.request
  const action = requested(request, item, launch.program.cwd)
  // The gate's card showed the command, and no other directory.
  const asShown = item && action.kind === "shell" && action.command === toolOf(item)?.detail
  if (asShown && gate.passed(item.id)) return card.result({ choice: "allow" })
  const askRule = askRuleOf(request, item, config)
  const decision = yield* launch.approve({
    id: item?.id ?? randomUUID(),
    tool,
    input,
    action,
    asker,
    askRule,
  })
  if (decision.allow) return card.result({ choice: "allow" })
  // A denial has no field for its reason.
  yield* Effect.ignore(
    client.call("turn/steer", {
      threadId: request.params.threadId,
      expectedTurnId: request.params.turnId ?? "",
      clientUserMessageId: randomUUID(),
      input: [{ type: "text", text: decision.message }],
    }),
  )
  return refusal
})
