// Highlights code, loading the highlighter on first use.
import type { Lines } from "./Tokens.ts"

/** Some grammars take time with the square of the length, so longer code must come in pieces. */
export const MAX_HIGHLIGHT_LENGTH = 20_000
const MAX_LINE_LENGTH = 1000

/**
 * The tokens of each line, for a fence's label or a file's path. Undefined means that the code stays plain: it is
 * too long, its language is unknown, or the highlighter could not be loaded.
 */
export const highlight = async (code: string, hint: string): Promise<Lines | undefined> => {
  if (hint === "" || code.length > MAX_HIGHLIGHT_LENGTH) return undefined
  if (code.split("\n").some(({ length }) => length > MAX_LINE_LENGTH)) return undefined
  return import("./Tokens.ts").then(({ tokenLines }) => tokenLines(code, hint)).catch(() => undefined)
}
