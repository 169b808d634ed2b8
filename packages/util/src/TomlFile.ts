import { Effect, Either, Predicate } from "effect"
import { isDeepStrictEqual } from "node:util"
import { parse, type TomlError } from "smol-toml"
import { rewriteFile } from "./Files.ts"
import { readText } from "./JsonFile.ts"
import { refuse, type Refusal } from "./Refusal.ts"
import { type Key, type Statement, statementsOf, writeKey, writeValue } from "./TomlSyntax.ts"
import { valueAt } from "./Values.ts"

export type TomlTable = Readonly<Record<string, unknown>>

export type TomlEdit =
  /** A table is merged key by key, so other keys in it stay. */
  | { readonly set: Key; readonly to: unknown }
  /** A key, or a table with all that is in it. A table that this leaves empty goes too. */
  | { readonly remove: Key }
  /** Adds to an array, unless the item is in it. Makes the array if there is none. */
  | { readonly addTo: Key; readonly item: unknown }
  /** An array that this leaves empty goes too. */
  | { readonly removeFrom: Key; readonly item: unknown }

export interface TomlFile {
  readonly path: string
  /** Empty when there is no such file. */
  readonly text: string
  readonly value: TomlTable
}

const read = (text: string): TomlTable => parse(text, { integersAsBigInt: "asNeeded" })
const isTable = (value: unknown): value is TomlTable => Predicate.isRecord(value) && !(value instanceof Date)
const startsWith = (key: Key, prefix: Key): boolean => prefix.every((part, index) => key[index] === part)
const splice = (text: string, from: number, to: number, insert = ""): string =>
  text.slice(0, from) + insert + text.slice(to)

/** An empty table means the same as none, so it is left out. */
const plain = (value: unknown): unknown => {
  if (Array.isArray(value)) return value.map(plain)
  if (!isTable(value)) return value
  const entries = Object.entries(value).map(([name, inner]) => [name, plain(inner)] as const)
  const kept = entries.filter(([, inner]) => inner !== undefined)
  return kept.length > 0 ? Object.fromEntries(kept) : undefined
}
const same = (left: unknown, right: unknown): boolean => isDeepStrictEqual(plain(left), plain(right))

const withValue = (table: unknown, [name, ...rest]: Key, value: unknown): unknown => {
  if (name === undefined) return value
  if (table !== undefined && !isTable(table)) throw new Error("not a table")
  return { ...table, [name]: withValue(valueAt(table, [name]), rest, value) }
}

const insertKey = (text: string, key: Key, value: unknown): string => {
  const eol = text.includes("\r\n") ? "\r\n" : "\n"
  const line = (name: Key): string => `${writeKey(name)} = ${writeValue(value)}${eol}`
  const endLine = (at: number): string => (at === 0 || text[at - 1] === "\n" ? "" : eol)
  const parent = key.slice(0, -1)
  const sibling = statementsOf(text).findLast(
    (it) => it.table.length <= parent.length && startsWith(it.key, parent),
  )
  if (sibling)
    return splice(
      text,
      sibling.end,
      sibling.end,
      endLine(sibling.end) + line(key.slice(sibling.table.length)),
    )
  if (parent.length === 0) return line(key) + text
  return `${text}${endLine(text.length)}${text && eol}[${writeKey(parent)}]${eol}${line(key.slice(-1))}`
}

const removeStatement = (text: string, { start, end, value }: Statement): string => {
  const before = text.slice(0, start)
  return (value ? before : before.replace(/(?<=\n)\r?\n$/, "")) + text.slice(end)
}

