// What Cursor adds to ACP: its questions and plans, and the errors that it sends as text.
import { allows, feedbackOf, type Verdict } from "@c3/core/ports/Prompt"
import { type Launch, runnerError, type RunnerError } from "@c3/core/ports/Runner"
import { Array, Effect, Schema } from "effect"
import type { Message } from "../../acp/managed/Preset.ts"
import { decoder, maybe } from "../../shared/Decoder.ts"

export const LOGIN = "At the desk, run: cursor-agent login"

const Questions = Schema.NonEmptyArray(
  Schema.Struct({
    id: Schema.String,
    prompt: Schema.String,
    options: Schema.Array(Schema.Struct({ id: Schema.String, label: Schema.String })),
    allowMultiple: maybe(Schema.Boolean),
  }),
)
const decodeQuestions = decoder(Schema.Struct({ questions: Questions }))
const decodePlan = decoder(
  Schema.Struct({ name: maybe(Schema.String), overview: maybe(Schema.String), plan: Schema.String }),
)

const CANCELLED = { outcome: "cancelled" }

const answersTo = (questions: typeof Questions.Type, verdict: Verdict | undefined): object => {
  if (!verdict) return CANCELLED
  if (verdict.choice !== "answer") return { outcome: "skipped", reason: "The user chose not to answer." }
  const answers = questions.map(({ id, options }, index) => ({
    questionId: id,
    selectedOptionIds: (verdict.answers[index] ?? []).map(
      (it) => options.find(({ label }) => label === it)?.id,
    ),
  }))
  if (!answers.some(({ selectedOptionIds }) => selectedOptionIds.includes(undefined)))
    return { outcome: "answered", answers }
  // An answer can hold only options' ids, so typed words go as the reason for a skip.
  const lines = questions.map(({ prompt }, index) => `${prompt}\n${verdict.answers[index]?.join(", ") ?? ""}`)
  return { outcome: "skipped", reason: ["The user answered in their own words:", ...lines].join("\n\n") }
}

const askQuestions = (params: unknown, { ask }: Launch): Effect.Effect<object> => {
  const { questions } = decodeQuestions(params) ?? {}
  if (!questions)
    return Effect.succeed({ outcome: "skipped", reason: "c3 cannot show this. Ask in plain text." })
  const shown = Array.map(questions, ({ prompt, options, allowMultiple = false }) => ({
    text: prompt,
    options: options.map(({ label }) => ({ label })),
    multiple: allowMultiple,
  }))
  return Effect.map(ask({ kind: "questions", questions: shown, skippable: true }), (it) =>
    answersTo(questions, it),
  )
}

const askPlan = Effect.fnUntraced(function* (params: unknown, { ask }: Launch): Effect.fn.Return<object> {
  const given = decodePlan(params)
  // Cursor takes an error from this request as approval.
  if (!given) return { outcome: "rejected", reason: "c3 cannot show this plan. Give it in plain text." }
  const markdown = [given.name && `# ${given.name}`, given.overview, given.plan].filter(Boolean).join("\n\n")
  const verdict = yield* ask({ kind: "plan", markdown })
  if (!verdict) return CANCELLED
  if (allows(verdict)) return { outcome: "accepted" }
  return { outcome: "rejected", reason: feedbackOf(verdict) || "Keep planning." }
})

const REQUESTS = new Map([
  ["cursor/ask_question", askQuestions],
  ["cursor/create_plan", askPlan],
])

export const answer = ({ method, params }: Message, launch: Launch): Effect.Effect<object | undefined> => {
  const request = REQUESTS.get(method)
  return request ? Effect.map(request(params, launch), (outcome) => ({ outcome })) : Effect.succeed(undefined)
}

/** Cursor sends an error as one chunk that starts with an empty line, and then ends the turn as if all were well. */
export const failureIn = (chunk: string): RunnerError | undefined => {
  if (!chunk.startsWith("\n\n")) return undefined
  const text = chunk.trim()
  const isError = text.startsWith("Error: ")
  if (text === "Please sign in to continue" || (isError && /\[unauthenticated\]/.test(text)))
    return runnerError("logged-out", `Cursor cannot use its login (${text}). ${LOGIN}`)
  const isLimit = isError
    ? /usage limit|\[resource_exhausted\]/i.test(text)
    : /^(Upgrade your plan|Add a payment method) to continue$/.test(text)
  if (isLimit) return runnerError("usage-limit", `Cursor said: ${text}`)
  return isError || text === "Check your settings to continue"
    ? runnerError("crashed", `Cursor said: ${text}`)
    : undefined
}
