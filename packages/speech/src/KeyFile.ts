// Reads and edits files of `NAME=value` lines.

const ASSIGNMENT = /^(?:export\s+|set\s+)?([a-z_]\w*)\s*[=:](.*)$/i
const QUOTED = /^["'“”„‘’`](.*?)["'“”‘’`](?:\s*#.*|[;,])?$/

const splitLines = (text: string): ReadonlyArray<string> => text.split(/\r\n?|\n/)

/** Drops what copying from a web page adds: spaces at the ends and invisible characters. */
const tidy = (text: string): string => text.replace(/\p{Cf}/gu, "").trim()

/** A value without its quotes or trailing comment. */
export const bareValue = (typed: string): string => {
  const value = tidy(typed)
  return (QUOTED.exec(value)?.[1] ?? value.replace(/(^|\s)#.*/, "")).trim()
}

/** Node's own parser would let one bad line swallow the next. */
export const parseKeyFile = (text: string) => {
  const assignments: Array<{ readonly line: number; readonly name: string; readonly value: string }> = []
  const badLines: Array<number> = []
  splitLines(text).forEach((raw, index) => {
    const line = tidy(raw)
    const [, name, value = ""] = ASSIGNMENT.exec(line) ?? []
    if (name) assignments.push({ line: index + 1, name: name.toUpperCase(), value: bareValue(value) })
    else if (line !== "" && !line.startsWith("#")) badLines.push(index + 1)
  })
  return { assignments, badLines }
}

/** Sets the given names, or removes those with an empty value. Other lines and comments stay. */
export const editKeyFile = (text: string, values: Readonly<Record<string, string>>): string => {
  const replaced = new Set(
    parseKeyFile(text).assignments.flatMap(({ name, line }) => (Object.hasOwn(values, name) ? [line] : [])),
  )
  const kept = splitLines(text.trimEnd()).filter((_, index) => !replaced.has(index + 1))
  const added = Object.entries(values).flatMap(([name, value]) => (value ? [`${name}="${value}"`] : []))
  return `${[...kept, ...added].join("\n").trimStart()}\n`
}
