// What a card shows in each state, and what a tap or a reply does to it.
import { withoutSecretEdits } from "@c3/util/SecretFiles"
import { preview, shorten, spellOutInvisible } from "@c3/util/Text"
import { block, bold, type Button, code, type Content, markdown, type Piece, say } from "../ports/Content.ts"
import type { Closure, GrantEnd, PromptRequest, Question, Verdict } from "../ports/Prompt.ts"
import type { Draft, PromptRow } from "./PromptRepo.ts"

const PREFIX = "c3:card:"

/** The prompt's id and the action in a card button's data. */
export const parseCardButton = (data: string): readonly [id: string, action: string] | undefined => {
  const [id, action] = data.startsWith(PREFIX) ? data.slice(PREFIX.length).split(":") : []
  return id && action ? [id, action] : undefined
}

const oneLine = (text: string): string => preview(spellOutInvisible(text), 100)

export const cardTitle = (request: PromptRequest): string => {
  switch (request.kind) {
    case "permission":
      return `🔐 Permission: ${oneLine(request.tool)}`
    case "plan":
      return "📋 Plan"
    case "questions":
      return "❓ Question"
    case "confirmation":
      return `🔐 ${oneLine(request.title)}`
    case "denial":
      return `🛑 Auto mode denied: ${oneLine(request.tool)}`
  }
}

const CLOSURES: Record<Closure, string> = {
  "allowed-at-desk": "🖥 Allowed at the desk",
  "denied-at-desk": "🖥 Denied at the desk",
  "answered-at-desk": "🖥 Answered at the desk",
  cancelled: "⏹ Closed: the session stopped waiting",
  expired: "⌛ Expired with no answer",
}

/** c3 sees that a grant was used, and never whether the call then ran. */
const GRANT_STATES: Record<GrantEnd | "armed", string> = {
  armed: "Armed for the next identical call.",
  used: "Used by a retry. c3 cannot tell whether it ran.",
  unused: "Unused: no identical call came in time.",
  cancelled: "Cancelled before it was used.",
  blocked: "The retry was blocked anyway.",
}

const verdictLine = (verdict: Verdict, by: string): string => {
  switch (verdict.choice) {
    case "allow":
      return `✅ Allowed by ${by}`
    case "always":
      return `✅ Always allowed by ${by}`
    case "deny":
      return `❌ Denied by ${by}${verdict.feedback ? `: ${preview(verdict.feedback, 200)}` : ""}`
    case "skip":
      return `⏭ Skipped by ${by}`
    case "answer":
      return `✅ Answered by ${by}`
  }
}

/** The card's last line, and the toast for a tap that comes too late. Undefined while it is open. */
export const outcomeLine = (card: PromptRow): string | undefined => {
  const { request, state, verdict, decidedBy, closure } = card
  const by = preview(decidedBy ?? "", 40)
  const ending = request.kind === "questions" && closure === "allowed-at-desk" ? "answered-at-desk" : closure
  if (ending)
    return CLOSURES[ending] + (verdict ? `. The answer from ${by} came too late and had no effect.` : "")
  if (!verdict) return undefined
  if (state === "closed" && request.kind === "denial" && verdict.choice === "allow")
    return `☝️ Allowed once by ${by}. ${GRANT_STATES[verdict.grantEnd ?? "armed"]}`
  return state === "closed"
    ? verdictLine(verdict, by)
    : `⏳ The answer from ${by} is saved and waits for the session`
}

type Questions = Extract<PromptRequest, { kind: "questions" }>

/** Up to this much JSON, every step of a card fits one message with its previews. */
const ROOM_FOR_PREVIEWS = 2500

const previewsGoAhead = ({ questions }: Questions): boolean =>
  questions.some(({ options }) => options.some((it) => it.preview)) &&
  JSON.stringify(questions).length > ROOM_FOR_PREVIEWS

const optionsText = ({ options }: Question, withPreviews: boolean): ReadonlyArray<Piece> =>
  options.flatMap(({ label, description, preview: sample }) => {
    const shown = withPreviews && sample ? ["\n", block(sample)] : []
    return description || label.length > 30 || shown.length > 0
      ? ["\n• ", bold(label), description ? `: ${description}` : "", ...shown]
      : []
  })

/** What is posted just before a card: the previews that are too long for it. */
export const renderPreface = (request: PromptRequest): Content | undefined =>
  request.kind === "questions" && previewsGoAhead(request)
    ? say(
        bold("The options of the next card"),
        ...request.questions.flatMap((it) => ["\n\n", it.text, ...optionsText(it, true)]),
      )
    : undefined

const answersOf = ({ draft, verdict }: PromptRow): Draft["answers"] =>
  verdict?.choice === "answer" ? verdict.answers : draft.answers

const answerText = (answer: ReadonlyArray<string>): ReadonlyArray<Piece> => [
  "→ ",
  bold(preview(answer.join(", "), 200) || "nothing"),
]

const inputOf = ({ input, edits = [] }: Extract<PromptRequest, { kind: "permission" }>): Piece => {
  const redacted = withoutSecretEdits(input, edits)
  return { ...block(spellOutInvisible(input)), ...(redacted && { redacted: spellOutInvisible(redacted) }) }
}

