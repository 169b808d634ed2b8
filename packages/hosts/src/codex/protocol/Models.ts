// Lists Codex's models, and changes a thread's model and effort.
import type { Controls, ModelChoice } from "@c3/core/ports/Controls"
import { looksLikeModelId } from "@c3/core/ports/Runner"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Predicate } from "effect"
import { type Client, readPages } from "./Client.ts"
import type { ThreadFacts } from "./Facts.ts"
import type { Result } from "./Protocol.ts"

type Catalog = Result<"model/list">["data"]
export type ModelChange = Parameters<NonNullable<Controls["setModel"]>>[0]

export const catalogOf = (client: Client): Effect.Effect<Catalog, Refusal> =>
  readPages((cursor) => client.call("model/list", { cursor, includeHidden: true }))

const effortsOf = (model: Catalog[number]): ReadonlyArray<string> =>
  model.supportedReasoningEfforts.map(({ reasoningEffort }) => reasoningEffort)

/** The models that Codex recommends, after any others that the person uses. */
export const choicesIn = (catalog: Catalog, ...used: ReadonlyArray<unknown>): ReadonlyArray<ModelChoice> => {
  const listed = catalog
    .filter(({ hidden, model }) => !hidden || used.includes(model))
    .map((it) => ({ id: it.model, label: it.displayName, efforts: effortsOf(it) }))
  const others = [...new Set(used.filter(Predicate.isString))].filter(
    (id) => !listed.some((it) => it.id === id),
  )
  return [...others.map((id) => ({ id, label: id })), ...listed]
}

/** The choices for a thread in this folder. */
export const listModels = Effect.fnUntraced(function* (client: Client, cwd: string, facts: ThreadFacts) {
  const { config } = yield* client.call("config/read", { cwd })
  return choicesIn(yield* catalogOf(client), config.model, facts.settings()?.model)
})

/** Codex takes any name, and only the next turn would fail on a wrong one, so this checks them first. */
export const changeModel = Effect.fnUntraced(function* (
  client: Client,
  facts: ThreadFacts,
  threadId: string,
  change: ModelChange,
): Effect.fn.Return<void, Refusal> {
  const now = facts.settings()
  const model = change.model ?? now?.model ?? ""
  const listed = (yield* catalogOf(client)).find((it) => it.model === model)
  if (!listed && model !== now?.model && !looksLikeModelId(model))
    return yield* refuse(`Codex has no model "${model}". Send /model to choose one.`)
  const takes = (effort: string): boolean => !listed || effortsOf(listed).includes(effort)
  if (listed && change.effort && !takes(change.effort))
    return yield* refuse(
      `${model} has no effort "${change.effort}". It takes ${effortsOf(listed).join(", ")}.`,
    )
  const effort =
    change.effort ?? (now?.effort && !takes(now.effort) ? listed?.defaultReasoningEffort : undefined)
  yield* facts.change(
    threadId,
    { model, effort },
    (it) => it.model === model && (!effort || it.effort === effort),
  )
})
