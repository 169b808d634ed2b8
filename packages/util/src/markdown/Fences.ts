// Corrects the fences of a text before it is parsed: nested ones, and the missing ones around a formula.

const FENCE = /^([ \t]*)(`{3,})([^`]*)$/
const FORMULA_ENDS = new Map([
  ["$$", "$$"],
  ["\\[", "\\]"],
])
const MAX_FORMULA_LINES = 60

interface Fence {
  readonly indent: string
  readonly length: number
  readonly info: string
}

const fenceOf = (line: string): Fence | undefined => {
  const [, indent = "", marks, info = ""] = FENCE.exec(line) ?? []
  return marks === undefined ? undefined : { indent, length: marks.length, info: info.trim() }
}

/**
 * The line that closes the block at `start`, or -1. With `nests`, a fence that names a language opens an inner
 * block, as when a model shows a README without making the outer fence longer.
 */
const closerOf = (fences: ReadonlyArray<Fence | undefined>, start: number, nests: boolean): number => {
  const { indent, length } = fences[start] as Fence
  for (let line = start + 1, depth = 1; line < fences.length; line++) {
    const fence = fences[line]
    if (!fence || fence.length < length || fence.indent.length > indent.length + 3) continue
    depth += fence.info === "" ? -1 : Number(nests)
    if (depth === 0) return line
  }
  return -1
}

/** Markdown would read a formula's lines as lists and headings. */
const formulaEnd = (lines: ReadonlyArray<string>, start: number): number => {
  const end = FORMULA_ENDS.get(lines[start]?.trim() ?? "")
  if (end === undefined) return -1
  const following = lines.slice(start + 1, start + MAX_FORMULA_LINES).map((line) => line.trim())
  const last = following.findIndex((line) => line === end || line === "" || line.startsWith("```"))
  return following[last] === end ? start + 1 + last : -1
}

export const withCorrectFences = (source: string): string => {
  const lines = source.split("\n")
  const fences = lines.map(fenceOf)
  // Once the fences fail to balance, one was left open, and counting them says nothing more.
  let nests = true
  let inTildes = false
  for (let start = 0; start < lines.length; start++) {
    const [line = "", fence] = [lines[start], fences[start]]
    if (line.trimStart().startsWith("~~~")) inTildes = !inTildes
    if (inTildes) continue
    if (!fence) {
      const end = formulaEnd(lines, start)
      if (end < 0) continue
      const marks = `${line.slice(0, line.length - line.trimStart().length)}\`\`\``
      lines[start] = `${marks}latex\n${line}`
      lines[(start = end)] += `\n${marks}`
      continue
    }
    const first = closerOf(fences, start, false)
    if (first < 0) break
    const balanced: number = nests ? closerOf(fences, start, true) : -1
    nests = balanced >= 0
    if (balanced > first) {
      const longest = Math.max(...fences.slice(start, balanced).map((it) => it?.length ?? 0))
      const marks = fence.indent + "`".repeat(longest + 1)
      lines[start] = marks + fence.info
      lines[balanced] = marks
    }
    start = Math.max(first, balanced)
  }
  return lines.join("\n")
}
