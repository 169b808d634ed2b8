// Turns Copilot CLI's dialogs into cards, and verdicts into calls of its API.
import type { Question, Verdict } from "@c3/core/ports/Prompt"
import type { ToolUse } from "@c3/core/ports/Runner"
import { Array, Schema } from "effect"
import { resolve } from "node:path"
import { describeCall } from "../acp/protocol/Permissions.ts"
import type { DialogCard, ExtensionHost } from "../extension/ExtensionHost.ts"
import type { Dialog } from "../extension/Protocol.ts"
import { callCard, commandFrom, denialOf, hunksOf, shellUse } from "../shared/CallCards.ts"
import { decoder, maybe, Values } from "../shared/Decoder.ts"
import { changeAt } from "../shared/EditedFile.ts"

const Text = maybe(Schema.String)
const Texts = maybe(Schema.Array(Schema.String))

/** Each kind has only its own fields. */
const Request = Schema.Struct(
  {
    kind: Schema.String,
    intention: Text,
    warning: Text,
    requestSandboxBypass: maybe(Schema.Boolean),
    fullCommandText: Text,
    resolvedWorkingDirectory: Text,
    fileName: Text,
    diff: Text,
    fileEdits: maybe(
      Schema.Array(
        Schema.Struct({
          before: maybe(Schema.Struct({ path: Schema.String })),
          after: maybe(Schema.Struct({ path: Schema.String })),
        }),
      ),
    ),
    path: Text,
    serverName: Text,
    toolName: Text,
  },
  Values,
)

const decodePermission = decoder(
  Schema.Struct({
    permissionRequest: Request,
    promptRequest: maybe(Schema.Struct({ kind: Schema.String, paths: Texts })),
  }),
)
const decodePlan = decoder(Schema.Struct({ summary: Schema.String, planContent: Text }))
const decodeQuestion = decoder(Schema.Struct({ question: Schema.String, choices: Texts }))

const Titled = maybe(Schema.Array(Schema.Struct({ const: Schema.String, title: Text })))
const Field = Schema.Struct({
  type: Schema.Literal("string", "boolean", "array"),
  title: Text,
  description: Text,
  enum: Texts,
  enumNames: Texts,
  oneOf: Titled,
  items: maybe(Schema.Struct({ enum: Texts, anyOf: Titled })),
})
type Field = typeof Field.Type
const decodeForm = decoder(
  Schema.Struct({
    message: Schema.String,
    /** The MCP server that asks. */
    elicitationSource: Text,
    requestedSchema: Schema.Struct({ properties: Schema.Record({ key: Schema.String, value: Field }) }),
  }),
)

const useOf = (request: typeof Request.Type, id: string, folder: string): ToolUse => {
  const { kind, intention, fullCommandText: line, fileName, diff, path, serverName, toolName } = request
  if (kind === "shell" && line !== undefined)
    return {
      ...shellUse(id, commandFrom(folder, request.resolvedWorkingDirectory, line)),
      description: intention,
    }
  if (kind === "write" && fileName !== undefined && diff !== undefined) {
    const edits = request.fileEdits ?? []
    const paths = Array.dedupe([
      fileName,
      ...edits.flatMap((it) => [it.before?.path, it.after?.path]),
    ]).filter((it) => it !== undefined)
    const note = edits[0] && (!edits[0].before ? "new file" : !edits[0].after ? "deleted" : undefined)
    const changes = [changeAt(folder, resolve(folder, fileName), hunksOf(diff), note)]
    const input = paths.length === 1 ? diff : `${paths.join("\n")}\n${diff}`
    return {
      id,
      tool: "Edit",
      input,
      action: { kind: "edit", paths },
      ...(paths.length === 1 && { changes }),
    }
  }
  if (kind === "read" && path !== undefined)
    return { id, tool: "Read", input: path, action: { kind: "read", paths: [path] } }
  const { kind: _kind, toolCallId: _call, ...rawInput } = request
  const title = [serverName, toolName].filter(Boolean).join(": ") || kind
  return { id, ...describeCall({ toolCallId: id, title, rawInput }), action: { kind: "other" } }
}

