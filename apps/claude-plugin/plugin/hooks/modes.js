// Follows the permission mode, and carries a change that chat has asked for. A mod can only enter and leave plan
// mode. The host takes any other mode only with the decision on one of the model's own calls.

/** From the strictest to the loosest. */
const ORDER = ["default", "acceptEdits", "auto", "bypassPermissions"]
/** Their dialog is the call itself, and the host takes no mod's answer to it. */
const DIALOG_TOOLS = ["AskUserQuestion", "ExitPlanMode", "EnterPlanMode"]
const KEPT_ASKS = 32

/** `wanted` waits for a call. `switching` is set while the mod itself enters or leaves plan mode. */
export const modes = { current: undefined, wanted: undefined, switching: false, changes: 0 }

/** The latest calls that had to ask, each with the host's own verdict. */
let asks = []

const keyOf = (tool, input) => `${tool} ${JSON.stringify(input)}`

const isWaiting = (tool) =>
  modes.wanted !== undefined && modes.current !== "plan" && !DIALOG_TOOLS.includes(tool)

/** A change at the desk replaces the one from chat. */
export function modeChanged(mode) {
  if (mode !== modes.current && !modes.switching) modes.wanted = undefined
  modes.current = mode
  modes.changes++
}

/**
 * While a change waits, a call that both modes allow is made to ask, and the mod answers that itself. One that
 * only the old mode would let through has to ask a person.
 */
export function checked({ tool, input, tool_use_id: id, agentId, isReadOnly }, verdict) {
  if (id === undefined || verdict.decision === "deny") return verdict
  const isStricter = ORDER.indexOf(modes.wanted) < ORDER.indexOf(modes.current)
  const isHarmless = verdict.rule !== undefined || (isReadOnly && modes.current !== "bypassPermissions")
  const bothAllow = verdict.decision === "allow" && (!isStricter || isHarmless)
  const carries = isWaiting(tool) && bothAllow && agentId === undefined
  const mustAsk = carries || (isWaiting(tool) && isStricter && !bothAllow)
  if (mustAsk || verdict.decision === "ask")
    asks = [...asks.slice(1 - KEPT_ASKS), { key: keyOf(tool, input), verdict, carries }]
  return mustAsk ? { decision: "ask", reason: "c3 is changing the mode, as asked from chat." } : verdict
}

export function askFor(tool, input) {
  const key = keyOf(tool, input)
  return asks.findLast((ask) => ask.key === key)
}

/** True once for each call that was made to ask although both modes allow it. */
export function takeCarrier(tool, input) {
  const ask = askFor(tool, input)
  if (ask?.carries) asks = asks.filter((other) => other !== ask)
  return ask?.carries === true
}

/** Adds the waiting change to an allow, unless that sets a mode of its own. Undefined if it adds nothing. */
export function withChange({ tool_name: tool, agent_id: agent }, decision) {
  if (!isWaiting(tool) || agent || decision?.behavior !== "allow") return undefined
  const { updatedPermissions: updates = [] } = decision
  const change = { type: "setMode", mode: modes.wanted, destination: "session" }
  modes.wanted = undefined
  if (updates.some(({ type }) => type === "setMode")) return undefined
  return { ...decision, updatedPermissions: [...updates, change] }
}
