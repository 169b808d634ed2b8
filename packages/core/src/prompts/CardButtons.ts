// A card's buttons, and what a tap or a reply does to it.
import { shorten } from "@c3/util/Text"
import type { Button } from "../ports/Content.ts"
import type { PromptRequest, Question, Verdict } from "../ports/Prompt.ts"
import type { Draft, PromptRow } from "./PromptRepo.ts"

const PREFIX = "c3:card:"

/** The prompt's id and the action in a card button's data. */
export const parseCardButton = (data: string): readonly [id: string, action: string] | undefined => {
  const [id, action] = data.startsWith(PREFIX) ? data.slice(PREFIX.length).split(":") : []
  return id && action ? [id, action] : undefined
}

const YES_AND_NO: Record<Exclude<PromptRequest["kind"], "questions">, readonly [string, string]> = {
  permission: ["✅ Allow", "❌ Deny"],
  confirmation: ["✅ Allow", "❌ Deny"],
  denial: ["✅ Allow once", "❌ Deny"],
  plan: ["✅ Start work", "💬 Keep planning"],
}

export const buttonsOf = ({
  id,
  request,
  draft,
  options,
}: PromptRow): ReadonlyArray<ReadonlyArray<Button>> => {
  const button = (text: string, action: string): Button => ({ text, data: `${PREFIX}${id}:${action}` })
  if (request.kind !== "questions") {
    const [yes, no] = YES_AND_NO[request.kind]
    const always = request.kind === "plan" ? "✏️ Start work, and allow its edits" : "♾ Always"
    const wider = [
      ...(options.turn === undefined ? [] : [button("Allow this turn", "turn")]),
      ...("always" in request && request.always ? [button(always, "always")] : []),
    ]
    return [
      [
        { ...button(yes, "allow"), tone: "success" },
        { ...button(no, "deny"), ...(request.kind !== "plan" && { tone: "danger" }) },
      ],
      ...(wider.length > 0 ? [wider] : []),
    ]
  }
  const step = draft.answers.length
  const question = request.questions[step] as Question
  const controls = [
    ...(question.multiple ? [button("✅ Done", `${step}.done`)] : []),
    ...(request.skippable ? [button("⏭ Skip", "skip")] : []),
  ]
  return [
    // A button names the state it leads to, so a tap that arrives twice does no harm.
    ...question.options.map(({ label }, index) => {
      const text = shorten(label.trim() || "(blank)", 60)
      if (!question.multiple) return [button(text, `${step}.pick.${index}`)]
      return draft.ticked.includes(index)
        ? [button(`☑ ${text}`, `${step}.untick.${index}`)]
        : [button(`☐ ${text}`, `${step}.tick.${index}`)]
    }),
    ...(controls.length > 0 ? [controls] : []),
  ]
}

/** What a tap or a reply leads to. */
export type Answered = { readonly verdict: Verdict } | { readonly draft: Draft }

export const FOR_TURN: Verdict = { choice: "allow", forTurn: true }

const answerWith = (total: number, draft: Draft, answer: ReadonlyArray<string>): Answered => {
  const answers = [...draft.answers, answer]
  return answers.length === total
    ? { verdict: { choice: "answer", answers } }
    : { draft: { answers, ticked: [] } }
}

/** What a tap does to an open card. Undefined when the card does not offer that button now. */
export const applyTap = ({ request, draft, options }: PromptRow, action: string): Answered | undefined => {
  if (request.kind !== "questions") {
    if (action === "allow" || action === "deny") return { verdict: { choice: action } }
    if (action === "turn" && options.turn !== undefined) return { verdict: FOR_TURN }
    return action === "always" && "always" in request && request.always
      ? { verdict: { choice: action } }
      : undefined
  }
  if (action === "skip") return request.skippable ? { verdict: { choice: "skip" } } : undefined
  const [step, verb, position] = action.split(".")
  const question = request.questions[draft.answers.length]
  if (!question || Number(step) !== draft.answers.length) return undefined
  const labels = (indexes: ReadonlyArray<number>): ReadonlyArray<string> =>
    question.options.filter((_, index) => indexes.includes(index)).map(({ label }) => label)
  if (verb === "done") return answerWith(request.questions.length, draft, labels(draft.ticked))
  const index = Number(position)
  if (!question.options[index]) return undefined
  if (verb === "pick") return answerWith(request.questions.length, draft, labels([index]))
  const others = draft.ticked.filter((ticked) => ticked !== index)
  return { draft: { ...draft, ticked: verb === "tick" ? [...others, index] : others } }
}

/** What a typed reply does to an open card: it answers a question, and denies anything else. */
export const applyReply = ({ request, draft }: PromptRow, text: string): Answered =>
  request.kind === "questions"
    ? answerWith(request.questions.length, draft, [text])
    : { verdict: { choice: "deny", feedback: text } }
