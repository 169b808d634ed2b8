// Finds programs on PATH, and quotes their arguments.
import { delimiter, isAbsolute, join } from "node:path"
import which from "which"

export const ON_WINDOWS = process.platform === "win32"

/**
 * Looks a program up on the given PATH. `which` is asked about one folder at a time, because by itself it also
 * searches relative folders and, on Windows, the current one. A `.cmd` file cannot be started without a shell.
 */
export const findProgram = (name: string, env: NodeJS.ProcessEnv): string | undefined => {
  for (const folder of (env.PATH ?? env.Path ?? "").split(delimiter)) {
    const path = isAbsolute(folder) && which.sync(join(folder, name), { nothrow: true, pathExt: ".exe" })
    if (path) return path
  }
  return undefined
}

/** Quotes one word of a command line for a POSIX shell. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
