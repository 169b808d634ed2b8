// Changes the model, effort and mode of a running Claude Code, and reports what it then says they are.
import type { SDKControlInitializeResponse } from "@anthropic-ai/claude-agent-sdk"
import type { Controls } from "@c3/core/ports/Controls"
import type { Facts } from "@c3/core/ports/Facts"
import type { Launch } from "@c3/core/ports/Runner"
import { refuse } from "@c3/util/Refusal"
import { Effect, Predicate } from "effect"
import { table } from "../../shared/FolderSettings.ts"
import { HOST_MODES, modeOf } from "../protocol/Modes.ts"
import { modelsIn } from "./Account.ts"
import { isEffort } from "./Options.ts"
import { optional, request } from "./Query.ts"
import type { HostQuery } from "./StreamJson.ts"

export const makeSteering = (query: HostQuery, launch: Launch, greeting: SDKControlInitializeResponse) => {
  const { listed, accepts } = modelsIn(greeting, launch.program)
  const tell = (facts: Facts): Effect.Effect<void> => launch.report({ _tag: "FactsChanged", facts })
  /** Several names can stand for one model. */
  let askedFor = launch.model

  const modelNamed = (resolved: string): NonNullable<Facts["model"]> => {
    const fitting = greeting.models.filter(
      ({ value, resolvedModel }) => value !== "default" && [value, resolvedModel].includes(resolved),
    )
    const found = fitting.find(({ value }) => value === askedFor) ?? fitting[0]
    return { id: found?.value ?? resolved, label: found?.displayName ?? resolved }
  }

  /** Undefined if the host did not say. */
  const reportModel = Effect.gen(function* () {
    const { model, effort } = table(table(yield* optional(() => query.getSettings())).applied)
    if (!Predicate.isString(model)) return undefined
    const facts = { model: modelNamed(model), effort: Predicate.isString(effort) ? effort : undefined }
    return yield* Effect.as(tell(facts), facts)
  })

  const controls = {
    modes: ["plan", "ask"],
    setMode: Effect.fnUntraced(function* (wanted) {
      const hostMode = HOST_MODES[wanted === "plan" ? "plan" : "ask"]
      const answer = yield* request(() => query.setPermissionMode(hostMode))
      yield* tell({ mode: modeOf(answer?.mode ?? hostMode) })
      return undefined
    }),
    models: Effect.succeed(listed),
    setModel: Effect.fnUntraced(function* ({ model, effort }) {
      if (model !== undefined && !accepts(model))
        return yield* refuse(
          `Claude Code has no model "${model}". Choose from: ${listed.map(({ id }) => id).join(", ")}.`,
        )
      if (effort !== undefined && !isEffort(effort))
        return yield* refuse(`Claude Code has no effort "${effort}". Send /model to see the levels.`)
      if (model !== undefined) yield* request(() => query.setModel((askedFor = model)))
      if (effort !== undefined) yield* request(() => query.applyFlagSettings({ effortLevel: effort }))
      const now = yield* reportModel
      if (!now) return yield* refuse("Claude Code has not confirmed that. It may still have happened.")
      if (effort === undefined || now.effort === effort) return undefined
      return now.effort
        ? `${now.model.label} does not run at ${effort} effort here, so it uses ${now.effort}.`
        : `${now.model.label} has no levels of effort.`
    }),
  } satisfies Controls

  return { controls, reportModel }
}
