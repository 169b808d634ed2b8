// The parts of a card that asks about one tool call.
import { feedbackOf, type PromptRequest, type Verdict } from "@c3/core/ports/Prompt"
import type { ToolUse } from "@c3/core/ports/Runner"
import { shellWord } from "@c3/util/Programs"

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

/** A command as it would be typed in the session's own folder. */
export const commandFrom = (
  folder: string | undefined,
  cwd: string | null | undefined,
  script: string,
): string => (cwd && cwd !== folder ? `cd ${shellWord(cwd)} && ${script}` : script)

export const shellUse = (id: string, command: string): ToolUse => ({
  id,
  tool: "Shell",
  input: command,
  action: { kind: "shell", command },
})

/** Without the file's header. */
export const hunksOf = (patch: string): string => patch.slice(patch.search(/^@@|$(?![^])/m)).trimEnd()

/** What the model is told of a verdict that does not allow its call. */
export const denialOf = (verdict: Verdict): string =>
  feedbackOf(verdict) || "The user denied this from chat. Do not try it another way."
