// Removes c3's frames from a host's preview of a message.

/** Hosts cut anywhere, so either end of a frame may be missing. */
export const unframed = (text: string): string =>
  text.replace(/<c3-(delivery|persona)[^<]*(<\/c3-\1>)?|<\/?c3-[^<>]*>?|^[^<>]*">/g, "").trim()

/** The words of the chat messages that c3 framed. Their own text cannot hold a tag of c3's. */
export const chatWordsIn = (text: string): string =>
  text
    .split("<c3-message")
    .slice(1)
    .map((frame) =>
      frame
        .slice(frame.indexOf(">\n") + 2, Math.max(frame.indexOf("</c3-message>"), 0))
        .replace(/^<c3-quote[^]*?<\/c3-quote>/, "")
        .replace(/<c3-attachment[^<>]*>/g, "[file]")
        .replace(/&lt;(?=\s?\/?c3-)/gi, "<")
        .trim(),
    )
    .join("\n\n")

/** The tokens of the batches that c3 framed in this text. */
export const tokensIn = (text: string): ReadonlyArray<string> =>
  Array.from(text.matchAll(/<c3-delivery id="(\w+)">/g), ([, token]) => token as string)
