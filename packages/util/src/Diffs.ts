// Makes and measures the hunks of a unified diff.
import { structuredPatch } from "diff/lib/patch/create.js"

/** Comparing takes time in proportion to the square of this, so past it every line counts as changed. */
const MAX_CHANGED_LINES = 500
const CONTEXT_LINES = 2

const linesOf = (text: string): ReadonlyArray<string> =>
  text === "" ? [] : text.replace(/\n$/, "").split("\n")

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
  const [removed, added] = [linesOf(before), linesOf(after)]
  const header = `@@ -1,${removed.length} +1,${added.length} @@`
  return [header, ...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)].join("\n")
}

/** How many lines the hunks add and remove. */
export const countChanges = (hunks: string): { readonly added: number; readonly removed: number } => ({
  added: hunks.match(/(?:^|\n)\+/g)?.length ?? 0,
  removed: hunks.match(/(?:^|\n)-/g)?.length ?? 0,
})
