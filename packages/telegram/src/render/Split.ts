// Splits styled text into messages.
import { type Entity, TEXT_ROOM } from "./Part.ts"
import { endOf, isVisible, slice, type Styled, trim } from "./Styled.ts"

/** What one message may hold. */
export interface Capacity {
  readonly length: number
  readonly entities: number
  /** Link targets are ASCII, so this counts bytes too. */
  readonly urlLength: number
}

/** Telegram drops entities past 100, and refuses a message with about 9.5 kB of entity data. */
export const MESSAGE: Capacity = { length: TEXT_ROOM, entities: 90, urlLength: 5000 }

/** The furthest offset that a message starting at `start` could reach. */
const furthestEnd = ({ text, entities }: Styled, start: number, room: Capacity): number => {
  const end = Math.min(text.length, start + room.length)
  let count = 0
  let urlLength = 0
  for (const entity of entities) {
    if (entity.offset >= end) break
    if (endOf(entity) <= start) continue
    count += 1
    urlLength += entity.type === "text_link" ? entity.url.length : 0
    if (count > room.entities || urlLength > room.urlLength) return entity.offset
  }
  return end
}

export const fits = (styled: Styled, room: Capacity): boolean =>
  furthestEnd(styled, 0, room) === styled.text.length

const graphemes = new Intl.Segmenter()

/** The last place up to `limit` that is between graphemes or, inside an endless one, between code points. */
export const characterBoundary = (text: string, start: number, limit: number): number => {
  if (limit >= text.length) return text.length
  const whole = graphemes.segment(text.slice(start, limit + 2)).containing(limit - start)?.index ?? 0
  if (whole > 0) return start + whole
  return (text.codePointAt(limit - 1) ?? 0) > 0xffff ? limit - 1 : limit
}

/** Where the message that starts at `start` should end. */
const cut = (styled: Styled, start: number, room: Capacity): number => {
  const { text } = styled
  const limit = furthestEnd(styled, start, room)
  if (limit === text.length) return limit

  const keptWhole = styled.entities.filter(
    (entity) =>
      (entity.type === "pre" || entity.type === "code" || entity.type === "text_link") &&
      entity.offset >= start &&
      entity.offset < limit &&
      entity.length <= room.length,
  )
  const around = (at: number): Entity | undefined =>
    keptWhole.find((entity) => entity.offset < at && at < endOf(entity))
  const straddler = around(limit)
  if (straddler?.type === "pre") return straddler.offset

  const end = straddler?.offset ?? limit
  const half = (start + end) / 2
  const preferences = [
    ["\n\n", half],
    ["\n", half],
    [" ", half],
    ["\n", start],
    [" ", start],
  ] as const
  for (const [separator, earliest] of preferences)
    for (let at = end; at > earliest; at--) if (text.startsWith(separator, at) && !around(at)) return at
  const boundary = characterBoundary(text, start, end)
  return around(boundary) === undefined ? boundary : end
}

const SEPARATOR = /\n+| ?/y

/** The text as messages, lazily. Only white space and invisible stretches are left out. */
export function* split(styled: Styled, room: Capacity): Generator<Styled, undefined> {
  for (let start = 0; start < styled.text.length;) {
    const end = cut(styled, start, room)
    const piece = trim(slice(styled, start, end))
    if (isVisible(piece.text)) yield piece
    SEPARATOR.lastIndex = end
    const opensCode = styled.entities.some((entity) => entity.type === "pre" && entity.offset === end)
    start = opensCode ? end : end + (SEPARATOR.exec(styled.text)?.[0].length ?? 0)
  }
}

/** As much of the start as `room` holds, ending on a whole character. */
export const head = (styled: Styled, room: Capacity): Styled =>
  slice(styled, 0, characterBoundary(styled.text, 0, furthestEnd(styled, 0, room)))
