// The parts of a card that asks about one tool call.
import type { PromptRequest, Verdict } from "@c3/core/ports/Prompt"
import type { ToolUse } from "@c3/core/ports/Runner"
import { namesBelow } from "@c3/util/Containment"

export interface Card {
  readonly request: PromptRequest
  readonly use?: ToolUse
}

/** `warning` says why the host asks, where that is not the tool itself. */
export const callCard = (use: ToolUse, warning?: string): Card => {
  const { tool, input, action, asker, changes, description } = use
  const edits = action.kind === "edit" ? action.paths : undefined
  return { request: { kind: "permission", tool, input, asker, warning, changes, description, edits }, use }
}

/** Relative to the folder, if it is inside it. */
export const shownPath = (folder: string, path: string): string => namesBelow(folder, path)?.join("/") || path

/** Without the file's header. */
export const hunksOf = (patch: string): string => patch.slice(patch.search(/^@@|$(?![^])/m)).trimEnd()

/** What the model is told of a verdict that does not allow its call. */
export const denialOf = (verdict: Verdict): string =>
  (verdict.choice === "deny" && verdict.feedback) ||
  "The user denied this from chat. Do not try it another way."
