import { Prompts } from "@c3/core/prompts/Prompts"
import { optional, required } from "@c3/core/runtime/Fields"
import { chatRoute, Tools } from "@c3/core/runtime/Tools"
import { Sessions } from "@c3/core/sessions/Sessions"
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect, Schema } from "effect"

export const ASK_WAIT = Duration.minutes(10)
export const MAX_OPTIONS = 20

export const registerAskTool = Effect.gen(function* () {
  const prompts = yield* Prompts
  const sessions = yield* Sessions

  yield* (yield* Tools).register({
    name: "ask",
    description:
      "Ask a question in the attached topic, with a button for each option, and wait up to 10 minutes. The user can always type their own answer instead.",
    input: Schema.Struct({
      question: required(Schema.String, "Plain text"),
      options: optional(
        Schema.Array(Schema.String),
        `Up to ${MAX_OPTIONS} short labels. With none, the answer is typed`,
      ),
      multi: optional(Schema.Boolean, "Let the user tick several options"),
      allow_skip: optional(Schema.Boolean, "Offer a Skip button"),
      allow_other: optional(Schema.Boolean, "Not needed: a typed answer is always allowed"),
      free_text: optional(Schema.Boolean, "Not needed: a typed answer is always allowed"),
    }),
    repeatable: true,
    run: Effect.fnUntraced(function* (
      { question, options = [], multi = false, allow_skip = false },
      { session, key },
    ) {
      const route = yield* chatRoute(session)
      if (question.trim() === "") return yield* refuse("question is empty. Say what you want to know.")
      if (options.length > MAX_OPTIONS) return yield* refuse(`Give ${MAX_OPTIONS} options at most.`)
      const outcome = yield* prompts.ask({
        owner: session.info.id,
        key,
        route,
        from: session.info,
        expiresAfter: ASK_WAIT,
        forMembers: !session.autoApproves,
        // The call's own end closes it, and a subagent's call may outlast the turn.
        outlivesTurn: true,
        request: {
          kind: "questions",
          skippable: allow_skip,
          questions: [
            {
              text: question,
              options: options.map((label) => ({ label })),
              multiple: multi && options.length > 0,
            },
          ],
        },
      })
      if (outcome === "expired") return "No answer came within 10 minutes. Go on without one, or ask again."
      if (typeof outcome === "string") return yield* refuse("The question was closed before anyone answered.")
      if (outcome.choice !== "answer") return "skipped"
      // The mode may have changed since the card was posted.
      if (outcome.byMember && session.autoApproves)
        return yield* refuse(
          "A group member answered, but this session now runs tools without asking, so only an operator may. Ask again.",
        )
      if (outcome.byMember) yield* sessions.noteMember(session)
      const [answer = []] = outcome.answers
      const text = multi ? `selected: ${JSON.stringify(answer)}` : (answer[0] ?? "")
      return outcome.byMember
        ? `${text}\n(answered by ${outcome.byMember}, a group member and not the operator)`
        : text
    }),
  })
})
