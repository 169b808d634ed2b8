// Turns Grok's requests into cards, and verdicts into its results.
import { feedbackOf } from "@c3/core/ports/Prompt"
import { Predicate, Schema } from "effect"
import { type Dialog, permissionDialog, PermissionRequest } from "../../acp/protocol/Permissions.ts"
import { decoder, maybe } from "../../shared/Decoder.ts"
import { Questions, questionsCard } from "../../shared/Questions.ts"

export interface GrokDialog extends Dialog {
  readonly toolCallId: string
}

const Asking = Schema.Struct({ toolCallId: Schema.String, questions: Questions })
const Plan = Schema.Struct({ toolCallId: Schema.String, planContent: maybe(Schema.String) })

/** Grok also offers an `allow_once` that approves everything from then on, so options are picked by id. */
const SINGLE_USE = new Set(["allow-once", "reject-once"])

const permission = ({ toolCall, options, sessionId }: PermissionRequest): GrokDialog | undefined => {
  const { rawInput, toolCallId } = toolCall
  // `variant` is Grok's name for the tool. The title may be the model's own words.
  const { variant, ...input } = Predicate.isRecord(rawInput) ? rawInput : {}
  const named = Predicate.isString(variant) ? { title: variant, rawInput: input } : {}
  const { request, resultFor } = permissionDialog({
    sessionId,
    toolCall: { ...toolCall, ...named },
    options: options.filter(({ optionId }) => SINGLE_USE.has(optionId)),
  })
  if (request.kind !== "permission") return undefined
  return {
    toolCallId,
    request,
    resultFor: (verdict) => {
      const [result, feedback] = [resultFor(verdict), feedbackOf(verdict)]
      return result && feedback ? { ...result, _meta: { followup_message: feedback } } : result
    },
  }
}

const questions = ({ toolCallId, questions: asked }: typeof Asking.Type): GrokDialog => ({
  toolCallId,
  request: questionsCard(asked),
  resultFor: (verdict) => {
    if (verdict.choice !== "answer") return { outcome: "cancelled" }
    const given = asked.map(({ question, options }, index) => {
      const chosen = verdict.answers[index] ?? []
      const typed = chosen.find((answer) => !options.some(({ label }) => label === answer))
      return { question, chosen: typed === undefined ? chosen : ["Other"], typed }
    })
    const notes = given.flatMap(({ question, typed }) => (typed ? [[question, { notes: typed }]] : []))
    return {
      outcome: "accepted",
      answers: Object.fromEntries(given.map(({ question, chosen }) => [question, chosen])),
      annotations: Object.fromEntries(notes) as object,
    }
  },
})

const plan = ({ toolCallId, planContent }: typeof Plan.Type): GrokDialog => ({
  toolCallId,
  request: {
    kind: "plan",
    markdown: planContent || "Grok asks to leave plan mode, and has written no plan.",
  },
  resultFor: (verdict) =>
    verdict.choice === "allow"
      ? { outcome: "approved" }
      : { outcome: "cancelled", feedback: feedbackOf(verdict) },
})

const reading =
  <A, I>(schema: Schema.Schema<A, I>, toDialog: (params: A) => GrokDialog | undefined) =>
  (params: unknown): GrokDialog | undefined => {
    const known = decoder(schema)(params)
    return known && toDialog(known)
  }

/** The requests for which Grok opens a dialog. One that gives no card is left to the desk. */
export const DIALOGS = new Map([
  ["session/request_permission", { what: "a permission", read: reading(PermissionRequest, permission) }],
  ["_x.ai/ask_user_question", { what: "a question", read: reading(Asking, questions) }],
  ["_x.ai/exit_plan_mode", { what: "a plan", read: reading(Plan, plan) }],
  ["_x.ai/mcp/elicit", { what: "an MCP server's form", read: () => undefined }],
])
