// Turns media into parts.
import { markdown, type Media, type Span } from "@c3/core/ports/Content"
import { CAPTION_ROOM, type MediaItem, type Part } from "./Part.ts"
import { fromSpan } from "./Spans.ts"
import { fits, MESSAGE } from "./Split.ts"
import { type Styled, trim } from "./Styled.ts"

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
export const mediaParts = (
  media: ReadonlyArray<Media>,
  lastAlone: boolean,
  asText: (spans: ReadonlyArray<Span>) => ReadonlyArray<Part>,
): ReadonlyArray<Part> => {
  const parts: Array<Part> = []
  for (const [index, { kind, source, caption: words = "", spoiler = false }] of media.entries()) {
    const type = kind === "file" ? "document" : kind
    const caption = asCaption(words)
    const item: MediaItem = {
      type,
      source,
      caption: caption?.text ?? "",
      captionEntities: caption?.entities ?? [],
      spoiler,
    }
    const previous = parts.at(-1)
    const joins =
      previous?.kind === "media" &&
      previous.items.length < MAX_ALBUM &&
      type in FAMILIES &&
      FAMILIES[type] === FAMILIES[previous.items[0].type] &&
      !(lastAlone && index === media.length - 1)
    if (joins) parts[parts.length - 1] = { kind: "media", items: [...previous.items, item] }
    else parts.push({ kind: "media", items: [item] })
    if (!caption) parts.push(...asText([markdown(words)]))
  }
  return parts
}
