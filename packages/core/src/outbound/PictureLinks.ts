// Finds the local pictures that Markdown points at, as in `![chart](out/chart.png)`.
import { safeName } from "@c3/util/FileNames"
import { Either } from "effect"
import { basename, extname } from "node:path"
import { fileURLToPath } from "node:url"
import { type Content, markdownOf, type Media } from "../ports/Content.ts"
import type { Picture } from "./PictureRepo.ts"

/** Two albums. Any further ones stay paths in the text. */
const MAX_PICTURES = 20

const KINDS: Readonly<Record<string, Media["kind"]>> = {
  ".png": "photo",
  ".jpg": "photo",
  ".jpeg": "photo",
  ".webp": "photo",
  ".gif": "animation",
  ".mp4": "video",
  ".svg": "file",
  ".bmp": "file",
  ".avif": "file",
  ".pdf": "file",
}

// Models write spaces in a target without the angle brackets that Markdown asks for, so a parser would miss those.
const IMAGE = /(?<!\\)!\[([^[\]\n]{0,300})\]\(((?:[^()\n]|\([^()\n]{0,100}\)){1,600})\)/g
const FENCE = /^[ \t>]{0,20}(`{3,}|~{3,})/
const CODE = /(`{1,3})[^`]{1,1000}\1/g

const pathOf = (target: string): string | undefined => {
  const bare = target
    .trim()
    .replace(/ +("[^"]*"|'[^']*')$/, "")
    .replace(/^<(.*)>$/, "$1")
    .replace(/^sandbox:/, "")
  if (/^file:/i.test(bare)) return Either.getOrUndefined(Either.try(() => fileURLToPath(bare)))
  if (/^([a-z][a-z\d+.-]+:|\/\/)/i.test(bare)) return undefined
  return Either.getOrElse(
    Either.try(() => decodeURI(bare)),
    () => bare,
  )
}

/** Each picture once, in order. One in code is an example, and one on the web stays a link. */
const picturesIn = (markdown: string): ReadonlyArray<Picture> => {
  if (!markdown.includes("![")) return []
  const found = new Map<string, Picture>()
  let fence: string | undefined
  for (const line of markdown.split("\n")) {
    const mark = FENCE.exec(line)?.[1]
    if (mark && (fence === undefined || mark.startsWith(fence)))
      fence = fence === undefined ? mark : undefined
    if (mark || fence !== undefined || !line.includes("![")) continue
    for (const [, caption = "", target = ""] of line.replace(CODE, "").matchAll(IMAGE)) {
      const path = pathOf(target)
      const kind = path && KINDS[extname(path).toLowerCase()]
      if (kind && !found.has(path)) found.set(path, { path, kind, caption })
      if (found.size === MAX_PICTURES) return [...found.values()]
    }
  }
  return [...found.values()]
}

/** The pictures that a message points at, and does not carry already. */
export const picturesToSend = (content: Content): ReadonlyArray<Picture> => {
  const attached = content.media?.flatMap(({ source }) => ("path" in source ? basename(source.path) : []))
  return picturesIn(markdownOf(content)).filter(({ path }) => !attached?.includes(safeName(basename(path))))
}
