// Lists and changes the model and effort of what answers in a topic.
import { Agents } from "@c3/agents/Agents"
import { explainMissing, type ModelChoice } from "@c3/core/ports/Controls"
import { confirmedBy } from "@c3/core/sessions/SessionControls"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import type { ModelChange } from "./ModelNames.ts"
import { awake, type Target, tryRefresh } from "./Target.ts"

/** Starts an agent that is asleep. Refuses, with the reason, where the model cannot be changed. */
export const modelControlsOf = Effect.fnUntraced(function* (target: Target) {
  const { session, controls } = yield* awake(target)
  const { setModel } = controls
  if (!setModel) return yield* refuse(explainMissing(controls, "setModel", target.label))
  // A host that has just started may name its model only when it is asked.
  if (!session.facts.model) yield* tryRefresh(session)
  const models: ReadonlyArray<ModelChoice> = controls.models
    ? yield* confirmedBy(target.label, controls.models)
    : []
  return { session, setModel, models }
})
export type ModelControls = Effect.Effect.Success<ReturnType<typeof modelControlsOf>>

/** Returns once the host has confirmed it, with anything more to tell the person. An agent keeps the choice. */
export const changeModel = Effect.fnUntraced(function* (
  { label, agent }: Target,
  { session, setModel, models }: ModelControls,
  { model, effort }: ModelChange,
) {
  const chosen = models.find(({ id }) => id === (model ?? session.facts.model?.id))
  const efforts = chosen?.efforts ?? []
  if (effort !== undefined && chosen && !efforts.includes(effort))
    return yield* refuse(
      efforts.length > 0
        ? `${chosen.label} has no effort "${preview(effort)}". Choose from: ${efforts.join(", ")}.`
        : `${chosen.label} has no levels of effort.`,
    )
  const note = yield* confirmedBy(label, setModel({ model, effort }))
  if (!agent) return note
  // An effort that the new model lacks would fail the agent's next start.
  const isUnfit = chosen && agent.effort !== null && !efforts.includes(agent.effort)
  yield* (yield* Agents).update(agent.name, { model, effort: effort ?? (isUnfit ? null : undefined) })
  return note
})