const permissionCard = ({ key, data, asker }: Dialog, folder: string): DialogCard | undefined => {
  const { permissionRequest: request, promptRequest: prompt } = decodePermission(data) ?? {}
  if (!request) return undefined
  const warnings = [
    request.requestSandboxBypass && "It asks to run outside the sandbox.",
    prompt?.kind === "path" && `It reaches outside the project: ${prompt.paths?.join(", ")}`,
    request.warning,
  ]
  return {
    ...callCard({ ...useOf(request, key, folder), asker }, warnings.filter(Boolean).join(" ") || undefined),
    answerWith: (verdict) => ({
      method: "permissions.handlePendingPermissionRequest",
      params: {
        result:
          verdict.choice === "allow"
            ? { kind: "approve-once" }
            : { kind: "reject", feedback: denialOf(verdict) },
      },
    }),
  }
}

const planCard = ({ data }: Dialog): DialogCard | undefined => {
  const plan = decodePlan(data)
  return (
    plan && {
      request: { kind: "plan", markdown: [plan.summary, plan.planContent].filter(Boolean).join("\n\n") },
      answerWith: (verdict) => ({
        method: "ui.handlePendingExitPlanMode",
        params: {
          // Copilot recommends autopilot, which a tap on a plan does not ask for.
          response:
            verdict.choice === "allow"
              ? { approved: true, selectedAction: "interactive" }
              : { approved: false, feedback: denialOf(verdict) },
        },
      }),
    }
  )
}

const answersOf = (verdict: Verdict): ReadonlyArray<ReadonlyArray<string>> =>
  verdict.choice === "answer" ? verdict.answers : []

const questionCard = ({ data }: Dialog): DialogCard | undefined => {
  const { question: text, choices = [] } = decodeQuestion(data) ?? {}
  if (text === undefined) return undefined
  const question = { text, options: choices.map((label) => ({ label })), multiple: false }
  return {
    request: { kind: "questions", questions: [question], skippable: true },
    answerWith: (verdict) => {
      const answer = answersOf(verdict)[0]?.[0] ?? "The user skipped this question."
      return {
        method: "ui.handlePendingUserInput",
        params: { response: { answer, wasFreeform: !choices.includes(answer) } },
      }
    },
  }
}

/** A field's values, by the labels of their buttons. */
const choicesOf = (field: Field): ReadonlyMap<string, string | boolean> => {
  if (field.type === "boolean") return new Map(Object.entries({ Yes: true, No: false }))
  const plain = (field.enum ?? field.items?.enum)?.map((it, at) => [field.enumNames?.[at] ?? it, it] as const)
  return new Map(plain ?? (field.oneOf ?? field.items?.anyOf)?.map((it) => [it.title ?? it.const, it.const]))
}

const formCard = ({ data }: Dialog): DialogCard | undefined => {
  const form = decodeForm(data)
  // An MCP server's form may ask for a secret.
  if (!form || form.elicitationSource !== undefined) return undefined
  const fields = Object.entries(form.requestedSchema.properties)
  if (!Array.isNonEmptyArray(fields)) return undefined
  const questions = Array.map(fields, ([name, field], at): Question => {
    const title = field.title ?? (fields.length > 1 ? name : undefined)
    return {
      text: [at === 0 && form.message, title, field.description].filter(Boolean).join("\n"),
      options: [...choicesOf(field).keys()].map((label) => ({ label })),
      multiple: field.type === "array",
    }
  })
  return {
    request: { kind: "questions", questions, skippable: true },
    answerWith: (verdict) => {
      const content = fields.flatMap(([name, field], at) => {
        const values = (answersOf(verdict)[at] ?? []).map((it) => choicesOf(field).get(it) ?? it)
        return values.length === 0 ? [] : [[name, field.type === "array" ? values : values[0]] as const]
      })
      const result =
        verdict.choice === "answer"
          ? { action: "accept", content: Object.fromEntries(content) }
          : { action: "decline" }
      return { method: "ui.handlePendingElicitation", params: { result } }
    },
  }
}

export const copilotCardFor: ExtensionHost["cardFor"] = (dialog, folder) => {
  switch (dialog.type) {
    case "permission":
      return permissionCard(dialog, folder)
    case "exit_plan_mode":
      return planCard(dialog)
    case "user_input":
      return questionCard(dialog)
    case "elicitation":
      return formCard(dialog) ?? "a form"
    default:
      return "a choice about its usage limit"
  }
}
