import { statSync } from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"

export const ON_WINDOWS = process.platform === "win32"

const isProgram = (path: string): boolean => {
  try {
    const stats = statSync(path)
    return stats.isFile() && (ON_WINDOWS || (stats.mode & 0o111) !== 0)
  } catch {
    return false
  }
}

/** Looks a program up on the given PATH, without running it. */
export const findProgram = (name: string, env: NodeJS.ProcessEnv): string | undefined =>
  (env.PATH ?? env.Path ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, ON_WINDOWS ? name.replace(/(\.exe)?$/i, ".exe") : name))
    .find(isProgram)

/** Quotes one word of a command line for a POSIX shell. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
