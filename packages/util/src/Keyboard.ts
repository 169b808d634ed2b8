// Undoes what a phone's keyboard does to a command line.

export const straightQuotes = (text: string): string => text.replace(/[“”„]/g, '"').replace(/[‘’‚‛]/g, "'")

/** A dash before a word was two hyphens, and an ellipsis was three dots. */
export const plainPunctuation = (text: string): string =>
  text
    .replace(/[\u00a0\u202f]/g, " ")
    .replace(/(?<=^|\s)[–—]/g, "--")
    .replaceAll("…", "...")
