// Opens a path of a project, under the rules for files that leave the machine.
import { checkFolder, surroundings } from "@c3/core/outbound/OutgoingFiles"
import { Paths } from "@c3/core/runtime/Paths"
import { tryFilesAsync } from "@c3/util/Files"
import { expandHome, isDirectory } from "@c3/util/Folders"
import { Effect } from "effect"
import { opendir, stat } from "node:fs/promises"
import { join, resolve } from "node:path"
import type { FolderEntry } from "./Api.ts"

const MAX_ENTRIES = 5000

let byName: Intl.Collator | undefined

const list = async (path: string): Promise<{ entries: ReadonlyArray<FolderEntry>; isCut: boolean }> => {
  const entries: Array<FolderEntry> = []
  for await (const entry of await opendir(path, { bufferSize: 256 })) {
    if (entries.length > MAX_ENTRIES) break
    const target = entry.isSymbolicLink() ? await stat(join(path, entry.name)).catch(() => undefined) : entry
    if (entry.name !== ".git") entries.push({ name: entry.name, isFolder: target?.isDirectory() ?? false })
  }
  const { compare } = (byName ??= new Intl.Collator("en", { numeric: true }))
  const rank = ({ name, isFolder }: FolderEntry): number => (isFolder ? 0 : 2) + Number(name.startsWith("."))
  entries.sort((one, other) => rank(one) - rank(other) || compare(one.name, other.name))
  return { entries: entries.slice(0, MAX_ENTRIES), isCut: entries.length > MAX_ENTRIES }
}

export const isFolderAt = (cwd: string, given: string): boolean =>
  isDirectory(resolve(cwd, expandHome(given)))

/** `needsTap` says why an operator must agree before `list` is used. */
export const openFolder = Effect.fnUntraced(function* (cwd: string, given: string) {
  const folder = yield* checkFolder(expandHome(given), surroundings(yield* Paths, cwd))
  return { ...folder, list: tryFilesAsync(`list ${folder.path}`, () => list(folder.path)) }
})
