// What the JSON and TOML editors share.

export const splice = (text: string, from: number, to: number, insert = ""): string =>
  text.slice(0, from) + insert + text.slice(to)

export const endOfLine = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n")

/** Explains a syntax error that a word processor or a chat app causes. `found` is the text at the error. */
export const typingMistake = (text: string, found: string): string | undefined => {
  if (text.includes("\0")) return "it is not UTF-8; save it as UTF-8"
  if (/[“”„‘’]/.test(found)) return 'it has curly quotes; use straight double quotes (")'
  return /[^\S \t\r\n]/.test(found)
    ? "it has a non-breaking or other special space; use an ordinary one"
    : undefined
}
