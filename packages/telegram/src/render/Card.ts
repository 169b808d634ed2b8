// Fits a card into one message.
import type { Span } from "@c3/core/ports/Content"
import type { Part } from "./Part.ts"
import { asFile, beginningOf, fromSpan, isTooLong, PREVIEW_SOURCE } from "./Spans.ts"
import { characterBoundary, fits, head, MESSAGE, type Capacity } from "./Split.ts"
import { concat, fromRuns, slice, type Styled, trim, unstyled } from "./Styled.ts"

/** What later revisions may add to a card. */
const REVISIONS: Capacity = { length: 500, entities: 12, urlLength: 500 }

const less = (room: Capacity, taken: Capacity): Capacity => ({
  length: room.length - taken.length,
  entities: room.entities - taken.entities,
  urlLength: room.urlLength - taken.urlLength,
})

const ELLIPSIS = unstyled("…")
const NOTE = fromRuns([
  { text: "\n" },
  { text: "Shortened. The whole text is in the file above.", italic: true },
  { text: "\n" },
])
const NOTE_ROOM: Capacity = { length: NOTE.text.length + 1, entities: 1, urlLength: 0 }

/** Cuts each span that is longer than `cap`, and puts the note after the longest. */
const capped = (spans: ReadonlyArray<Styled>, longest: number, cap: number): Styled =>
  concat(
    spans.flatMap((span, index) => {
      const kept = span.text.length <= cap ? [span] : [head(span, { ...MESSAGE, length: cap }), ELLIPSIS]
      if (index !== longest) return kept
      return [...kept, spans[index + 1]?.text.startsWith("\n") ? slice(NOTE, 0, NOTE.text.length - 1) : NOTE]
    }),
  )

/** For a card of very many short spans: its start, the note, and its end, where the status is. */
const withoutMiddle = (whole: Styled): Styled => {
  const { length } = whole.text
  const earliest = Math.max(0, length - REVISIONS.length)
  const from = characterBoundary(whole.text, Math.max(0, earliest - 32), earliest)
  const ending = slice(whole, from, length)
  const tail = fits(ending, { ...REVISIONS, length }) ? ending : unstyled(ending.text)
  const room = less(less(MESSAGE, NOTE_ROOM), { ...REVISIONS, length: tail.text.length })
  return concat([head(slice(whole, 0, from), room), ELLIPSIS, NOTE, tail])
}

const shortened = (spans: ReadonlyArray<Styled>): Styled => {
  const lengths = spans.map((span) => span.text.length)
  const longest = lengths.indexOf(lengths.reduce((most, length) => Math.max(most, length)))
  // The search starts above the length of a status, so that a status is never cut.
  let [low, high] = [REVISIONS.length, MESSAGE.length]
  if (!fits(capped(spans, longest, low), MESSAGE)) return withoutMiddle(concat(spans))
  while (low < high) {
    const cap = Math.ceil((low + high) / 2)
    if (fits(capped(spans, longest, cap), MESSAGE)) low = cap
    else high = cap - 1
  }
  return capped(spans, longest, low)
}

/** The spans that a shortened card could show: the first ones, and the last, where the status is. */
const bothEnds = (spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  const first = beginningOf(spans, PREVIEW_SOURCE)
  const last = beginningOf(spans.slice(first.length).toReversed(), REVISIONS.length).toReversed()
  return [...first, { style: "plain", text: "…\n" }, ...last]
}

/**
 * One message, and the file that must go before it, if any. A revision edits only the message, so the file goes
 * as soon as a revision could overflow, while the note that points to it appears only once something is cut.
 */
export const card = (spans: ReadonlyArray<Span>): { readonly file?: Part; readonly message: Styled } => {
  const complete = !isTooLong(spans)
  const clipped = spans.map((span) =>
    complete ? span : { ...span, text: span.text.slice(0, PREVIEW_SOURCE) },
  )
  const styled = (isTooLong(clipped) ? bothEnds(clipped) : clipped).map(fromSpan)
  const whole = concat(styled)
  if (complete && fits(whole, less(MESSAGE, REVISIONS))) return { message: trim(whole) }
  return {
    file: { ...asFile(spans), caption: "The whole text of the next message." },
    message: trim(complete && fits(whole, MESSAGE) ? whole : shortened(styled)),
  }
}
