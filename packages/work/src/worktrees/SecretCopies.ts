// Finds a task's new files that repeat a secret file it was given, as `sed -i.bak` or `cp .env .env.example` leaves.
import { isSecretFile } from "@c3/util/SecretFiles"
import { statOf } from "@c3/util/Trees"
import { Effect } from "effect"
import { readFile, realpath } from "node:fs/promises"
import { join } from "node:path"
import { readRecord } from "./WorktreeRecord.ts"

const MAX_BYTES = 2 ** 18
const MAX_ORIGINALS = 50
const SETTING = /^[^#=\n]+=[ \t"']*[^\s"'].*/gm

/** Empty for anything but a small regular file whose size is wanted. */
const textOf = async (file: string, isWanted = (_size: number) => true): Promise<string> => {
  const stats = await statOf(file)
  return stats?.isFile() && stats.size <= MAX_BYTES && isWanted(stats.size) ? readFile(file, "latin1") : ""
}

/** A file counts if it is the same as the person's, or if it has a secret file's name and one of their settings. */
export const copiesOfSecrets = (
  path: string,
  names: ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<string>> =>
  Effect.promise(async () => {
    const { checkout = "", copies = [] } = (names.length > 0 && readRecord(path)) || {}
    const read = (name: string): Promise<string> =>
      realpath(join(checkout, name))
        .then(textOf)
        .catch(() => "")
    const texts = await Promise.all(copies.filter(isSecretFile).slice(0, MAX_ORIGINALS).map(read))
    const originals = texts.filter((text) => text.trim() !== "")
    if (originals.length === 0) return []
    const settings = new Set(originals.flatMap((text) => text.match(SETTING) ?? []))
    const found: Array<string> = []
    for (const name of names) {
      const isSecret = isSecretFile(name)
      const isWanted = (size: number): boolean => isSecret || originals.some((it) => it.length === size)
      const text = await textOf(join(path, name), isWanted).catch(() => "")
      if (originals.includes(text) || (isSecret && text.match(SETTING)?.some((it) => settings.has(it))))
        found.push(name)
    }
    return found
  })
