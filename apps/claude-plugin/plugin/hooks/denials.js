// Describes a call that auto mode denied, and its retry, as the broker's Denials.ts compares them.

export function denialOf(event) {
  const { session_id: conversation, agent_id: agent, cwd, tool_name: tool, tool_input: input } = event
  return {
    call: { conversation, agent, cwd, tool, input },
    callId: event.tool_use_id,
    reason: event.reason,
    agentType: event.agent_type,
  }
}

export function retryOf(event, verdict, conversation, cwd) {
  return {
    call: { conversation, agent: event.agentId, cwd, tool: event.tool, input: event.input },
    callId: event.tool_use_id,
    reason: verdict.decision === "deny" ? (verdict.reason ?? "") : undefined,
  }
}
