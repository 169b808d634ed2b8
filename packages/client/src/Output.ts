import { Console, type Effect } from "effect"

/** Text from a chat or an agent must not drive the terminal. */
const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "�")

export const print = (...lines: ReadonlyArray<string>): Effect.Effect<void> =>
  Console.log(printable(lines.join("\n")))

export const printJson = (value: unknown): Effect.Effect<void> => Console.log(JSON.stringify(value, null, 2))
