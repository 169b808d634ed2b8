// Removes c3's frames from a host's preview of a message.

/** Hosts cut anywhere, so either end of a frame may be missing. */
export const unframed = (text: string): string =>
  text.replace(/<c3-(delivery|persona)[^<]*(<\/c3-\1>)?|<\/?c3-[^<>]*>?|^[^<>]*">/g, "").trim()
