// Colours a block's rows, and marks the words that changed in each.
import { diffArrays } from "diff/lib/diff/array.js"
import { highlight } from "../highlight/Highlight.ts"
import type { Token } from "../highlight/Tokens.ts"
import type { Row } from "./Rows.ts"

export interface Piece extends Token {
  readonly isChanged: boolean
}
type Range = readonly [from: number, to: number]

const MAX_EDITS = 60
const MAX_COMPARED = 2000

const wordsOf = (text: string): Array<string> => text.match(/[\p{L}\p{N}_]+|\s+|[^]/gu) ?? []

/** Changes that only a space or a sign parts are one range, which reads better. */
const changedRanges = ({ kind, text, other }: Row): ReadonlyArray<Range> => {
  if (other === undefined || text.length + other.length > MAX_COMPARED) return []
  const [before, after] = kind === "added" ? [other, text] : [text, other]
  const parts = diffArrays(wordsOf(before), wordsOf(after), { maxEditLength: MAX_EDITS }) ?? []
  const ranges: Array<Range> = []
  let at = 0
  for (const { value, added, removed } of parts) {
    if (kind === "added" ? removed : added) continue
    const end = at + value.join("").length
    const last = ranges.at(-1)
    if (added || removed) ranges.push([last && at - last[1] <= 1 ? (ranges.pop() as Range)[0] : at, end])
    at = end
  }
  // The spaces around changed words are marked only where nothing else has changed.
  return ranges.map(([from, to]) => {
    const part = text.slice(from, to)
    return part.trim() === "" ? [from, to] : [to - part.trimStart().length, from + part.trimEnd().length]
  })
}

export const piecesOf = (row: Row, tokens: ReadonlyArray<Token> | undefined): ReadonlyArray<Piece> => {
  const ranges = changedRanges(row)
  let start = 0
  return (tokens ?? [{ text: row.text, look: "" }]).flatMap(({ text, look }) => {
    const [from, to] = [start, (start += text.length)]
    const cuts = [from, ...ranges.flat().filter((it) => it > from && it < to), to]
    return cuts.slice(1).map((end, index) => {
      const at = cuts[index] as number
      const isChanged = ranges.some(([first, last]) => at >= first && at < last)
      return { text: text.slice(at - from, end - from), look, isChanged }
    })
  })
}

/** The old side and the new are each read as code of their own. */
export const tokensOf = async (
  rows: ReadonlyArray<Row>,
  path: string,
): Promise<ReadonlyMap<Row, ReadonlyArray<Token> | undefined>> => {
  const tokens = new Map<Row, ReadonlyArray<Token> | undefined>()
  const hasRemoved = rows.some(({ kind }) => kind === "removed")
  for (const changed of hasRemoved ? ["removed", "added"] : ["added"]) {
    const side = rows.filter(({ kind }) => kind === "same" || kind === changed)
    const lines = await highlight(side.map(({ text }) => text).join("\n"), path)
    for (const [at, row] of side.entries()) tokens.set(row, lines?.[at])
  }
  return tokens
}
