// Turns hunks, or a whole file, into numbered rows in blocks that are drawn one at a time.

export interface Row {
  /** A `gap` stands for the lines between two hunks, and a `note` is no line of the file. */
  readonly kind: "same" | "added" | "removed" | "gap" | "note"
  readonly text: string
  /** A removed line has its old number, and the others their new one. */
  readonly line: number
  /** What a changed line was, or became. */
  readonly other?: string
}

export interface Block {
  readonly rows: ReadonlyArray<Row>
  readonly first: number
}

const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)/
const KINDS: Record<string, Row["kind"]> = { " ": "same", "": "same", "+": "added", "-": "removed" }
/** A block ends at the first good place after the smaller size. */
const BLOCK_ROWS = { least: 40, most: 90 }
const BLOCK_CHARACTERS = 12_000
/** How far ahead a removed line looks for the line that it became. */
const PAIR_REACH = 6
const MIN_LIKENESS = 0.4

/** Joiners stay, as emoji and several scripts need them. */
const UNSEEN = /(?![\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu

/** Spells out what could hide code or reorder it. */
export const visible = (text: string): string =>
  text.replace(UNSEEN, (it) =>
    it === "\r" ? "␍" : `⟨U+${(it.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}⟩`,
  )

/** A carriage return is shown only where some lines lack it. */
const linesOf = (text: string, isOwn: (line: string) => boolean): ReadonlyArray<string> => {
  const lines = text.replace(/\n$/, "").split("\n")
  const isWindows = lines.slice(0, -1).every((line) => !isOwn(line) || line.endsWith("\r"))
  return lines.map((line) => visible(isWindows ? line.replace(/\r$/, "") : line))
}

const wordsOf = (text: string): ReadonlyArray<string> => text.slice(0, 500).match(/[\p{L}\p{N}_]+|\S/gu) ?? []

const likeness = (one: string, other: string): number => {
  const [words, others] = [wordsOf(one), new Set(wordsOf(other))]
  return words.filter((it) => others.has(it)).length / Math.max(words.length, others.size, 1)
}

/** Pairs each removed line with the most alike of the next few added ones, in order. */
const pair = (rows: Array<Row>, removedFrom: number, addedFrom: number, end: number): void => {
  let next = addedFrom
  for (let at = removedFrom; at < addedFrom && next < end; at++) {
    const removed = rows[at] as Row
    const scores = rows
      .slice(next, Math.min(end, next + PAIR_REACH))
      .map(({ text }) => likeness(removed.text, text))
    const best = Math.max(...scores)
    if (best < MIN_LIKENESS) continue
    next += scores.indexOf(best)
    const added = rows[next] as Row
    rows[at] = { ...removed, other: added.text }
    rows[next++] = { ...added, other: removed.text }
  }
}

const withPairs = (rows: Array<Row>): ReadonlyArray<Row> => {
  const endOfRun = (from: number, kind: Row["kind"]): number => {
    let at = from
    while (rows[at]?.kind === kind) at++
    return at
  }
  for (let at = 0; at < rows.length;) {
    const addedFrom = endOfRun(at, "removed")
    const end = endOfRun(addedFrom, "added")
    pair(rows, at, addedFrom, end)
    at = Math.max(end, at + 1)
  }
  return rows
}

export const rowsOfHunks = (hunks: string): ReadonlyArray<Row> => {
  let [oldLine, newLine] = [1, 1]
  const rows = linesOf(hunks, (line) => /^[-+ ]/.test(line)).flatMap((text): Row | [] => {
    const kind = KINDS[text.charAt(0)]
    if (kind) {
      const line = kind === "removed" ? oldLine : newLine
      if (kind !== "added") oldLine++
      if (kind !== "removed") newLine++
      return { kind, text: text.slice(1), line }
    }
    const [, from, to, heading = ""] = HUNK_HEADER.exec(text) ?? []
    if (from === undefined)
      return { kind: text.startsWith("@@") ? "gap" : "note", text: text.replace(/^(\\|@@) ?/, ""), line: 0 }
    ;[oldLine, newLine] = [Number(from), Number(to)]
    return oldLine <= 1 && newLine <= 1 ? [] : { kind: "gap", text: heading, line: 0 }
  })
  return withPairs(rows)
}

export const rowsOfFile = (text: string): ReadonlyArray<Row> =>
  linesOf(text, () => true).map((line, at) => ({ kind: "same", text: line, line: at + 1 }))

/** Each block is highlighted alone, so it ends at a gap or before an unindented paragraph where it can. */
export const blocksOf = (rows: ReadonlyArray<Row>): ReadonlyArray<Block> => {
  const blocks: Array<Block> = []
  let [first, characters] = [0, 0]
  for (const [at, { kind, text }] of rows.entries()) {
    const isGoodPlace = at - first >= BLOCK_ROWS.least && rows[at - 1]?.text === "" && /^\S/.test(text)
    const isFull = at - first >= BLOCK_ROWS.most || characters + text.length > BLOCK_CHARACTERS
    if (at > first && (kind === "gap" || isGoodPlace || isFull)) {
      blocks.push({ first, rows: rows.slice(first, at) })
      ;[first, characters] = [at, 0]
    }
    characters += text.length
  }
  return rows.length > 0 ? [...blocks, { first, rows: rows.slice(first) }] : []
}
