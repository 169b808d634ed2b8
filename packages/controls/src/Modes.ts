// Names the modes, and reads and changes a topic's.
import { AgentSupervisor } from "@c3/agents/supervisor/AgentSupervisor"
import { TopicModes } from "@c3/agents/TopicModes"
import { explainMissing } from "@c3/core/ports/Controls"
import { Mode } from "@c3/core/ports/Facts"
import { confirmedBy } from "@c3/core/sessions/SessionControls"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { awake, type Target } from "./Target.ts"

export const MODES: Record<Mode, { readonly label: string; readonly hint: string; readonly typed: RegExp }> =
  {
    plan: {
      label: "Plan",
      hint: "reads and plans, and changes nothing",
      typed: /^(plan(s|ning|sonly)?|readonly)$/,
    },
    ask: { label: "Ask", hint: "asks before each change", typed: /^(asks?(first)?|default|normal|manual)$/ },
    edits: {
      label: "Edits",
      hint: "changes files freely, and asks before commands",
      typed: /^((auto)?(accept)?edits?(freely)?|accept)$/,
    },
    sandbox: {
      label: "Sandbox",
      hint: "also runs commands freely, inside a sandbox",
      typed: /^sandbox(ed)?$/,
    },
    auto: { label: "Auto", hint: "asks only where it sees a danger", typed: /^auto(matic)?$/ },
  }

/** Takes the hosts' own names too, in any case and spacing. */
export const parseMode = (text: string): Mode | undefined => {
  const word = text.toLowerCase().replace(/\bmode\b|[^a-z]/g, "")
  return Mode.literals.find((mode) => MODES[mode].typed.test(word))
}

/** An agent's mode is c3's own, so it is known while the agent sleeps. */
export const modeOf = Effect.fnUntraced(function* ({ route, agent, session }: Target) {
  return session?.facts.mode ?? (agent ? (yield* TopicModes).at(route) : undefined)
})

/** Refuses, with the reason, where there is no choice. */
export const modesOf = Effect.fnUntraced(function* (target: Target) {
  if (target.agent) return (yield* AgentSupervisor).modesAt(target.route)
  const { controls } = yield* awake(target)
  return controls.setMode && controls.modes?.length
    ? controls.modes
    : yield* refuse(explainMissing(controls, "setMode", target.label))
})

/** Returns once the host has confirmed it, with anything more to tell the person. */
export const changeMode = Effect.fnUntraced(function* (target: Target, mode: Mode) {
  const { label, route, agent, session } = target
  const offered = yield* modesOf(target)
  const setMode = session?.port?.controls.setMode
  if (!offered.includes(mode))
    return yield* refuse(`${label} has no ${mode} mode. Choose from: ${offered.join(", ")}.`)
  const change = agent || !setMode ? (yield* AgentSupervisor).setMode(route, mode) : setMode(mode)
  return yield* confirmedBy(label, change)
})
