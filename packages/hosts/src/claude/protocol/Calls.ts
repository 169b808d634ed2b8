// Says what a call of one of Claude Code's tools does, as far as the approval policy cares.
import type { Action } from "@c3/core/ports/Runner"
import { stringsOf } from "../../shared/FolderSettings.ts"
import type { Input } from "./Requests.ts"

const READERS = new Set(["Read", "Glob", "Grep", "LSP", "WebSearch", "ToolSearch"])
const EDITORS = new Set(["Edit", "MultiEdit", "Write", "NotebookEdit"])

export const actionOf = (tool: string, input: Input): Action => {
  const paths = stringsOf([input.file_path, input.notebook_path, input.filePath, input.path])
  if (["Bash", "PowerShell", "Monitor"].includes(tool) && typeof input.command === "string")
    return { kind: "shell", command: input.command }
  if (READERS.has(tool)) return { kind: "read", paths }
  if (EDITORS.has(tool)) return { kind: "edit", paths }
  return { kind: "other", lasting: tool === "WebFetch" || tool.startsWith("mcp__") }
}
