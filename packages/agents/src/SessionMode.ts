// Makes a managed session's mode out of the person's choice and the host's own plan mode, and keeps core told.
import type { Controls } from "@c3/core/ports/Controls"
import type { Facts, Mode } from "@c3/core/ports/Facts"
import type { Launch } from "@c3/core/ports/Runner"
import type { SessionEvent } from "@c3/core/ports/Session"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"

/** Where a conversation's mode is kept. */
export interface ModeChoice {
  readonly get: () => Mode
  readonly store: (mode: Mode) => Effect.Effect<void>
  /** What the session offers as `Controls.setMode`. */
  readonly change: NonNullable<Controls["setMode"]>
}

const ACCEPT_EDITS = "Accept its edits to files in its folder without asking. Commands still ask."

export const modesWith = (canPlan: boolean, hasSandbox: boolean): ReadonlyArray<Mode> => [
  ...(canPlan ? (["plan"] as const) : []),
  "ask",
  "edits",
  ...(hasSandbox ? (["sandbox"] as const) : []),
  "auto",
]

export const makeSessionMode = (session: {
  readonly chosen: () => Mode
  /** Absent for a session whose mode nobody chooses, such as a task's. */
  readonly store: ModeChoice["store"] | undefined
  /** Whether a command of this process could still run outside a sandbox. */
  readonly mayRunUnconfined: () => boolean
  readonly report: (event: SessionEvent) => Effect.Effect<void>
}) => {
  const { chosen, store, report } = session
  let isPlanning = false

  const shown = (): Mode => {
    if (isPlanning) return "plan"
    if (chosen() === "plan") return "ask"
    return chosen() === "sandbox" && session.mayRunUnconfined() ? "edits" : chosen()
  }

  const announce = Effect.gen(function* () {
    yield* report({ _tag: "ApprovalChanged", autoApproves: chosen() !== "ask" && chosen() !== "plan" })
    yield* report({ _tag: "FactsChanged", facts: { mode: shown() } })
  })

  return {
    /** The host is in its plan mode, which the model may have entered by itself. */
    isPlanning: () => isPlanning,
    /** Tells core the mode as it is now. */
    announce,
    /** Takes the runner's facts, and returns them as core should hear them. */
    translate: Effect.fnUntraced(function* (facts: Facts): Effect.fn.Return<Facts> {
      if (facts.mode === undefined) return facts
      const hasLeftPlan = isPlanning && facts.mode !== "plan"
      isPlanning = facts.mode === "plan"
      if (hasLeftPlan && chosen() === "plan" && store) yield* store("ask")
      return { ...facts, mode: shown() }
    }),
    /** Has the host enter or leave its plan mode, if it is not there already. */
    setPlanning: ({ modes, setMode }: Controls, wanted: boolean): Effect.Effect<unknown, Refusal> =>
      Effect.suspend(() =>
        wanted !== isPlanning && setMode && modes?.includes("plan")
          ? Effect.asVoid(setMode(wanted ? "plan" : "ask"))
          : Effect.void,
      ),
    /** Lets the card of a plan offer the mode `edits`, where that is a step up. */
    offeringEdits: (ask: Launch["ask"]): Launch["ask"] =>
      Effect.fnUntraced(function* (request) {
        if (request.kind !== "plan") return yield* ask(request)
        const offers = store !== undefined && (chosen() === "plan" || chosen() === "ask")
        const verdict = yield* ask({ ...request, always: offers ? ACCEPT_EDITS : undefined })
        if (verdict?.choice !== "always") return verdict
        if (offers) yield* Effect.zipRight(store("edits"), announce)
        // The host itself must go on asking, since it is c3's policy that lets the edits pass.
        return { choice: "allow" }
      }),
  }
}