const removeKey = (text: string, key: Key): string => {
  const rest = statementsOf(text)
    .filter((it) => startsWith(it.key, key))
    .reduceRight(removeStatement, text)
  const emptied = statementsOf(rest).find(
    (it) => !it.value && startsWith(key, it.key) && /^\s*(\[|$)/.test(rest.slice(it.end)),
  )
  return emptied ? removeStatement(rest, emptied) : rest
}

/** Gives a key this value, or none, by rewriting as little as the file's layout allows. */
const rewrite = (text: string, key: Key, value: unknown): string => {
  const holder = statementsOf(text).find((it) => it.value && startsWith(key, it.key))
  if (!holder?.value) return value === undefined ? removeKey(text, key) : insertKey(text, key, value)
  const whole = valueAt(withValue(read(text), key, value), holder.key)
  if (plain(whole) === undefined) return removeKey(text, holder.key)
  if (holder.value.hasComment) throw new Error("a comment would be lost")
  return splice(text, holder.value.start, holder.value.end, writeValue(plain(whole)))
}

const editArray = (text: string, key: Key, item: unknown, wanted: boolean): string => {
  const items = valueAt(read(text), key) ?? []
  if (!Array.isArray(items)) throw new Error("not an array")
  const index = items.findIndex((other) => same(other, item))
  if (wanted === index >= 0) return text
  const next = wanted ? [...items, item] : items.toSpliced(index, 1)
  const array = statementsOf(text).find((it) => isDeepStrictEqual(it.key, key))?.value
  if (!array || (next.length === 0 && !array.hasComment))
    return checked(text, rewrite(text, key, next.length > 0 ? next : undefined), key, next)
  const span = array.items.at(index)
  if (wanted) {
    const at = span?.end ?? array.start + 1
    return checked(text, splice(text, at, at, (span ? ", " : "") + writeValue(item)), key, next)
  }
  const { start = 0, end = 0, comma } = span ?? {}
  const before = /,[ \t]*$/.exec(text.slice(0, start))?.index
  const withoutComma = before === undefined && comma !== undefined ? splice(text, comma, comma + 1) : text
  return editArray(checked(text, splice(withoutComma, before ?? start, end), key, next), key, item, false)
}

/** The edit stands only if the file now parses to what it did before, apart from this one value. */
const checked = (before: string, after: string, key: Key, value: unknown): string => {
  const result = read(after)
  const dropped = Array.isArray(value) && value.length === 0 && valueAt(result, key) === undefined
  if (same(result, withValue(read(before), key, dropped ? undefined : value))) return after
  throw new Error("the edit would change something else")
}

const assign = (text: string, key: Key, value: unknown): string => {
  if (isTable(value))
    return Object.entries(value).reduce((now, [name, inner]) => assign(now, [...key, name], inner), text)
  const current = valueAt(read(text), key)
  if (value === undefined ? current === undefined : same(current, value)) return text
  return checked(text, rewrite(text, key, value), key, value)
}

const apply = (text: string, edit: TomlEdit): string => {
  if ("set" in edit) return assign(text, edit.set, edit.to)
  if ("remove" in edit) return assign(text, edit.remove, undefined)
  return "addTo" in edit
    ? editArray(text, edit.addTo, edit.item, true)
    : editArray(text, edit.removeFrom, edit.item, false)
}

const keyOf = (edit: TomlEdit): Key =>
  "set" in edit ? edit.set : "remove" in edit ? edit.remove : "addTo" in edit ? edit.addTo : edit.removeFrom

const explain = (text: string, { line, column, message }: TomlError): string => {
  const found = text.split("\n")[line - 1] ?? ""
  const cause = text.includes("\0")
    ? "it is not UTF-8; save it as UTF-8"
    : /[“”„‘’]/.test(found)
      ? 'it has curly quotes; use straight ones (")'
      : /[^\S \t\r]/.test(found)
        ? "it has a non-breaking or other special space; use an ordinary one"
        : message.replace(/^Invalid TOML document: |\n.*/gs, "")
  return `line ${line}, column ${column}: ${cause}`
}

/** An error gives the position and never quotes the file, which may hold keys. */
export const parseToml = (path: string, text: string): Either.Either<TomlFile, Refusal> =>
  Either.try({
    try: () => ({ path, text, value: read(text) }),
    catch: (error) =>
      refuse(`${path} is not valid TOML at ${explain(text, error as TomlError)}. It was left as it is.`),
  })

export const readToml = (path: string): Effect.Effect<TomlFile, Refusal> =>
  Effect.flatMap(readText(path), (text) => parseToml(path, text ?? ""))

/** The file's text after the edits. Other keys, comments and layout stay. */
export const editToml = (
  { path, text }: TomlFile,
  edits: ReadonlyArray<TomlEdit>,
): Either.Either<string, Refusal> =>
  edits.reduce<Either.Either<string, Refusal>>(
    (result, edit) =>
      Either.flatMap(result, (current) =>
        Either.try({
          try: () => apply(current, edit),
          catch: () =>
            refuse(
              `Cannot change ${writeKey(keyOf(edit))} in ${path} without harming what is there, so the file ` +
                "was left as it is. Check that value's type and write its table under a [header] of its own.",
            ),
        }),
      ),
    Either.right(text),
  )

/** Applies the edits, keeping the file's mode, and gives whether they change anything. */
export const updateToml = Effect.fnUntraced(function* (
  file: TomlFile,
  edits: ReadonlyArray<TomlEdit>,
  { dryRun }: { readonly dryRun: boolean },
): Effect.fn.Return<boolean, Refusal> {
  const text = yield* editToml(file, edits)
  if (text === file.text) return false
  if (!dryRun) yield* rewriteFile(file.path, text)
  return true
})
