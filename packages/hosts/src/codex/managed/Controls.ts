// The mode, model, facts, history and commands of a managed Codex.
import type { Controls } from "@c3/core/ports/Controls"
import type { Launch } from "@c3/core/ports/Runner"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Client } from "../protocol/Client.ts"
import { FROM_NEXT_TURN, isPlanning, makeFacts, planning, settingsOf } from "../protocol/Facts.ts"
import { recentTurns } from "../protocol/History.ts"
import { changeModel, listModels, type ModelChange } from "../protocol/Models.ts"
import type { Result } from "../protocol/Protocol.ts"
import { commandNames } from "../protocol/Skills.ts"

interface Thread {
  readonly id: () => string | undefined
  readonly isWorking: () => boolean
  /** Keeps the thread open while this runs. */
  readonly use: (work: (threadId: string) => Effect.Effect<void, Refusal>) => Effect.Effect<void, Refusal>
}

export const makeControls = (client: Client, launch: Launch, first: ModelChange, thread: Thread) => {
  const facts = makeFacts(client, launch.report, (settings) => (isPlanning(settings) ? "plan" : "ask"))
  /** The thread is closed between turns, so these are set again each time that it opens. */
  const chosen = { ...first, plans: false }

  const setPlanning = (threadId: string, on: boolean): Effect.Effect<void, Refusal> =>
    Effect.suspend(() => {
      const now = facts.settings()
      return now ? facts.change(threadId, planning(on, now), (it) => isPlanning(it) === on) : Effect.void
    })
  const whenItHolds = (): string | undefined => (thread.isWorking() ? FROM_NEXT_TURN : undefined)

  const setMode: NonNullable<Controls["setMode"]> = (mode) =>
    thread
      .use((threadId) =>
        Effect.tap(setPlanning(threadId, mode === "plan"), () => (chosen.plans = mode === "plan")),
      )
      .pipe(Effect.map(whenItHolds))

  const controls = {
    modes: ["plan", "ask"],
    setMode,
    models: listModels(client, launch.program.cwd, facts),
    setModel: (change) =>
      thread
        .use((threadId) =>
          Effect.tap(changeModel(client, facts, threadId, change), () => {
            const { model, effort } = facts.settings() ?? {}
            Object.assign(chosen, { model, effort: effort ?? undefined })
          }),
        )
        .pipe(Effect.map(whenItHolds)),
    // Nobody else can change the settings, so those that were confirmed once still hold.
    refreshFacts: Effect.suspend(() =>
      Effect.zipRight(facts.settings() ? Effect.void : thread.use(() => Effect.void), facts.refreshLimits),
    ),
    recentTurns: (most) =>
      Effect.suspend(() => {
        const threadId = thread.id() ?? launch.resume?.conversation
        return threadId ? recentTurns(client, threadId, most) : Effect.succeed([])
      }),
    hostCommands: commandNames(client, launch.program.cwd),
  } satisfies Controls

  return {
    controls,
    chosen: chosen as Readonly<typeof chosen>,
    notified: facts.notified,
    endWriting: (threadId: string) =>
      facts.change(
        threadId,
        { sandboxPolicy: { type: "readOnly" } },
        (it) => it.sandboxPolicy.type === "readOnly",
      ),
    opened: Effect.fnUntraced(function* (result: Result<"thread/start">) {
      const settings = settingsOf(result)
      const threadId = result.thread.id
      // Reporting the mode that it opened in would undo the person's choice.
      if (isPlanning(settings) === chosen.plans) yield* facts.note(settings)
      else {
        facts.forget()
        yield* facts.change(
          threadId,
          planning(chosen.plans, settings),
          (it) => isPlanning(it) === chosen.plans,
        )
      }
      yield* facts.recallContext(result.thread.path)
    }),
  }
}
