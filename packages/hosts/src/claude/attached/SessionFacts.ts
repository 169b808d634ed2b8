// Gathers what the mod, the hooks and the transcript say of a session's mode, model, context and limits.
import type { Facts, PlanLimit } from "@c3/core/ports/Facts"
import type { SessionEvent } from "@c3/core/ports/Session"
import { Effect, Schema } from "effect"
import { isDeepStrictEqual } from "node:util"
import { decoder } from "../../shared/Decoder.ts"
import { modelOf } from "../protocol/Models.ts"
import { modeOf } from "../protocol/Modes.ts"
import type { Mod } from "./Mods.ts"
import type { Saveable } from "./SessionRepo.ts"

const Limit = Schema.Struct({
  kind: Schema.String,
  percentUsed: Schema.Number,
  resetsAt: Schema.optional(Schema.String),
})

const decodeReading = decoder(
  Schema.Struct({
    model: Schema.String,
    contextPercent: Schema.optional(Schema.Number),
    limits: Schema.Array(Limit),
  }),
)

const limitOf = ({ kind, percentUsed: percent, resetsAt = "" }: typeof Limit.Type): PlanLimit => ({
  window: kind
    .replace("five_hour", "5-hour")
    .replace("seven_day", "weekly")
    .replace("spend_limit", "spending")
    .replace(/_(.)/g, (_, letter: string) => ` ${letter.toUpperCase()}`),
  percent,
  ...(Date.parse(resetsAt) > 0 && { resetsAt: Date.parse(resetsAt) }),
})

export const makeSessionFacts = (
  { saved, save }: Saveable,
  mod: Mod,
  report: (event: SessionEvent) => Effect.Effect<void>,
) => {
  let hostMode: string | undefined
  let modTellsMode = false
  /** The turn during which chat set the effort. Its rows may be from before that. */
  let effortSetIn: string | undefined
  let chatEffort: string | undefined

  /** Reports only what has changed. An undefined field is one that is no longer known. */
  const note = Effect.fnUntraced(function* (facts: Facts) {
    const known: Readonly<Record<string, unknown>> = saved.facts ?? {}
    const changed = Object.entries(facts).filter(([name, value]) => !isDeepStrictEqual(known[name], value))
    if (changed.length === 0) return
    saved.facts = { ...saved.facts, ...facts }
    yield* report({ _tag: "FactsChanged", facts: Object.fromEntries(changed) })
    yield* save
  })

  const noteReading = (value: unknown): Effect.Effect<void> => {
    const reading = decodeReading(value)
    if (!reading) return Effect.void
    const { model, contextPercent, limits } = reading
    const named = modelOf(model)
    // Each model has its own effort, but one from chat holds for all.
    const keepsEffort = named.id === saved.facts?.model?.id || saved.facts?.effort === chatEffort
    return note({
      model: named,
      ...(!keepsEffort && { effort: undefined }),
      contextPercent,
      limits: limits.map(limitOf),
    })
  }

  const openTurn = (): string | undefined => (saved.turn?.open ? saved.turn.id : undefined)

  return {
    /** As Claude Code spells it. */
    hostMode: (): string | undefined => hostMode,
    followsMode: (): boolean => modTellsMode && mod.present(),
    modAppeared: (tellsMode: boolean): void => void (modTellsMode = tellsMode),
    noteReading,
    refresh: Effect.flatMap(mod.run({ action: "facts" }), noteReading),
    /** Tells a new broker what the last one knew. */
    reportSaved: Effect.suspend(() => report({ _tag: "FactsChanged", facts: saved.facts ?? {} })),

    noteMode: (mode: string): Effect.Effect<void> => {
      hostMode = mode
      return note({ mode: modeOf(mode) })
    },

    noteEffort: (effort: string): Effect.Effect<void> => {
      effortSetIn = openTurn()
      chatEffort = effort
      return note({ effort })
    },

    /** A row names the model of one request, and the mod knows that of the next. */
    noteFromTranscript: (facts: Facts): Effect.Effect<void> => {
      const isStale = (name: string): boolean =>
        name === "model" ? mod.current() : name === "effort" && !!effortSetIn && effortSetIn === openTurn()
      return note(Object.fromEntries(Object.entries(facts).filter(([name]) => !isStale(name))))
    },
  }
}

export type SessionFacts = ReturnType<typeof makeSessionFacts>
