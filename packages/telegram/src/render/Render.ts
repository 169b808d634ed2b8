// Turns core's content into parts.
import type { Content, Span } from "@c3/core/ports/Content"
import { Iterable } from "effect"
import { card } from "./Card.ts"
import { type Keyboard, keyboardsOf, refusedAsText } from "./Keyboard.ts"
import { mediaParts } from "./Media.ts"
import { CAPTION_ROOM, type Part } from "./Part.ts"
import { asFile, beginningOf, fromSpan, isTooLong, MAX_SOURCE } from "./Spans.ts"
import { MESSAGE, split } from "./Split.ts"
import { concat, isVisible, type Styled, trim, unstyled } from "./Styled.ts"

/** More messages than this would bury the topic and use up the group's 20 sends a minute. */
const MAX_PARTS = 4

const EMPTY = unstyled("(empty message)")

const textPart = (styled: Styled): Part => ({ kind: "text", ...(isVisible(styled.text) ? styled : EMPTY) })

const fileWithBeginning = (spans: ReadonlyArray<Span>): Part => {
  const opening = beginningOf(spans, 2 * CAPTION_ROOM).map(fromSpan)
  const [beginning = unstyled("")] = split(trim(concat(opening)), { ...MESSAGE, length: CAPTION_ROOM - 2 })
  return { ...asFile(spans), caption: `${beginning.text}\n…`, captionEntities: beginning.entities }
}

const messages = (spans: ReadonlyArray<Span>, limit = MAX_SOURCE): ReadonlyArray<Part> => {
  if (isTooLong(spans, limit)) return [fileWithBeginning(spans)]
  const pieces = [...Iterable.take(split(trim(concat(spans.map(fromSpan))), MESSAGE), MAX_PARTS + 1)]
  if (pieces.length > MAX_PARTS) return [fileWithBeginning(spans)]
  return (pieces.length === 0 ? [EMPTY] : pieces).map(textPart)
}

const singleMessage = (spans: ReadonlyArray<Span>): ReadonlyArray<Part> => {
  const { file, message } = card(spans)
  return file === undefined ? [textPart(message)] : [file, textPart(message)]
}

const withButtons = (part: Part, buttons: Keyboard | undefined): Part =>
  buttons ? { ...part, buttons } : part

const onlyButtons = (label: string) => (buttons: Keyboard) => withButtons(textPart(unstyled(label)), buttons)

/** At least one part, each within Telegram's limits and never blank, with the buttons on the last. */
export const render = (content: Content): ReadonlyArray<Part> => {
  const { media = [], poll, buttons = [], single } = content
  const spans = [...content.spans, ...refusedAsText(buttons)]
  const keyboards = keyboardsOf(buttons)
  const rest: ReadonlyArray<Part> = [
    ...mediaParts(media, keyboards.length > 0 && !poll, (caption) =>
      messages(caption, MAX_SOURCE / media.length),
    ),
    ...(poll ? [{ kind: "poll" as const, ...poll }] : []),
  ]
  const hasText = rest.length === 0 || spans.some(({ text }) => isVisible(text))
  const parts = [...(hasText ? (single ? singleMessage : messages)(spans) : []), ...rest]
  const last = parts.pop() as Part
  // A revision edits the last message, so that must be the card itself.
  return single
    ? [
        ...keyboards.slice(0, -1).map(onlyButtons("Buttons for the message below:")),
        ...parts,
        withButtons(last, keyboards.at(-1)),
      ]
    : [...parts, withButtons(last, keyboards[0]), ...keyboards.slice(1).map(onlyButtons("More buttons:"))]
}
