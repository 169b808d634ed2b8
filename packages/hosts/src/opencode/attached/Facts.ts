// Reads a conversation's model, context and todo list.
import type { Facts, Todo } from "@c3/core/ports/Facts"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Conversation } from "./Conversation.ts"
import type { Plugin } from "./Plugin.ts"

const STATES: Readonly<Record<string, Todo["state"]>> = {
  pending: "open",
  in_progress: "doing",
  completed: "done",
}

export const readFacts = Effect.fnUntraced(function* (
  plugin: Plugin,
  conversation: Conversation,
): Effect.fn.Return<Facts, Refusal> {
  const { model, agent } = (yield* plugin.read("session.get", { sessionID: conversation.id })) ?? {}
  const listed = model && (yield* plugin.read("model", { providerID: model.providerID, modelID: model.id }))
  const tokens = conversation.contextTokens()
  return {
    // What any other agent asks about depends on the person's rules, which fit none of c3's modes.
    mode: agent === "plan" ? "plan" : undefined,
    model: model && { id: `${model.providerID}/${model.id}`, label: listed?.name ?? model.id },
    effort: model?.variant === "default" ? undefined : model?.variant,
    contextPercent: tokens && listed?.context ? Math.round((100 * tokens) / listed.context) : undefined,
  }
})

/** Those that were cancelled are left out. */
export const readTodos = (
  plugin: Plugin,
  { id }: Conversation,
): Effect.Effect<ReadonlyArray<Todo>, Refusal> =>
  Effect.map(plugin.read("session.todo", { sessionID: id }), (todos) =>
    (todos ?? []).flatMap(({ content: text, status }) =>
      STATES[status] ? [{ text, state: STATES[status] }] : [],
    ),
  )
