// The `ask` tool, and the question card that it shares with wire v1's `ask_register`.
import { CallTimeLimit } from "@c3/core/ports/HostDriver"
import type { PromptRequest } from "@c3/core/ports/Prompt"
import { Prompts } from "@c3/core/prompts/Prompts"
import { optional, required } from "@c3/core/runtime/Fields"
import { tool } from "@c3/core/runtime/Operation"
import { chatRoute } from "@c3/core/runtime/Tools"
import { Sessions } from "@c3/core/sessions/Sessions"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Option, Schema } from "effect"
import { askWithin } from "./LateAnswers.ts"

export const ASK_WAIT = Duration.minutes(10)
export const CLOSED = "The question was closed before anyone answered."
const STILL_OPEN =
  "No answer yet. The question stays open in the chat, so do not ask it again. Its answer will be a message, which fetch_queue reads."
const MAX_OPTIONS = 20

const Input = Schema.Struct({
  question: required(Schema.String, "Plain text"),
  options: optional(
    Schema.Array(Schema.String),
    `Up to ${MAX_OPTIONS} short labels. With none, the answer is typed`,
  ),
  multi: optional(Schema.Boolean, "Let the user tick several options"),
  allow_skip: optional(Schema.Boolean, "Offer a Skip button"),
  allow_other: optional(Schema.Boolean, "Not needed: a typed answer is always allowed"),
  free_text: optional(Schema.Boolean, "Not needed: a typed answer is always allowed"),
})

export const toQuestion = (input: typeof Input.Type): Effect.Effect<PromptRequest, Refusal> => {
  const { question: text, options: labels = [], multi = false, allow_skip: skippable = false } = input
  if (text.trim() === "") return refuse("question is empty. Say what you want to know.")
  if (labels.length > MAX_OPTIONS) return refuse(`Give ${MAX_OPTIONS} options at most.`)
  const question = { text, options: labels.map((label) => ({ label })), multiple: multi && labels.length > 0 }
  return Effect.succeed({ kind: "questions", skippable, questions: [question] })
}

export const askTool = tool({
  name: "ask",
  description:
    "Ask a question in the attached topic, with a button for each option, and wait up to 10 minutes. The user can always type their own answer instead.",
  input: Input,
  repeatable: true,
  run: Effect.fnUntraced(function* (input, { session, key }) {
    const spec = {
      owner: session.info.id,
      key,
      route: yield* chatRoute(session),
      from: session.info,
      expiresAfter: ASK_WAIT,
      forMembers: !session.autoApproves,
      // A subagent's call may outlast the turn. The card closes when the call ends.
      outlivesTurn: true,
      request: yield* toQuestion(input),
    }
    const limit = Option.getOrUndefined(yield* Effect.serviceOption(CallTimeLimit))
    const outcome = limit ? yield* askWithin(limit, spec) : yield* (yield* Prompts).ask(spec)
    if (outcome === "later") return STILL_OPEN
    if (outcome === "expired") return "No answer came within 10 minutes. Go on without one, or ask again."
    if (typeof outcome === "string") return yield* refuse(CLOSED)
    if (outcome.choice !== "answer") return "skipped"
    // The mode may have changed since the card was posted.
    if (outcome.byMember && session.autoApproves)
      return yield* refuse(
        "A group member answered, but this session now runs tools without asking, so only an operator may. Ask again.",
      )
    if (outcome.byMember) yield* (yield* Sessions).noteMember(session)
    const [answer = []] = outcome.answers
    const text = input.multi ? `selected: ${JSON.stringify(answer)}` : (answer[0] ?? "")
    return outcome.byMember
      ? `${text}\n(answered by ${outcome.byMember}, a group member and not the operator)`
      : text
  }),
})
