// What commands print.
import { Console, Effect } from "effect"
import { printable } from "./CommandCall.ts"

/** A line that is `false` or undefined is left out. */
export const print = (...lines: ReadonlyArray<string | false | undefined>): Effect.Effect<void> =>
  Console.log(printable(lines.filter((line) => typeof line === "string").join("\n")))

export const printJson = (value: unknown): Effect.Effect<void> => Console.log(JSON.stringify(value, null, 2))

/** Prints to standard error, and sets the exit code. */
export const fail = (code: number, ...lines: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.map(Console.error(lines.join("\n")), () => void (process.exitCode = code))

/** The last defence: no code should log a bot token in the first place. */
export const redact = (line: string): string => line.replace(/\d{5,}(:|%3A)[\w-]{20,}/g, "<token>")
