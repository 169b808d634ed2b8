/** A host's preview of a message without c3's frames. Hosts cut anywhere, so either end of one may be missing. */
export const unframed = (text: string): string =>
  text.replace(/<c3-(delivery|persona)[^<]*(<\/c3-\1>)?|<\/?c3-[^<>]*>?|^[^<>]*">/g, "").trim()
