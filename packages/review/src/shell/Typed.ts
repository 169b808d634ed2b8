// Reads a shell command that was typed on a phone.
import { plainPunctuation } from "@c3/util/Keyboard"

const WRAPPED = /^```(?:\w*\n)?([^]*?)\n?```$|^`([^`]+)`$/
/** Quoted text, an escaped character, or a run of anything else. */
const PARTS = /'[^']*'|"(?:\\[^]|[^"\\])*"|[“”„][^“”"]*[“”"]|[‘’‚][^‘’']*[‘’']|\\[^]|[^'"“”„‘’‚\\]+|[^]/g

const straighten = (part: string): string => {
  if (/^[“”„]/.test(part)) return part.replace(/^.|[“”]$/g, '"').replace(/[‘’]/g, "'")
  if (/^[‘’‚]/.test(part)) return part.replace(/^.|[‘’]$/g, "'").replace(/[“”]/g, '"')
  // Whoever can type a straight quote meant what stands between two of them.
  if (/^['"\\]/.test(part)) return part
  return plainPunctuation(part)
}

/** Makes curly quotes straight and a dash two hyphens, and takes the command out of a code block. */
export const asTyped = (text: string): string =>
  text.replace(WRAPPED, "$1$2").trim().replace(PARTS, straighten)
