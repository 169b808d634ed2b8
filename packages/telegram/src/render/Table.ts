// Lays out a Markdown table for a phone.
import { columnsOf } from "@c3/util/Columns"
import type { Tokens } from "marked"
import { inlineRuns } from "./Inline.ts"
import { type Run, textOf } from "./Styled.ts"

/** About what a phone shows of a code block before it wraps. */
const PHONE_COLUMNS = 36
const GAP = "  "

type Cell = ReadonlyArray<Run>
type Row = ReadonlyArray<Cell>

const widthOf = (text: string): number => {
  // Segmenting is slow, and plain or hopelessly long text does not need it.
  if (text.length > PHONE_COLUMNS * 4 || /^[ -~]*$/.test(text)) return text.length
  return columnsOf(text)
}

const aligned = (rows: ReadonlyArray<Row>, align: Tokens.Table["align"]): string | undefined => {
  // A code block would lose a link's target, show struck text as if it stood, and misplace a second line.
  if (rows.flat(2).some((run) => run.url !== undefined || run.strike || run.text === "\n")) return undefined
  const cells = rows.map((row) => row.map(textOf).map((text) => ({ text, width: widthOf(text) })))
  const widths = align.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.width ?? 0), 1),
  )
  if (widths.reduce((sum, width) => sum + GAP.length + width) > PHONE_COLUMNS) return undefined
  const lines = cells.map((row) =>
    row.map(({ text, width }, column) => {
      const spare = (widths[column] ?? width) - width
      const left = align[column] === "right" ? spare : align[column] === "center" ? Math.floor(spare / 2) : 0
      return " ".repeat(left) + text + " ".repeat(spare - left)
    }),
  )
  const rule = widths.map((width) => "-".repeat(width))
  return lines
    .toSpliced(1, 0, rule)
    .map((line) => line.join(GAP).trimEnd())
    .join("\n")
}

/** A "Heading: value" line for each cell, with the first in bold. */
const record = (header: Row, row: Row): Array<Run> =>
  row.flatMap((cell, column) => {
    const heading = header[column] ?? []
    const line = heading.length === 0 ? cell : [...heading, { text: ": " }, ...cell]
    return column === 0 ? line.map((run) => ({ ...run, bold: true })) : [{ text: "\n" }, ...line]
  })

/** An aligned code block if a phone can show it, or else a record for each row. */
export const tableRuns = (table: Tokens.Table): Array<Run> => {
  const cellsOf = (row: ReadonlyArray<Tokens.TableCell>): Row => row.map((cell) => inlineRuns(cell.tokens))
  const header = cellsOf(table.header)
  const rows = table.rows.map(cellsOf)
  const block = aligned([header, ...rows], table.align)
  if (block !== undefined) return [{ text: block, pre: "" }]
  if (rows.length === 0) return record([], header)
  return rows.flatMap((row, index) => [{ text: index === 0 ? "" : "\n\n" }, ...record(header, row)])
}
