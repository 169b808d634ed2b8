// Keeps an ACP session in a mode that asks, changes its model, effort and plan mode, and reports them.
import type { ControlName, Controls } from "@c3/core/ports/Controls"
import { asRefusal, type Launch, runnerError } from "@c3/core/ports/Runner"
import { refuse } from "@c3/util/Refusal"
import { Effect, Predicate } from "effect"
import { table } from "../../shared/FolderSettings.ts"
import { type Selectors, selectorsIn } from "../protocol/Settings.ts"
import type { Connection } from "./Connection.ts"
import type { Preset } from "./Preset.ts"

/** The protocol does not say which modes ask, so this goes by the names that agents give them. */
const LOOSE_MODE = /yolo|bypass|auto|accept|full-access/i
const ASKING_MODES = [/^(default|build|agent)$/i, /^(ask|approve|read-only)$/i]
const PLAN = "plan"
const MODELS_NAMED = 12

export const makeSteering = (
  { label, unlistedModes }: Preset,
  { request }: Connection,
  launch: Launch,
  { sessionId, answer }: { readonly sessionId: string; readonly answer: unknown },
) => {
  let selectors: Selectors = { ...selectorsIn({ modes: unlistedModes }), ...selectorsIn(answer) }
  const modeIds = selectors.mode?.choices.map(({ id }) => id) ?? []
  const asking = [
    ...[selectors.mode?.current].filter((id) => id !== undefined && id !== PLAN && !LOOSE_MODE.test(id)),
    ...ASKING_MODES.flatMap((names) => modeIds.filter((id) => names.test(id))),
  ][0]
  const canPlan = modeIds.includes(PLAN) && asking !== undefined
  const isLoose = (): boolean => LOOSE_MODE.test(selectors.mode?.current ?? "")

  const reportFacts = Effect.suspend(() => {
    const { mode, model, effort } = selectors
    const named =
      model &&
      (model.choices.find(({ id }) => id === model.current) ?? { id: model.current, label: model.current })
    return launch.report({
      _tag: "FactsChanged",
      facts: { mode: mode?.current === PLAN ? "plan" : "ask", model: named, effort: effort?.current },
    })
  })

  const noteCurrent = (name: keyof Selectors, current: string): void => {
    selectors = { ...selectors, [name]: { choices: [], ...selectors[name], current } }
  }

  const choose = Effect.fnUntraced(function* (name: keyof Selectors, value: string) {
    const configId = selectors[name]?.configId
    const result = yield* configId
      ? request("session/set_config_option", { sessionId, configId, value })
      : request(`session/set_${name}`, { sessionId, [`${name}Id`]: value })
    noteCurrent(name, value)
    selectors = { ...selectors, ...selectorsIn(result) }
  })

  const hasEffort = (level: string): boolean =>
    selectors.effort?.choices.some(({ id }) => id === level) ?? false

  const setModel: Controls["setModel"] = Effect.fnUntraced(function* ({ model, effort }) {
    const ids = selectors.model?.choices.map(({ id }) => id) ?? []
    if (model !== undefined)
      yield* Effect.mapError(choose("model", model), ({ message }) =>
        refuse(
          `${label} does not take the model "${model}". Choose from: ${ids.slice(0, MODELS_NAMED).join(", ")}.\n${message}`,
        ),
      )
    const isUnknown = effort !== undefined && !hasEffort(effort)
    yield* Effect.ensuring(
      effort === undefined || isUnknown ? Effect.void : asRefusal(choose("effort", effort)),
      reportFacts,
    )
    if (!isUnknown) return undefined
    const problem = `${label} offers no effort "${effort}" for this model.`
    return model === undefined ? yield* refuse(problem) : problem
  })

  const whyNot = (control: ControlName): string | undefined => {
    if (control === "recentTurns")
      return `${label} does not let c3 read its past turns. Its answers are in this topic.`
    if (control === "refreshFacts") return `${label} does not report the limits of your plan.`
    return control === "models" || control === "setModel"
      ? `${label} does not list its models. To name one, send /model NAME.`
      : undefined
  }

  return {
    /** Puts a new session in a mode that asks, with the agent's model and effort. */
    prepare: Effect.gen(function* () {
      const { model, effort } = launch
      const tooLoose = `${label} starts in the mode "${selectors.mode?.current}". Set it to one in which it asks first.`
      if (isLoose()) yield* asking ? choose("mode", asking) : runnerError("missing", tooLoose)
      if (model !== undefined)
        yield* Effect.mapError(choose("model", model), ({ message }) =>
          runnerError(
            "missing",
            `It does not take the model "${model}". Choose another with /model.\n${message}`,
          ),
        )
      if (effort !== undefined && hasEffort(effort)) yield* choose("effort", effort)
      yield* reportFacts
    }),
    /** Takes the `update` of a `session/update`. Returns whether the agent has moved to a mode that does not ask. */
    note: Effect.fnUntraced(function* (update: unknown) {
      const { sessionUpdate, currentModeId } = table(update)
      if (sessionUpdate === "config_option_update") selectors = { ...selectors, ...selectorsIn(update) }
      else if (sessionUpdate === "current_mode_update" && Predicate.isString(currentModeId))
        noteCurrent("mode", currentModeId)
      else return false
      return yield* Effect.as(reportFacts, isLoose())
    }),
    /** Some agents stop asking once their plan is approved. */
    returnToAsking: asking ? Effect.ignore(choose("mode", asking)) : Effect.void,
    controls: {
      whyNot,
      ...(canPlan && {
        modes: ["plan", "ask"],
        setMode: (mode) =>
          asRefusal(choose("mode", mode === "plan" ? PLAN : asking)).pipe(
            Effect.zipRight(reportFacts),
            Effect.as(undefined),
          ),
      }),
      ...(selectors.model && {
        // It says which efforts there are only for the model in use.
        models: Effect.sync(() => {
          const { model, effort } = selectors
          const efforts = effort?.choices.map(({ id }) => id)
          return model?.choices.map((it) => (it.id === model.current ? { ...it, efforts } : it)) ?? []
        }),
        setModel,
      }),
    } satisfies Controls,
  }
}
