// Turns an ACP agent's permission request into a card, and a verdict into its result.
import type { PromptRequest, Verdict } from "@c3/core/ports/Prompt"
import { withoutSecretEdits } from "@c3/util/SecretFiles"
import { spellOutInvisible } from "@c3/util/Text"
import { Predicate, Schema } from "effect"
import { pathsIn, readable } from "./Content.ts"
import { ToolCall } from "./Updates.ts"

/** The params of `session/request_permission`. */
export const PermissionRequest = Schema.Struct({
  sessionId: Schema.String,
  toolCall: ToolCall,
  options: Schema.Array(Schema.Struct({ optionId: Schema.String, name: Schema.String, kind: Schema.String })),
})
export type PermissionRequest = typeof PermissionRequest.Type

/** An agent's request as a card. */
export interface Dialog {
  readonly request: PromptRequest
  /** The JSON-RPC result for a verdict, or undefined when the verdict picks nothing that the agent offered. */
  readonly resultFor: (verdict: Verdict) => object | undefined
}

const KINDS: Readonly<Record<string, string>> = {
  execute: "Shell",
  edit: "Edit",
  delete: "Delete",
  move: "Move",
  read: "Read",
  search: "Search",
  fetch: "Fetch",
}

const literal = (value: unknown): string =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2)

/** Every field that says anything, the command first and bare. */
const fieldsOf = ({ command, ...others }: Record<string, unknown>): ReadonlyArray<string> => [
  ...(command === undefined ? [] : [literal(command)]),
  ...Object.entries(others)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name}: ${literal(value)}`),
]

/** Some agents send no `rawInput`: the command is then in the title, and an edit in the content. */
const inputOf = ({ title, rawInput, content = [] }: ToolCall): string => {
  const fields = Predicate.isRecord(rawInput) ? fieldsOf(rawInput) : []
  if (fields.length > 0) return fields.join("\n\n")
  return [title, rawInput, ...content.map(readable)].filter(Predicate.isNotNullable).map(literal).join("\n\n")
}

/** A call's name and its whole input, for a card. */
export const describeCall = (call: ToolCall): { readonly tool: string; readonly input: string } => ({
  tool: KINDS[call.kind ?? ""] ?? call.title ?? "a tool",
  input: inputOf(call),
})

/**
 * Allow and Deny each stand for the one option of their kind. When an agent offers none or several, the card
 * lists its options by name instead: a second `allow_once` may approve everything from then on.
 */
export const permissionDialog = ({ toolCall, options }: PermissionRequest): Dialog => {
  const only = (matches: (option: (typeof options)[number]) => boolean): object | undefined => {
    const [option, another] = options.filter(matches)
    return option && !another ? { outcome: { outcome: "selected", optionId: option.optionId } } : undefined
  }
  const allow = only(({ kind }) => kind === "allow_once")
  const deny = only(({ kind }) => kind === "reject_once")
  const { tool, input } = describeCall(toolCall)
  const edits = toolCall.kind === "edit" ? pathsIn(toolCall) : undefined
  if (allow && deny)
    return {
      request: { kind: "permission", tool, input, ...(edits && { edits }) },
      resultFor: ({ choice }) => (choice === "allow" ? allow : choice === "deny" ? deny : undefined),
    }
  const question = {
    text: spellOutInvisible(`Permission for ${tool}:\n${withoutSecretEdits(input, edits ?? []) ?? input}`),
    options: options.map(({ name }) => ({ label: name })),
    multiple: false,
  }
  return {
    request: { kind: "questions", questions: [question], skippable: false },
    // A typed answer that names no option allows nothing.
    resultFor: (verdict) =>
      only(({ name }) => verdict.choice === "answer" && name === verdict.answers[0]?.[0]) ??
      deny ?? { outcome: { outcome: "cancelled" } },
  }
}
