// Lays out text in columns.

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
