// Shortens what was typed at the desk for chat.

/** It ends between words, since half of a key would pass the filter for secrets. */
export const excerpt = (text: string, limit: number): string => {
  if (text.length <= limit) return text
  // A word that is not ASCII is no key, and some scripts have no spaces.
  let end = limit
  while (end > 0 && /[!-~\uDC00-\uDFFF]/.test(text.charAt(end))) end--
  return `${text.slice(0, end).trimEnd()}…`
}
