// Makes, measures and reverses the hunks of a unified diff.
import { applyPatch } from "diff/lib/patch/apply.js"
import { structuredPatch } from "diff/lib/patch/create.js"
import { parsePatch } from "diff/lib/patch/parse.js"
import { reversePatch } from "diff/lib/patch/reverse.js"

/** Comparing takes time in proportion to the square of this, so past it every line counts as changed. */
const MAX_CHANGED_LINES = 500
const CONTEXT_LINES = 2

const linesOf = (text: string): ReadonlyArray<string> =>
  text === "" ? [] : text.replace(/\n$/, "").split("\n")

const marked = (mark: string, text: string): ReadonlyArray<string> => [
  ...linesOf(text).map((line) => mark + line),
  ...(text === "" || text.endsWith("\n") ? [] : ["\\ No newline at end of file"]),
]

/** The fewest hunks that turn one text into the other, with no file header. */
export const hunksBetween = (before: string, after: string): string => {
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES }
  const patch = structuredPatch("", "", before, after, undefined, undefined, options)
  if (patch)
    return patch.hunks
      .flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
        `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
        ...lines,
      ])
      .join("\n")
  const header = `@@ -1,${linesOf(before).length} +1,${linesOf(after).length} @@`
  return [header, ...marked("-", before), ...marked("+", after)].join("\n")
}

/** How many lines the hunks add and remove. */
export const countChanges = (hunks: string): { readonly added: number; readonly removed: number } => ({
  added: hunks.match(/(?:^|\n)\+/g)?.length ?? 0,
  removed: hunks.match(/(?:^|\n)-/g)?.length ?? 0,
})

/** The text that the hunks were applied to. Undefined if they are malformed, or `after` does not have their changes. */
export const textBefore = (after: string, hunks: string): string | undefined => {
  try {
    const [patch] = parsePatch(hunks)
    if (!patch?.hunks.length) return undefined
    const reversed = reversePatch(patch)
    const lines = after.split("\n")
    // The library would search the whole text for a hunk that is not where its header says.
    const isInPlace = patch.hunks.every(({ newStart, lines: own }) =>
      own
        .filter((line) => /^[ +]/.test(line))
        .every((line, index) => lines[newStart - 1 + index] === line.slice(1)),
    )
    const before = isInPlace && applyPatch(after, reversed, { autoConvertLineEndings: false })
    return before === false ? undefined : before
  } catch {
    return undefined
  }
}
