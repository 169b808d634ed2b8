// What a card shows in each state.
import { shortPath } from "@c3/util/Folders"
import { preview, shorten, spellOutInvisible } from "@c3/util/Text"
import { block, bold, code, type Content, markdown, type Piece, say } from "../ports/Content.ts"
import type { Closure, GrantEnd, PromptRequest, Question, Verdict } from "../ports/Prompt.ts"
import { buttonsOf } from "./CardButtons.ts"
import { changesSummary, oneLine, permissionBody } from "./PermissionText.ts"
import type { Draft, PromptRow } from "./PromptRepo.ts"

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

const planLine = (verdict: Verdict, by: string): string =>
  verdict.choice === "deny"
    ? `💬 Sent back by ${by}${verdict.feedback ? `: ${preview(verdict.feedback, 200)}` : ""}`
    : `✅ Approved by ${by}`

const verdictLine = (verdict: Verdict, by: string): string => {
  switch (verdict.choice) {
    case "allow":
      return verdict.forTurn ? `✅ Allowed by ${by}, with the rest of this turn` : `✅ Allowed by ${by}`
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
    ? (request.kind === "plan" ? planLine : verdictLine)(verdict, by)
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

const bodyOf = (card: PromptRow): ReadonlyArray<Piece> => {
  const { request, options } = card
  const about = options.about
    ? [
        "\n",
        bold(oneLine(options.about.subject)),
        " in ",
        code(spellOutInvisible(shortPath(options.about.folder))),
      ]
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
  return [...intro, ...(request.kind === "plan" ? [markdown(request.markdown)] : permissionBody(request))]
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
      return [[code(gist(changesSummary(request) || request.input))]]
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

const HINTS: Partial<Record<PromptRequest["kind"], string>> = {
  questions: "\n\nOr reply to this message with your own answer.",
  plan: "\n\nTo have the plan changed, reply to this message.",
}

export const renderCard = (card: PromptRow): Content => {
  const outcome = outcomeLine(card)
  const hint = HINTS[card.request.kind] ?? ""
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
