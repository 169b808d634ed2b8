import { Console, type Effect } from "effect"

/** Text from a chat or an agent must not drive the terminal. */
const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "�")

export const print = (...lines: ReadonlyArray<string>): Effect.Effect<void> =>
  Console.log(printable(lines.join("\n")))

export const printJson = (value: unknown): Effect.Effect<void> => Console.log(JSON.stringify(value, null, 2))

/** Rows as aligned columns. */
export const table = (
  rows: ReadonlyArray<ReadonlyArray<string | number>>,
  indent = "",
): ReadonlyArray<string> => {
  const cells = rows.map((row) => row.map(String))
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
  )
  return cells.map((row) =>
    (indent + row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")).trimEnd(),
  )
}
