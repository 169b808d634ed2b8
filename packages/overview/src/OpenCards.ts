// The cards that wait for an answer, on any channel.
import { filterContent } from "@c3/core/outbound/secrets/Filter"
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { bold, plainText, say, type Span } from "@c3/core/ports/Content"
import { cardTitle, renderCard, renderPreface } from "@c3/core/prompts/Cards"
import type { PromptRow } from "@c3/core/prompts/PromptRepo"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Effect } from "effect"
import type { OpenCard } from "./Api.ts"
import { whereIs } from "./Places.ts"

/** Every card is sent again with each change of the overview. */
const MAX_LENGTH = 30_000
const MAX_CARDS = 30
export const TOO_LONG = "This card is too long to show here. Open its conversation to answer it."

/** The page has a field for that. */
const asksForReply = ({ style, text }: Span, index: number, all: ReadonlyArray<Span>): boolean =>
  index === all.length - 1 && style === "plain" && /^\n\n.*reply to this message/i.test(text)

const show = Effect.fnUntraced(function* (prompt: PromptRow) {
  const { id, route, request, draft } = prompt
  const card = renderCard(prompt)
  const preface = renderPreface(request)
  const whole = {
    ...card,
    ...say(
      ...(preface ? [...preface.spans, "\n\n"] : []),
      ...card.spans.filter((...it) => !asksForReply(...it)),
    ),
  }
  const fitting =
    plainText(whole).length <= MAX_LENGTH ? whole : say(bold(cardTitle(request)), "\n", TOO_LONG)
  const { spans, buttons = [] } = filterContent(fitting, (yield* Secrets).rules(false))
  const isQuestion = request.kind === "questions"
  return {
    id,
    step: draft.answers.length,
    where: yield* whereIs(route),
    isQuestion,
    spans,
    buttons,
  } satisfies OpenCard
})

/** A prompt whose card is not posted yet belongs to the desk. The oldest come first, so a new one moves no button. */
export const postedPrompts = Effect.flatMap(Prompts, ({ waiting }) =>
  Effect.map(waiting, (all) =>
    all
      .filter(({ card }) => card !== undefined)
      .toSorted((left, right) => (left.card ?? 0) - (right.card ?? 0)),
  ),
)

export const showCards = (prompts: ReadonlyArray<PromptRow>) =>
  Effect.forEach(prompts.slice(0, MAX_CARDS), show)
