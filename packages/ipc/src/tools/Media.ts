// The `media` argument of `reply`.
import type { Media } from "@c3/core/ports/Content"
import { makeFileApproval } from "@c3/core/prompts/FileApproval"
import { optional, required } from "@c3/core/runtime/Fields"
import type { ToolContext } from "@c3/core/runtime/Tools"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { isWebAddress } from "./Buttons.ts"

const MAX_ITEMS = 20
const MAX_CAPTION = 1024

const Item = Schema.Struct({
  kind: required(
    Schema.Literal("photo", "file", "video", "audio", "voice", "animation"),
    "A photo is compressed; a file is sent as it is",
  ),
  path: optional(Schema.String, "A local file of up to 50 MB"),
  url: optional(Schema.String, "A public address for the chat service to fetch, instead of path"),
  caption: optional(Schema.String, `Markdown, up to ${MAX_CAPTION} characters`),
  spoiler: optional(Schema.Boolean, "Blur a photo, video or animation until it is tapped"),
})
type Item = typeof Item.Type

export const MediaArgument = optional(
  Schema.Array(Item),
  "Sent after the text; neighbours form albums. A dotfile, a file with a key in it, or one outside your directory and the temp directory, waits for the user's tap",
)

const problemWith = ({ kind, path, url, caption = "", spoiler }: Item): string | undefined => {
  if (!path === !url) return "Each media item needs either path or url, and not both."
  if (caption.length > 2 * MAX_CAPTION || Array.from(caption).length > MAX_CAPTION)
    return `A caption has ${MAX_CAPTION} characters at most. Put the rest in text.`
  if (spoiler && !["photo", "video", "animation"].includes(kind))
    return "Only a photo, a video or an animation can be a spoiler."
  if (url && !isWebAddress(url))
    return "A media url must start with http:// or https://. For a local file, give path."
  return undefined
}

/** Checks every item, asks an operator where the rules say so, and only then copies the files for the outbox. */
export const keepMedia = Effect.fnUntraced(function* (
  items: ReadonlyArray<Item>,
  route: number,
  { session, key }: ToolContext,
) {
  if (items.length > MAX_ITEMS)
    return yield* refuse(`Send ${MAX_ITEMS} media items at most, or make an archive.`)
  const problem = items.map(problemWith).find(Boolean)
  if (problem) return yield* refuse(problem)
  const { check, confirm, keep } = yield* makeFileApproval
  const files = yield* Effect.forEach(items, ({ path }) =>
    path ? check(path, route, session.info) : Effect.succeed(undefined),
  )
  const local = files.filter((file) => file !== undefined)
  yield* confirm(local, route, session.info, key)
  const media: Array<Media> = []
  for (const [index, { kind, url = "", caption = "", spoiler = false }] of items.entries()) {
    const file = files[index]
    media.push({ kind, caption, spoiler, source: file ? yield* keep(file, route) : { url } })
  }
  return media
})
