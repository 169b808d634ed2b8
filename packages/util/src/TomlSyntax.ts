// Locates the statements of a TOML text, and writes keys and values.
import { Predicate } from "effect"
import { parse } from "smol-toml"

export type Key = ReadonlyArray<string>

interface Span {
  readonly start: number
  readonly end: number
}

interface Item extends Span {
  /** Where the comma after it is. */
  readonly comma?: number
}

/** A header or an assignment. Its span is whole lines. */
export interface Statement extends Span {
  /** The table that it opens or belongs to. */
  readonly table: Key
  /** The full key, from the root. */
  readonly key: Key
  /** Absent for a header. */
  readonly value?: Span & { readonly hasComment: boolean; readonly items: ReadonlyArray<Item> }
}

interface Token extends Span {
  readonly text: string
  /** How many brackets are around it. */
  readonly depth: number
}

const TOKEN =
  /"""(?:\\[^]|[^\\])*?"{3,5}|'''[^]*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\r\n]*|[\n[\]{},=]|[^\s"'#[\]{},=]+/g

const readKey = (written: string): Key => {
  const key: Array<string> = []
  let entry = Object.entries(parse(`${written} = 0`))[0]
  for (; entry; entry = Object.entries(entry[1])[0]) key.push(entry[0])
  return key
}

const itemsOf = (tokens: ReadonlyArray<Token>): ReadonlyArray<Item> => {
  const items: Array<{ start: number; end: number; comma?: number }> = []
  for (const { text, start, end, depth } of tokens.slice(1, -1)) {
    const last = items.at(-1)
    if (!last || last.comma !== undefined) items.push({ start, end })
    else if (text === "," && depth === 1) last.comma = start
    else last.end = end
  }
  return items
}

/** Where each statement of a valid TOML text is. The parser returns values, but no positions. */
export const statementsOf = (text: string): ReadonlyArray<Statement> => {
  const statements: Array<Statement> = []
  let [tokens, table, depth, start, hasComment] = [[] as Array<Token>, [] as Key, 0, 0, false]
  const finish = (end: number): void => {
    const [first, last] = [tokens[0], tokens.at(-1)]
    const equals = tokens.findIndex((token) => token.text === "=")
    const [sign, opening] = [tokens[equals], tokens[equals + 1]]
    if (first && last && sign && opening) {
      const key = [...table, ...readKey(text.slice(first.start, sign.start))]
      const items = itemsOf(tokens.slice(equals + 1))
      statements.push({ start, end, table, key, value: { ...opening, end: last.end, hasComment, items } })
    } else if (first && last) {
      table = readKey(text.slice(first.start, last.end).replace(/^\[+|\]+$/g, ""))
      statements.push({ start, end, table, key: table })
    }
    ;[tokens, start, hasComment] = [[], end, false]
  }
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "]" || token === "}") depth--
    if (token.startsWith("#")) hasComment ||= depth > 0
    else if (token !== "\n") tokens.push({ text: token, start: index, end: index + token.length, depth })
    else if (depth === 0) finish(index + 1)
    if (token === "[" || token === "{") depth++
  }
  finish(text.length)
  return statements
}

export const writeKey = (key: Key): string =>
  key.map((part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part))).join(".")

/** Writes any value on one line. */
export const writeValue = (value: unknown): string => {
  if (Array.isArray(value)) return `[${value.map(writeValue).join(", ")}]`
  if (value instanceof Date) return value.toISOString()
  if (!Predicate.isRecord(value)) return typeof value === "string" ? JSON.stringify(value) : String(value)
  const pairs = Object.entries(value).map(([name, inner]) => `${writeKey([name])} = ${writeValue(inner)}`)
  return `{ ${pairs.join(", ")} }`
}
