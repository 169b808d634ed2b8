// Names the file that an edit really changes, so that a link cannot pass for a harmless file on a card.
import type { FileChange } from "@c3/core/ports/Prompt"
import { namesBelow } from "@c3/util/Containment"
import { realPath } from "@c3/util/Folders"
import { isSecretFile } from "@c3/util/SecretFiles"
import { isAbsolute } from "node:path"

const below = (folder: string, path: string): string | undefined =>
  (isAbsolute(folder) && namesBelow(folder, path)?.join("/")) || undefined

/** Where a write to this path lands, relative to the folder if it is in there. */
const landingOf = (folder: string, path: string): string =>
  below(folder && realPath(folder), realPath(path)) ?? realPath(path)

/** A link with a secret file's name keeps it, since that name is what hides its lines. */
export const changeAt = (folder: string, given: string, diff: string, remark?: string): FileChange => {
  const landing = landingOf(folder, given)
  const keepsName = isSecretFile(given) && !isSecretFile(landing)
  const note = [keepsName && `a link to ${landing}`, remark].filter(Boolean).join(", ")
  return { path: keepsName ? (below(folder, given) ?? given) : landing, diff, ...(note && { note }) }
}

/** Says what a patch does to a file besides changing its lines. */
export const remarkOn = (
  folder: string,
  type: string,
  movedTo: string | null | undefined,
): string | undefined =>
  movedTo ? `moved to ${landingOf(folder, movedTo)}` : { add: "new file", delete: "deleted" }[type]
