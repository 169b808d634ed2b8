// Changes a terminal's mode, model and effort from chat, for this session only.
import type { ModelChoice } from "@c3/core/ports/Controls"
import type { Mode } from "@c3/core/ports/Facts"
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect, Fiber, Predicate } from "effect"
import { join } from "node:path"
import { stringsOf } from "../../shared/FolderSettings.ts"
import type { HookInput } from "../protocol/HookInput.ts"
import { aliasLabel } from "../protocol/Models.ts"
import { HOST_MODES } from "../protocol/Modes.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import { keepingDefaultModel } from "./DefaultModel.ts"
import type { Dialogs } from "./Dialogs.ts"
import type { Mod } from "./Mods.ts"
import type { SessionFacts } from "./SessionFacts.ts"
import type { Turns } from "./Turns.ts"

const EFFORTS = ["low", "medium", "high", "xhigh", "max"]
/** The person's own hooks run first. */
const SWITCH_WAIT = Duration.seconds(30)

interface Parts {
  readonly facts: SessionFacts
  readonly dialogs: Dialogs
  readonly turns: Turns
}

export const makeSteering = (host: ClaudeProcess, mod: Mod, { facts, dialogs, turns }: Parts) => {
  const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)
  /** The mod leaves plan mode by calling ExitPlanMode, which asks like any plan. */
  let leavingPlan = false

  const setMode = Effect.fnUntraced(function* (mode: Mode) {
    if (mode === "sandbox")
      return yield* refuse("Claude Code's sandbox is set at the terminal, with /sandbox.")
    if (facts.hostMode() === "dontAsk" && mode !== "plan")
      return yield* refuse(
        "Claude Code is set never to ask, which only Shift+Tab at the terminal can change.",
      )
    const leavesPlan = facts.hostMode() === "plan" && mode !== "plan"
    // Leaving is a dialog too, and the host would stop listening for the card of the one that is open.
    if (leavesPlan && (dialogs.isAsking() || host.status()?.status === "waiting"))
      return yield* refuse("Claude Code is waiting for an answer. Give that first, and then leave plan mode.")
    const wanted = HOST_MODES[mode]
    leavingPlan = leavesPlan
    const now = yield* mod
      .run({ action: "mode", text: wanted }, SWITCH_WAIT)
      .pipe(Effect.ensuring(Effect.sync(() => (leavingPlan = false))))
    yield* host.caughtUp
    if (Predicate.isString(now)) yield* facts.noteMode(now)
    if (now === wanted) return undefined
    if (now === "plan" || mode === "plan") return yield* refuse("Claude Code did not change its mode.")
    return `It switches to ${mode} mode at its next tool call, or when you allow one.`
  }, oneAtATime)

  const models = Effect.map(mod.run({ action: "models" }), (aliases) =>
    stringsOf(aliases)
      // These two name no model of their own.
      .filter((id) => id !== "default" && id !== "best")
      .map((id): ModelChoice => ({ id, label: aliasLabel(id), efforts: EFFORTS })),
  )

  const changeModel = Effect.fnUntraced(function* (model: string) {
    const settings = join(host.saved.folder ?? "", "settings.json")
    const change = keepingDefaultModel(
      settings,
      model,
      mod.run({ action: "model", text: model }, SWITCH_WAIT),
    )
    // The default is put back even if the chat command gives up.
    const isKept = yield* Fiber.join(yield* Effect.forkDaemon(change))
    return isKept
      ? undefined
      : "Claude Code also saved it as the default for new sessions, and c3 could not undo that."
  })

  const setModel = Effect.fnUntraced(function* (change: {
    readonly model?: string | undefined
    readonly effort?: string | undefined
  }) {
    const { model, effort } = change
    if (effort !== undefined && !EFFORTS.includes(effort))
      return yield* refuse(`The effort is one of: ${EFFORTS.join(", ")}.`)
    const note = model === undefined ? undefined : yield* changeModel(model)
    if (effort !== undefined) {
      yield* mod.run({ action: "effort", text: effort })
      yield* turns.upToDate
      yield* facts.noteEffort(effort)
    }
    yield* facts.refresh
    // Some models take a new effort only together with a message.
    const when =
      effort !== undefined && host.saved.turn?.open && "The effort holds from your next message on."
    return [note, when].filter(Boolean).join(" ") || undefined
  }, oneAtATime)

  return {
    setMode,
    models,
    setModel,
    ownRequest: (hook: HookInput): string | undefined => {
      if (!leavingPlan || hook.tool_name !== "ExitPlanMode" || hook.agent_id) return undefined
      leavingPlan = false
      const decision = { behavior: "allow", updatedInput: {} }
      return JSON.stringify({ hookSpecificOutput: { hookEventName: "PermissionRequest", decision } })
    },
  }
}

export type Steering = ReturnType<typeof makeSteering>
