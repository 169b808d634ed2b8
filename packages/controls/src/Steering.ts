// A topic's model, mode and context as data, for the panel and the web page.
import type { RouteId } from "@c3/core/ports/Route"
import { operation } from "@c3/core/runtime/Operation"
import { MODE_WORDS, partsLine, type SessionParts, sessionParts } from "@c3/core/sessions/SessionLine"
import { refuse } from "@c3/util/Refusal"
import { Effect, Either } from "effect"
import { ChangeSteering, ReadSteering, type Steering } from "./Api.ts"
import { changeModel, modelControlsOf } from "./Models.ts"
import { changeMode, modeOf, MODES, modesOf } from "./Modes.ts"
import { findTarget, type Target, targetAt } from "./Target.ts"

/** An agent that is asleep shows what it will start with. */
export const describeTarget = Effect.fnUntraced(function* (target: Target) {
  const { label, version, session, agent } = target
  const mode = yield* modeOf(target)
  const saved = { host: label, model: agent?.model ?? undefined, effort: agent?.effort ?? undefined }
  const parts: SessionParts = { ...(session ? sessionParts(session) : saved), mode: mode && MODE_WORDS[mode] }
  return {
    version,
    label,
    state: !session ? "asleep" : session.working ? "working" : "idle",
    line: partsLine(parts),
    mode,
    modeLabel: parts.mode,
    model: session ? session.facts.model : agent?.model ? { id: agent.model, label: agent.model } : undefined,
    effort: parts.effort,
    branch: parts.branch,
    contextPercent: parts.contextPercent,
    modes: [],
    models: [],
  } satisfies Steering as Steering
})

/** Null where nothing answers. Without `choices` it asks no host. */
export const readSteering = Effect.fnUntraced(function* (route: RouteId, choices: boolean = false) {
  const before = yield* findTarget(route)
  if (!before) return null
  if (!choices) return yield* describeTarget(before)
  const listed = yield* Effect.either(modelControlsOf(before))
  // Asking for the models may have started the agent.
  const target = yield* findTarget(route)
  if (target?.version !== before.version) return target ? yield* describeTarget(target) : null
  const modes = yield* Effect.either(modesOf(target))
  return {
    ...(yield* describeTarget(target)),
    ...(Either.isRight(modes)
      ? { modes: modes.right.map((id) => ({ id, label: MODES[id].label, hint: MODES[id].hint })) }
      : { whyNoModes: modes.left.message }),
    ...(Either.isRight(listed)
      ? { models: listed.right.models.map(({ id, label, efforts = [] }) => ({ id, label, efforts })) }
      : { whyNoModels: listed.left.message }),
  } satisfies Steering as Steering
})

const read = operation({ ...ReadSteering, run: ({ route, choices }) => readSteering(route, choices) }).web()

const change = operation({
  ...ChangeSteering,
  run: Effect.fnUntraced(function* ({
    route,
    version,
    mode,
    model,
    effort,
  }: typeof ChangeSteering.input.Type) {
    const target = yield* targetAt(route, version)
    const notes: Array<string | undefined> = []
    if (model !== undefined || effort !== undefined) {
      const controls = yield* modelControlsOf(target)
      if (model !== undefined && !controls.models.some(({ id }) => id === model))
        return yield* refuse("That model is no longer offered, so nothing was changed.")
      notes.push(yield* changeModel(target, controls, { model, effort }))
    }
    if (mode !== undefined) notes.push(yield* changeMode(target, mode))
    return { steering: yield* readSteering(route, true), note: notes.filter(Boolean).join(" ") || undefined }
  }),
}).web()

export const steeringOperations = [read, change]