const bodyOf = (card: PromptRow): ReadonlyArray<Piece> => {
  const { request, options } = card
  const about = options.about
    ? ["\n", bold(oneLine(options.about.subject)), " in ", code(spellOutInvisible(options.about.folder))]
    : []
  if (request.kind === "questions") {
    const answers = answersOf(card)
    const { length } = request.questions
    return [
      length > 1 && answers.length < length ? ` ${answers.length + 1} of ${length}` : "",
      ...about,
      ...request.questions.slice(0, answers.length + 1).flatMap((question, index) => {
        const answer = answers[index]
        const rest = answer ? ["\n", ...answerText(answer)] : optionsText(question, !previewsGoAhead(request))
        return ["\n\n", question.text, ...rest]
      }),
    ]
  }
  if (request.kind === "confirmation") return [...about, "\n\n", block(spellOutInvisible(request.detail))]
  const intro = ["asker" in request && request.asker ? ` (${oneLine(request.asker)})` : "", ...about, "\n\n"]
  if (request.kind === "denial") {
    const folder = ["\n\nFolder: ", code(spellOutInvisible(request.cwd))]
    const reason = ["\nReason: ", code(preview(spellOutInvisible(request.reason), 500))]
    return [...intro, block(spellOutInvisible(request.input)), ...folder, ...reason]
  }
  return [
    ...intro,
    request.kind === "plan" ? markdown(request.markdown) : inputOf(request),
    request.kind === "permission" && request.warning ? `\n\n⛔ Guarded: ${oneLine(request.warning)}` : "",
    ...(request.always ? ["\n\n", bold("Always: "), spellOutInvisible(request.always)] : []),
  ]
}

const buttonsOf = ({ id, request, draft }: PromptRow): ReadonlyArray<ReadonlyArray<Button>> => {
  const button = (text: string, action: string): Button => ({ text, data: `${PREFIX}${id}:${action}` })
  if (request.kind !== "questions")
    return [
      [
        { ...button(request.kind === "denial" ? "✅ Allow once" : "✅ Allow", "allow"), tone: "success" },
        { ...button("❌ Deny", "deny"), tone: "danger" },
      ],
      ...("always" in request && request.always ? [[button("♾ Always", "always")]] : []),
    ]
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

const GIST = 100

/** The start of a text on one line. It ends at a space if it can, so that the filter for secrets sees whole words. */
const gist = (text: string): string => {
  const line = spellOutInvisible(
    text
      .slice(0, 8 * GIST)
      .trim()
      // A line break separates commands, but means nothing in JSON.
      .replace(/\s*\n\s*/g, text.startsWith('{\n  "') ? " " : " ⏎ "),
  )
  if (line.length <= GIST) return line
  const space = line.lastIndexOf(" ", GIST)
  return space > 0 ? `${line.slice(0, space)} …` : shorten(line, GIST)
}

/** What a closed card was about. A question is the agent's own words, so it stays whole. */
const summaryOf = (card: PromptRow): ReadonlyArray<ReadonlyArray<Piece>> => {
  const { request } = card
  switch (request.kind) {
    case "permission":
      return [[code(gist(request.edits?.join(", ") || request.input))]]
    case "denial":
      return [[code(gist(request.input))]]
    case "confirmation":
      return [[gist(request.detail)]]
    case "plan":
      return []
    case "questions":
      return request.questions.map(({ text }, index) => {
        const answer = card.closure ? undefined : answersOf(card)[index]
        return answer ? [text, " ", ...answerText(answer)] : [text]
      })
  }
}

/** One line. A plan stays below it, as it may be the only copy that the person has. */
const closedText = (card: PromptRow, outcome: string): ReadonlyArray<Piece> => {
  const { request, options, verdict, closure } = card
  const granted = verdict?.choice === "always" && !closure && "always" in request && request.always
  const parts = [
    ...(options.about ? [[oneLine(options.about.subject)]] : []),
    ...summaryOf(card),
    [granted ? `${outcome}: ${spellOutInvisible(granted.replaceAll("\n", " "))}` : outcome],
  ]
  return [
    ...parts.flatMap((part) => [" · ", ...part]),
    ...(request.kind === "plan" ? ["\n\n", markdown(request.markdown)] : []),
  ]
}

export const renderCard = (card: PromptRow): Content => {
  const outcome = outcomeLine(card)
  const hint = card.request.kind === "questions" ? "\n\nOr reply to this message with your own answer." : ""
  const text =
    card.state === "closed" && outcome
      ? closedText(card, outcome)
      : [...bodyOf(card), outcome ? `\n\n${outcome}` : hint]
  return {
    ...say(bold(cardTitle(card.request)), ...text),
    buttons: outcome ? [] : buttonsOf(card),
    single: true,
    isCard: true,
  }
}

/** What a tap or a reply leads to. */
export type Answered = { readonly verdict: Verdict } | { readonly draft: Draft }

const answerWith = (total: number, draft: Draft, answer: ReadonlyArray<string>): Answered => {
  const answers = [...draft.answers, answer]
  return answers.length === total
    ? { verdict: { choice: "answer", answers } }
    : { draft: { answers, ticked: [] } }
}

/** What a tap does to an open card. Undefined when the card does not offer that button now. */
export const applyTap = ({ request, draft }: PromptRow, action: string): Answered | undefined => {
  if (request.kind !== "questions") {
    if (action === "allow" || action === "deny") return { verdict: { choice: action } }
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
