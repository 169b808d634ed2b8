// Finds programs on PATH, and quotes their arguments.
import { delimiter, isAbsolute, join } from "node:path"
import which from "which"
import { ON_WINDOWS } from "./system/Platform.ts"

const EXTENSIONS = [".exe", ".cmd", ".bat"].join(delimiter)

/**
 * Looks a program up on the given PATH. `which` is asked about one folder at a time, because by itself it also
 * searches relative folders and, on Windows, the current one. Start what it finds with `startProcess`.
 */
export const findProgram = (name: string, env: NodeJS.ProcessEnv): string | undefined => {
  for (const folder of (env.PATH ?? env.Path ?? "").split(delimiter)) {
    const path = isAbsolute(folder) && which.sync(join(folder, name), { nothrow: true, pathExt: EXTENSIONS })
    if (path) return path
  }
  return undefined
}

/** Quotes one word of a command line for a POSIX shell. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`

/**
 * A command line for a host's settings. On Windows a host may hand it to cmd.exe, PowerShell or bash. All three take
 * forward slashes and double quotes, but PowerShell runs nothing that starts with a quote, so
 * the program's path is quoted one folder at a time.
 */
export const commandForHost = (words: ReadonlyArray<string>): string => {
  if (!ON_WINDOWS) return words.map(shellWord).join(" ")
  const quote = (text: string): string => (/^[\w.:/-]*$/.test(text) ? text : `"${text}"`)
  const [program = "", ...args] = words.map((word) => word.replaceAll("\\", "/"))
  return [program.split("/").map(quote).join("/"), ...args.map(quote)].join(" ")
}

/** The words that `commandForHost` was given. */
export const wordsOfCommand = (command: string): ReadonlyArray<string> =>
  ON_WINDOWS
    ? Array.from(command.matchAll(/(?:"[^"]*"|[^\s"])+/g), ([word]) =>
        word.replaceAll('"', "").replaceAll("/", "\\"),
      )
    : Array.from(command.matchAll(/(?:'[^']*'|\\.|[^\s'\\])+/g), ([word]) =>
        word.replace(/'([^']*)'|\\(.)/g, "$1$2"),
      )
