// The fields of a hook that the plugin's `hooks.json` asks for.
import { Schema } from "effect"

/** An `mcp_tool` hook passes each field as text: an object as JSON, and an absent field as "". */
const Text = Schema.optionalWith(Schema.String, { default: () => "" })

export const HookInput = Schema.Struct({
  hook_event_name: Schema.String,
  session_id: Text,
  transcript_path: Text,
  cwd: Text,
  prompt_id: Text,
  permission_mode: Text,
  agent_id: Text,
  agent_type: Text,
  prompt: Text,
  reason: Text,
  error: Text,
  tool_name: Text,
  tool_input: Text,
  permission_suggestions: Text,
  stop_hook_active: Text,
  last_assistant_message: Text,
  background_tasks: Text,
  session_crons: Text,
})
export type HookInput = typeof HookInput.Type

/** How the model sees c3's tools when the plugin provides them. */
export const OWN_TOOLS = "mcp__plugin_c3_c3"

export const isOwnTool = (name: string): boolean => name.startsWith(`${OWN_TOOLS}__`)

/**
 * Only the default mode, which the terminal calls manual, always asks a person. Plan mode does not count: it
 * keeps the bypass or auto mode that it was entered from.
 */
export const autoApproves = (mode: string): boolean => mode !== "default"
