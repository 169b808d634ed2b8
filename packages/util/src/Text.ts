// Formats counts, ages, sizes and excerpts for people.

/** "1 message", "2 messages". */
export const count = (amount: number, noun: string, plural = `${noun}s`): string =>
  `${amount.toLocaleString("en-US")} ${amount === 1 ? noun : plural}`

/** A span of time in its largest unit: "40s", "3m", "5h", "12d". */
export const age = (milliseconds: number): string => {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000))
  if (seconds < 60) return `${seconds}s`
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`
}

/** "12 bytes", "40 kB", "1.5 MB", "2.0 GB". */
export const byteSize = (bytes: number): string => {
  if (bytes < 2 ** 10) return count(bytes, "byte")
  if (bytes < 2 ** 20) return `${Math.round(bytes / 2 ** 10)} kB`
  return bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MB` : `${(bytes / 2 ** 30).toFixed(1)} GB`
}

/** At most `limit` characters, with an ellipsis if it was cut. */
export const shorten = (text: string, limit: number): string =>
  text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\uD800-\uDBFF]$/, "")}…`

/** The start of a text on one line, with nothing in it that could drive a terminal. */
export const preview = (text: string, limit = 60): string =>
  shorten(
    text
      .slice(0, limit * 8)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
    limit,
  )

const INVISIBLE = /(?![ -~\n])[\p{C}\p{Default_Ignorable_Code_Point}\p{Z}\u2800]/gu

/** Writes every character that a reader could not see as ⟨U+XXXX⟩, apart from spaces and line feeds. */
export const spellOutInvisible = (text: string): string =>
  text.replace(
    INVISIBLE,
    (character) => `⟨U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}⟩`,
  )

/** Escapes text for an XML element or attribute. */
export const xmlText = (text: string): string =>
  text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)

/** An agent's or a machine's name as c3 stores it, however a phone's keyboard wrote it. */
export const foldName = (name: string): string =>
  name
    .normalize("NFKC")
    .trim()
    .replace(/^@/, "")
    .replace(/[‐‑–—]/g, "-")
    .toLowerCase()
