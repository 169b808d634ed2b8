// Turns core's content into parts.
import { type Button, code, type Content, markdown, type Media, say, type Span } from "@c3/core/ports/Content"
import { MAX_MARKDOWN } from "@c3/util/markdown/Read"
import { Array as Arrays, Iterable } from "effect"
import { card } from "./Card.ts"
import { webAddress } from "./Links.ts"
import { CAPTION_ROOM, type MediaItem, type Part } from "./Part.ts"
import { asFile, beginningOf, fromSpan, isTooLong } from "./Spans.ts"
import { fits, MESSAGE, split } from "./Split.ts"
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

const messages = (spans: ReadonlyArray<Span>, limit = MAX_MARKDOWN): ReadonlyArray<Part> => {
  if (isTooLong(spans, limit)) return [fileWithBeginning(spans)]
  const pieces = [...Iterable.take(split(trim(concat(spans.map(fromSpan))), MESSAGE), MAX_PARTS + 1)]
  if (pieces.length > MAX_PARTS) return [fileWithBeginning(spans)]
  return (pieces.length === 0 ? [EMPTY] : pieces).map(textPart)
}

const singleMessage = (spans: ReadonlyArray<Span>): ReadonlyArray<Part> => {
  const { file, message } = card(spans)
  return file === undefined ? [textPart(message)] : [file, textPart(message)]
}

const MAX_ALBUM = 10

/** Items of one family may share an album. */
const FAMILIES: Partial<Record<MediaItem["type"], string>> = {
  photo: "pictures",
  video: "pictures",
  document: "files",
  audio: "music",
}

const asCaption = (text: string): Styled | undefined => {
  const styled = text.length > 3 * CAPTION_ROOM ? undefined : trim(fromSpan(markdown(text)))
  return styled && fits(styled, { ...MESSAGE, length: CAPTION_ROOM }) ? styled : undefined
}

/** Neighbours become albums where Telegram allows it. A caption that does not fit follows as text. */
const mediaParts = (media: ReadonlyArray<Media>, lastAlone: boolean): ReadonlyArray<Part> => {
  const parts: Array<Part> = []
  for (const [index, { kind, source, caption: words = "", spoiler = false }] of media.entries()) {
    const type = kind === "file" ? "document" : kind
    const caption = asCaption(words)
    const { text, entities } = caption ?? unstyled("")
    const item: MediaItem = { type, source, caption: text, captionEntities: entities, spoiler }
    const previous = parts.at(-1)
    const joins =
      previous?.kind === "media" &&
      previous.items.length < MAX_ALBUM &&
      type in FAMILIES &&
      FAMILIES[type] === FAMILIES[previous.items[0].type] &&
      !(lastAlone && index === media.length - 1)
    if (joins) parts[parts.length - 1] = { kind: "media", items: [...previous.items, item] }
    else parts.push({ kind: "media", items: [item] })
    if (!caption) parts.push(...messages([markdown(words)], MAX_MARKDOWN / media.length))
  }
  return parts
}

/** Telegram silently cuts a longer row or keyboard. */
const MAX_IN_ROW = 8
const MAX_IN_KEYBOARD = 300

type Keyboard = ReadonlyArray<ReadonlyArray<Button>>

/** One bad address would fail the whole message. */
const isRefused = ({ url }: Button): boolean => url !== undefined && webAddress(url) === undefined

/** A line for each button whose address Telegram would refuse, such as one on localhost. */
const refusedAsText = (rows: Keyboard): ReadonlyArray<Span> =>
  rows
    .flat()
    .filter(isRefused)
    .flatMap(({ text, url = "" }) => say(`\n${text}: `, code(url)).spans)

/** The other buttons, in order, as one keyboard for each message that they need. */
const keyboardsOf = (rows: Keyboard): ReadonlyArray<Keyboard> => {
  const keyboards: Array<Array<ReadonlyArray<Button>>> = []
  let room = 0
  const accepted = rows.map((row) => row.filter((button) => !isRefused(button)))
  for (const row of accepted.flatMap((it) => Arrays.chunksOf(it, MAX_IN_ROW))) {
    if (row.length > room) {
      keyboards.push([])
      room = MAX_IN_KEYBOARD
    }
    keyboards.at(-1)?.push(row)
    room -= row.length
  }
  return keyboards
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
    ...mediaParts(media, keyboards.length > 0 && !poll),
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
