// Edits a person's TOML file in place. @decimalturn/toml-patch is not used, because it removes a key together with
// the comment above it: adding a key after the person's comment and removing it again would delete that comment.
import { Effect, Either, Predicate } from "effect"
import { isDeepStrictEqual } from "node:util"
import { parse, type TomlError } from "smol-toml"
import { rewriteFile } from "./Files.ts"
import { readText } from "./JsonFile.ts"
import { refuse, type Refusal } from "./Refusal.ts"
import { endOfLine, splice, typingMistake } from "./SourceText.ts"
import { type Key, type Statement, statementsOf, writeKey, writeValue } from "./TomlSyntax.ts"
import { valueAt } from "./Values.ts"

type TomlTable = Readonly<Record<string, unknown>>

export type TomlEdit =
  /** A table is merged key by key, so other keys in it stay. */
  | { readonly set: Key; readonly to: unknown }
  /** A key, or a table with all that is in it. A table that this leaves empty goes too. */
  | { readonly remove: Key }
  /** Adds to an array, unless the item is in it. Makes the array if there is none. */
  | { readonly addTo: Key; readonly item: unknown }
  /** An array that this leaves empty goes too. */
  | { readonly removeFrom: Key; readonly item: unknown }

interface TomlFile {
  readonly path: string
  /** Empty when there is no such file. */
  readonly text: string
  readonly value: TomlTable
}

const read = (text: string): TomlTable => parse(text, { integersAsBigInt: "asNeeded" })
const isTable = (value: unknown): value is TomlTable => Predicate.isRecord(value) && !(value instanceof Date)
const startsWith = (key: Key, prefix: Key): boolean => prefix.every((part, index) => key[index] === part)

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
  const eol = endOfLine(text)
  const line = (name: Key): string => `${writeKey(name)} = ${writeValue(value)}${eol}`
  const parent = key.slice(0, -1)
  const sibling = statementsOf(text).findLast(
    (it) => it.table.length <= parent.length && startsWith(it.key, parent),
  )
  if (sibling) return splice(text, sibling.end, sibling.end, line(key.slice(sibling.table.length)))
  if (parent.length === 0) return line(key) + text
  return `${text}${text && eol}[${writeKey(parent)}]${eol}${line(key.slice(-1))}`
}

const removeStatement = (text: string, { start, end, value }: Statement): string => {
  const before = text.slice(0, start)
  return (value ? before : before.replace(/(?<=\n)\r?\n$/, "")) + text.slice(end)
}

const removeKey = (text: string, key: Key): string => {
  const removed = statementsOf(text).filter((it) => startsWith(it.key, key))
  const rest = removed.reduceRight(removeStatement, text)
  const emptied = statementsOf(rest).find(
    (it) =>
      !it.value && isDeepStrictEqual(it.key, removed[0]?.table) && /^\s*(\[|$)/.test(rest.slice(it.end)),
  )
  return emptied ? removeStatement(rest, emptied) : rest
}

/** Sets or removes a key by rewriting as little as the file's layout allows. */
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

/** An edit is accepted only if the file now parses to what it did before, apart from this one value. */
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
  // Every edit works on whole lines, so a missing final newline is added for the edit and then taken off.
  if (text !== "" && !text.endsWith("\n")) return apply(text + endOfLine(text), edit).replace(/\r?\n$/, "")
  if ("set" in edit) return assign(text, edit.set, edit.to)
  if ("remove" in edit) return assign(text, edit.remove, undefined)
  return "addTo" in edit
    ? editArray(text, edit.addTo, edit.item, true)
    : editArray(text, edit.removeFrom, edit.item, false)
}

const keyOf = (edit: TomlEdit): Key =>
  "set" in edit ? edit.set : "remove" in edit ? edit.remove : "addTo" in edit ? edit.addTo : edit.removeFrom

const explain = (text: string, { line, column, message }: TomlError): string => {
  const cause =
    typingMistake(text, text.split("\n")[line - 1] ?? "") ??
    message.replace(/^Invalid TOML document: |\n.*/gs, "")
  return `line ${line}, column ${column}: ${cause}`
}

/** An error names the position and never quotes the file, which may hold keys. */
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
  Either.gen(function* () {
    for (const edit of edits)
      text = yield* Either.try({
        try: () => apply(text, edit),
        catch: () =>
          refuse(
            `Cannot change ${writeKey(keyOf(edit))} in ${path} without harming what is there, so the file ` +
              "was left as it is. Check that value's type and write its table under a [header] of its own.",
          ),
      })
    return text
  })

/** Whether the edits change the file, and the effect that writes them. */
export const planToml = (file: TomlFile, edits: ReadonlyArray<TomlEdit>) =>
  Either.map(editToml(file, edits), (text) => {
    const changed = text !== file.text
    return { text, changed, write: changed ? rewriteFile(file.path, text) : Effect.void }
  })

/** Writes the edits, and returns whether they changed anything. */
export const updateToml = (file: TomlFile, edits: ReadonlyArray<TomlEdit>): Effect.Effect<boolean, Refusal> =>
  Effect.flatMap(planToml(file, edits), ({ changed, write }) => Effect.as(write, changed))
