// Undoes what a phone's keyboard does to a command line.

export const straightQuotes = (text: string): string => text.replace(/[“”„]/g, '"').replace(/[‘’‚‛]/g, "'")

/** A dash before a word was two hyphens. */
export const plainDashes = (text: string): string => text.replace(/(?<=^|\s)[–—]/g, "--")

/** Also restores ordinary spaces, and the three dots of an ellipsis. */
export const plainPunctuation = (text: string): string =>
  plainDashes(text.replace(/[\u00a0\u202f]/g, " ")).replaceAll("…", "...")
