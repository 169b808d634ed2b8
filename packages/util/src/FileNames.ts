// Makes a name from outside safe to use for a file.
import { extname } from "node:path"

/** A name that is safe in any folder and any shell word, and keeps its extension. */
export const safeName = (name: string): string => {
  const clean = (name.split(/[\\/]/).at(-1) ?? "")
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_")
    .replace(/^[.-]+/, "")
  const extension = extname(clean).slice(0, 12)
  // File systems count bytes, and a letter can take four.
  return (
    (Array.from(clean.slice(0, clean.length - extname(clean).length))
      .slice(0, 45)
      .join("") || "file") + extension
  )
}
