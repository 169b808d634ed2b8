// Removes what was written for another program to draw: a terminal's colour codes and a model's citation markers.

// oxlint-disable no-control-regex
const COLOUR_CODE = /\u001B(?:\[[\d;:?]{0,40}[A-Za-z]|\(B)/g
const TERMINAL_LINK = /\u001B\]8;[^\u0007\u001B\n]{0,2000}(?:\u0007|\u001B\\)/g
// oxlint-enable no-control-regex

/** A kind and its fields, between private-use characters. An answer that was cut short may end inside one. */
const MARKER = / ?\uE200(\w{1,40})\uE202([^\uE200\uE201\n]{0,2000})(?:\uE201|$)/g
/** The second field of an entity is a word of the sentence. */
const ENTITY_NAME = /^\[\s*"[^"]*",\s*"([^"]*)"/
const FILE_CITATION = / ?【F:([^†【】\n]{1,500})†L(\d+)(?:-L(\d+))?】/g
const SOURCE_CITATION = / ?【[\w:]{1,40}†[^【】\n]{0,200}】/g

export const withoutColours = (text: string): string => text.replace(COLOUR_CODE, "")

/** For a model's prose. A citation of a file stays, as its path and lines. */
export const withoutMarkers = (text: string): string =>
  withoutColours(text)
    .replace(TERMINAL_LINK, "")
    .replace(MARKER, (whole, kind: string, fields: string) => {
      const name = kind.endsWith("entity") ? ENTITY_NAME.exec(fields)?.[1] : undefined
      return name === undefined ? "" : whole.slice(0, whole.indexOf("\uE200")) + name
    })
    .replace(FILE_CITATION, (_, path, first, last) => ` (${path}:${first}${last ? `-${last}` : ""})`)
    .replace(SOURCE_CITATION, "")
