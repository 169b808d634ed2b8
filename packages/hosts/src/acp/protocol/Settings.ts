// Reads what an ACP session offers to choose from, and its todo list.
import type { Todo } from "@c3/core/ports/Facts"
import { Schema } from "effect"
import { decoder, maybe } from "../../shared/Decoder.ts"
import { listOf, table } from "../../shared/FolderSettings.ts"

const { Array: List, String: Text, Struct } = Schema

/** One thing that can be chosen. `configId` is absent where the agent has only the older request for it. */
interface Selector {
  readonly configId?: string | undefined
  readonly current: string
  readonly choices: ReadonlyArray<{ readonly id: string; readonly label: string }>
}

export type Selectors = { readonly [Name in "mode" | "model" | "effort"]?: Selector }

const NAMES: Readonly<Record<string, keyof Selectors>> = {
  mode: "mode",
  model: "model",
  thought_level: "effort",
}
const MAX_TODOS = 200

const decodeModes = decoder(Struct({ currentModeId: Text, availableModes: List(Struct({ id: Text })) }))
const decodeModels = decoder(
  Struct({ currentModelId: Text, availableModels: List(Struct({ modelId: Text, name: maybe(Text) })) }),
)
const decodeOption = decoder(
  Struct({ id: Text, category: Text, currentValue: Text, options: List(Schema.Unknown) }),
)
const decodeChoice = decoder(Struct({ value: Text, name: maybe(Text) }))

/** Choices may come in groups. */
const choicesIn = (options: ReadonlyArray<unknown>): Selector["choices"] =>
  options
    .flatMap((it) => table(it).options ?? it)
    .flatMap((it) => decodeChoice(it) ?? [])
    .map(({ value, name = value }) => ({ id: value, label: name }))

/** Takes the answer that opens a session, or anything that has `configOptions`. What it leaves out is absent. */
export const selectorsIn = (value: unknown): Selectors => {
  const [modes, models] = [decodeModes(table(value).modes), decodeModels(table(value).models)]
  const found: { -readonly [Name in keyof Selectors]: Selectors[Name] } = {}
  if (modes)
    found.mode = {
      current: modes.currentModeId,
      choices: modes.availableModes.map(({ id }) => ({ id, label: id })),
    }
  if (models)
    found.model = {
      current: models.currentModelId,
      choices: models.availableModels.map(({ modelId, name = modelId }) => ({ id: modelId, label: name })),
    }
  for (const option of listOf(table(value).configOptions).flatMap((it) => decodeOption(it) ?? [])) {
    const name = NAMES[option.category]
    if (name)
      found[name] = { configId: option.id, current: option.currentValue, choices: choicesIn(option.options) }
  }
  return found
}

const decodePlan = decoder(
  Struct({ sessionUpdate: Schema.Literal("plan"), entries: List(Struct({ content: Text, status: Text })) }),
)

/** Takes the `update` of a `session/update`. The protocol calls the todo list a plan. */
export const todosIn = (update: unknown): ReadonlyArray<Todo> | undefined =>
  decodePlan(update)
    ?.entries.slice(0, MAX_TODOS)
    .map(({ content, status }) => ({
      text: content,
      state: status === "completed" ? "done" : status === "in_progress" ? "doing" : "open",
    }))
