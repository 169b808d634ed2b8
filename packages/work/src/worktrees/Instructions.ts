// Reads the instructions in the folders above a checkout, which a host in a worktree elsewhere would not find.
import { isInside } from "@c3/util/Containment"
import { shorten } from "@c3/util/Text"
import { Effect } from "effect"
import { readFile, stat } from "node:fs/promises"
import { dirname, join } from "node:path"
import type { Worktree } from "../tasks/Worktree.ts"

const NAMES = [
  "CLAUDE.md",
  ".claude/CLAUDE.md",
  "CLAUDE.local.md",
  "AGENTS.md",
  "AGENTS.override.md",
  "GEMINI.md",
]
/** Of each file. A host may get them as an argument, whose size the system limits. */
const MAX_CHARACTERS = 16_000
const MAX_BYTES = 2 ** 20

const textOf = async (file: string): Promise<string> => {
  const stats = await stat(file)
  return stats.isFile() && stats.size <= MAX_BYTES ? (await readFile(file, "utf8")).trim() : ""
}

/** Outermost first. A folder that is above the worktree too is left to the host. */
export const instructionsAbove = ({ checkout, path }: Worktree): Effect.Effect<ReadonlyArray<string>> =>
  Effect.promise(async () => {
    const folders: Array<string> = []
    for (let at = dirname(checkout); !isInside(at, path) && at !== dirname(at); at = dirname(at))
      folders.unshift(at)
    const byText = new Map<string, string>()
    for (const file of folders.flatMap((folder) => NAMES.map((name) => join(folder, name))))
      byText.set(await textOf(file).catch(() => ""), file)
    byText.delete("")
    return [...byText].map(
      ([text, file]) =>
        `The user's instructions in ${file} apply here too:\n${shorten(text, MAX_CHARACTERS)}`,
    )
  })
