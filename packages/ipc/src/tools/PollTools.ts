// The tools `poll` and `stop_poll`.
import { describePoll } from "@c3/core/inbound/EventInput"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Poll } from "@c3/core/ports/Content"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { tool } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { Clock, Effect, Schema } from "effect"
import { chatOf, findOwn, orQueued, post } from "./Posting.ts"

const MAX_OPEN_SECONDS = 2_628_000

const Input = Schema.Struct({
  question: required(Schema.String, "Plain text, up to 300 characters"),
  options: required(Schema.Array(Schema.String), "2 to 10, of up to 100 characters each"),
  anonymous: optional(Schema.Boolean, "Hide who voted. Default true"),
  multiple: optional(Schema.Boolean, "Allow several answers"),
  type: optional(Schema.Literal("regular", "quiz"), "Default regular"),
  correct_option: optional(Integer, "For a quiz: the right option, counted from 0"),
  explanation: optional(Schema.String, "For a quiz: up to 200 characters, shown after a wrong answer"),
  open_period: optional(Integer, "Seconds until it closes by itself"),
  close_date: optional(Integer, "When it closes, in Unix seconds, instead of open_period"),
})

const fits = (text: string, most: number): boolean => text.trim() !== "" && Array.from(text).length <= most

/** The poll, or what is wrong with the arguments. */
const toPoll = (input: typeof Input.Type, now: number): Poll | string => {
  const { question, options, anonymous = true, multiple = false, explanation } = input
  const correct = input.correct_option
  if (!fits(question, 300)) return "question needs 1 to 300 characters."
  if (options.length < 2 || options.length > 10) return "Give 2 to 10 options."
  if (!options.every((option) => fits(option, 100))) return "Each option needs 1 to 100 characters."
  if (input.open_period !== undefined && input.close_date !== undefined)
    return "Give open_period or close_date, not both."
  // A date could have passed by the time the outbox sends the poll.
  const openSeconds =
    input.close_date === undefined ? input.open_period : input.close_date - Math.floor(now / 1000)
  if (openSeconds !== undefined && (openSeconds < 5 || openSeconds > MAX_OPEN_SECONDS))
    return "A poll stays open for 5 seconds to 30 days. Fix open_period or close_date."
  const poll = { question, options, anonymous, multiple, ...(openSeconds && { openSeconds }) }
  if (input.type !== "quiz")
    return correct === undefined && !explanation ? poll : 'correct_option and explanation need type "quiz".'
  if (correct === undefined || options[correct] === undefined)
    return `A quiz needs correct_option, from 0 to ${options.length - 1}.`
  if (explanation && (!fits(explanation, 200) || explanation.split("\n").length > 3))
    return "explanation has at most 200 characters, on at most 3 lines."
  return { ...poll, quiz: { correct, ...(explanation && { explanation }) } }
}

const startPoll = tool({
  name: "poll",
  description:
    "Post a poll in the attached topic. The count comes as a message when people vote. To wait for one answer, use ask.",
  input: Input,
  run: Effect.fnUntraced(function* (input, { session }) {
    const { route, channel } = yield* chatOf(session)
    if (!channel.pollResult) return yield* refuse("This chat has no polls. Use ask.")
    const poll = toPoll(input, yield* Clock.currentTimeMillis)
    return yield* typeof poll === "string" ? refuse(poll) : post(session, route.id, { spans: [], poll })
  }),
})

const stopPoll = tool({
  name: "stop_poll",
  description: "Close a poll in the attached topic and get its result.",
  input: Schema.Struct({ message_id: required(Integer, "The id that poll gave") }),
  repeatable: true,
  run: Effect.fnUntraced(function* ({ message_id: messageId }, { session }) {
    const { route, channel } = yield* chatOf(session)
    const sent = yield* findOwn(route, messageId)
    if (!sent?.poll) return yield* refuse(`Message ${messageId} is not a recent poll in this topic.`)
    const outbox = yield* Outbox
    yield* outbox.revise(sent.id, { spans: [], poll: { ...sent.poll, closed: true } })
    const closing = Effect.gen(function* () {
      yield* outbox.delivered(sent.id)
      const result = yield* channel.pollResult?.(route, messageId) ?? Effect.succeed(undefined)
      return result
        ? describePoll({ ...result, closed: true }, messageId)
        : "It is closed. Its count is no longer kept."
    })
    return yield* orQueued(closing, "Call stop_poll again for the result.")
  }),
})

export const pollTools = [startPoll, stopPoll]
