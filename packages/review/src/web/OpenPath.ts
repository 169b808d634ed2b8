// Gives the page a folder's entries or a file's content, under the rules for files that leave the machine.
import { checkOutgoing, readOutgoing, surroundings } from "@c3/core/outbound/OutgoingFiles"
import { secretIn } from "@c3/core/outbound/secrets/FileFilter"
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { operation } from "@c3/core/runtime/Operation"
import { Paths } from "@c3/core/runtime/Paths"
import { namesBelow } from "@c3/util/Containment"
import { expandHome, realPath } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { isSecretFile } from "@c3/util/SecretFiles"
import { byteSize } from "@c3/util/Text"
import { Effect } from "effect"
import { basename, extname, resolve } from "node:path"
import { type Opened, OpenPath } from "../Api.ts"
import { isFolderAt, openFolder } from "../Browsing.ts"
import { isBinary, stampOf } from "../git/OnDisk.ts"
import { targetFolder } from "../Targets.ts"

const MAX_TEXT = 2 * 2 ** 20
const MAX_PICTURE = 5 * 2 ** 20
/** Not SVG, which can hold a script, and so is shown as text. */
const PICTURES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
}

const folderAt = Effect.fnUntraced(function* (
  cwd: string,
  given: string,
  allowed: string | undefined,
): Effect.fn.Return<Opened, Refusal, Paths> {
  const { path, needsTap, list } = yield* openFolder(cwd, given)
  if (needsTap && allowed !== path) return { kind: "guarded", why: needsTap, realPath: path, stamp: path }
  return { kind: "folder", ...(yield* list) }
})

const fileAt = Effect.fnUntraced(function* (
  cwd: string,
  given: string,
  allowed: string | undefined,
): Effect.fn.Return<Opened, Refusal, Paths | Secrets> {
  const file = yield* checkOutgoing(given, surroundings(yield* Paths, cwd))
  const why = file.needsTap ?? (isSecretFile(file.path) ? "its name is that of a secret file" : undefined)
  const [stamp, size] = [stampOf(file.stats), Number(file.stats.size)]
  if (why && allowed !== stamp) return { kind: "guarded", why, realPath: file.path, stamp }
  const type = PICTURES[extname(file.name).toLowerCase()]
  const unreadable = (what: string): Opened => ({
    kind: "unreadable",
    why: `${what} (${byteSize(size)}). To download it, send /file and its path in the chat.`,
  })
  if (size > (type ? MAX_PICTURE : MAX_TEXT)) return unreadable("It is too large to show")
  const bytes = Buffer.from(yield* readOutgoing(file))
  if (yield* secretIn(bytes, (yield* Secrets).rules(false)))
    return yield* refuse(`${file.name} holds one of c3's own secrets, which are never shown.`)
  if (type) return { kind: "picture", type, data: bytes.toString("base64") }
  return isBinary(bytes) ? unreadable("It is a binary file") : { kind: "text", text: bytes.toString() }
})

export const openPath = operation({
  ...OpenPath,
  run: Effect.fnUntraced(function* ({ target, path: given, stamp }: typeof OpenPath.input.Type) {
    const cwd = yield* targetFolder(target)
    const asked = resolve(cwd, expandHome(given))
    const names = namesBelow(cwd, asked) ?? namesBelow(realPath(cwd), asked)
    const opened = isFolderAt(cwd, asked)
      ? yield* folderAt(cwd, asked, stamp)
      : yield* fileAt(cwd, asked, stamp)
    return { folder: basename(cwd), path: names?.join("/") ?? asked, opened }
  }),
}).web()
