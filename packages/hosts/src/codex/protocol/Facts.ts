// Follows a thread's settings as Codex confirms them, changes them, and reports them as facts.
import type { Facts } from "@c3/core/ports/Facts"
import type { SessionEvent } from "@c3/core/ports/Session"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Record } from "effect"
import { isDeepStrictEqual } from "node:util"
import type { Client } from "./Client.ts"
import { contextPercentOf } from "./Follower.ts"
import { planLimits } from "./Limits.ts"
import type { Notification, Params, Result, ThreadSettings } from "./Protocol.ts"
import { recordedContext } from "./Rollout.ts"

const CONFIRMATION_WAIT = Duration.seconds(10)
const TODO_STATES: Readonly<Record<string, "doing" | "done">> = { inProgress: "doing", completed: "done" }

/** Codex applies a change of settings to later turns only. */
export const FROM_NEXT_TURN = "The running turn goes on as it began. This holds from the next one."

export type SettingsUpdate = Omit<Params<"thread/settings/update">, "threadId">

export const isPlanning = (settings: ThreadSettings): boolean => settings.collaborationMode?.mode === "plan"

/** A collaboration mode comes with a model and an effort, so this repeats the ones in use. */
export const planning = (on: boolean, { model = "", effort }: ThreadSettings): SettingsUpdate => ({
  collaborationMode: { mode: on ? "plan" : "default", settings: { model, reasoning_effort: effort } },
})

export const settingsOf = (
  opened: Result<"thread/start"> & Pick<Result<"thread/resume">, "collaborationMode">,
): ThreadSettings => ({
  ...opened,
  sandboxPolicy: opened.sandbox,
  effort: opened.reasoningEffort,
  collaborationMode: opened.collaborationMode ?? undefined,
})

export const makeFacts = (
  client: Client,
  report: (event: SessionEvent) => Effect.Effect<void>,
  modeOf: (settings: ThreadSettings) => Facts["mode"],
) => {
  const changed = Effect.unsafeMakeLatch()
  let known: Facts = {}
  let current: ThreadSettings | undefined

  /** Reports those that differ from what was last reported. */
  const tell = (given: Facts): Effect.Effect<void> =>
    Effect.suspend(() => {
      const facts: Facts = Record.filter(
        given as Record<string, unknown>,
        (value, key) => !isDeepStrictEqual(value, known[key as keyof Facts]),
      )
      known = { ...known, ...facts }
      return Object.keys(facts).length > 0 ? report({ _tag: "FactsChanged", facts }) : Effect.void
    })
  const tellModel = (id: string | null | undefined): Effect.Effect<void> =>
    id ? tell({ model: { id, label: id } }) : Effect.void
  const tellLimits = (limits: Facts["limits"]): Effect.Effect<void> =>
    limits ? tell({ limits }) : Effect.void

  const note = Effect.fnUntraced(function* (settings: ThreadSettings) {
    const { model: id, effort } = settings
    yield* tell({
      mode: modeOf(settings),
      effort: effort ?? undefined,
      ...(id && { model: { id, label: id } }),
    })
    current = settings
    yield* changed.release
  })

  return {
    settings: () => current,
    note,
    /** The settings may have changed unheard. */
    forget: (): void => void (current = undefined),
    /** For a thread whose other settings Codex does not tell yet. */
    tellModel,
    /** Codex tells a new subscriber nothing of the context until the next request to the model. */
    recallContext: Effect.fnUntraced(function* (path: string | null | undefined) {
      const contextPercent = known.contextPercent ?? (yield* recordedContext(path))
      if (known.contextPercent === undefined) yield* tell({ contextPercent })
    }),
    /** Only an account has limits to read. With an API key they come with the model's answers, if at all. */
    refreshLimits: client.call("account/rateLimits/read", {}).pipe(
      Effect.map(({ rateLimits }) => rateLimits),
      Effect.orElseSucceed(() => client.limits()),
      Effect.flatMap((limits) => tellLimits(planLimits(limits))),
    ),

    notified: Effect.fnUntraced(function* ({ method, params }: Notification) {
      if (method === "thread/settings/updated") yield* note(params.threadSettings)
      else if (method === "turn/plan/updated") {
        const todos = params.plan.map(({ step, status }) => ({
          text: step,
          state: TODO_STATES[status] ?? ("open" as const),
        }))
        yield* report({ _tag: "FactsChanged", facts: { todos } })
      } else if (method === "thread/tokenUsage/updated")
        yield* tell({ contextPercent: contextPercentOf(params.tokenUsage) })
      if (method === "item/completed" || method === "turn/completed")
        yield* tellLimits(planLimits(client.limits()))
    }),

    /** Returns once Codex has told its subscribers of settings that satisfy `isDone`. */
    change: Effect.fnUntraced(function* (
      threadId: string,
      update: SettingsUpdate,
      isDone: (settings: ThreadSettings) => boolean,
    ): Effect.fn.Return<void, Refusal> {
      const isConfirmed = (): boolean => current !== undefined && isDone(current)
      if (isConfirmed()) return
      yield* client.call("thread/settings/update", { threadId, ...update })
      const confirmed = Effect.gen(function* () {
        while (!isConfirmed()) yield* changed.await
      })
      yield* Effect.timeoutOption(Effect.interruptible(confirmed), CONFIRMATION_WAIT)
      if (!isConfirmed())
        return yield* refuse("Codex did not confirm the change. Send /status to see where it stands.")
    }),
  }
}

export type ThreadFacts = ReturnType<typeof makeFacts>
