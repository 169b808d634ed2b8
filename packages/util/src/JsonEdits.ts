// Edits JSON with comments in place. jsonc-parser's own `modify` is not used, because it reformats the neighbours
// of an edit and deletes the comments beside a removal.
import { createScanner, type Node, parseTree } from "jsonc-parser"
import type { JsonObject } from "./JsonFile.ts"
import { endOfLine, splice } from "./SourceText.ts"
import { valueAt } from "./Values.ts"

/** Sets the value at a path; `undefined` removes it. An index that a list does not have appends. */
export type JsonEdit = readonly [path: ReadonlyArray<string | number>, value: unknown]

const endOf = ({ offset, length }: Node): number => offset + length
const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? ""
const indentUnit = (text: string): string => /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "

const layOut = (text: string, value: unknown, indent: string): string =>
  JSON.stringify(value, null, indentUnit(text)).replaceAll("\n", endOfLine(text) + indent)

const commaAfter = (text: string, node: Node): number | undefined => {
  const scanner = createScanner(text, true)
  scanner.setPosition(endOf(node))
  scanner.scan()
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined
}

const append = (text: string, parent: Node, key: string | number, value: unknown): string => {
  const name = parent.type === "object" ? `${JSON.stringify(key)}: ` : ""
  const last = parent.children?.at(-1)
  const closer = endOf(parent) - 1
  if (last && !text.slice(parent.offset, closer).includes("\n"))
    return splice(text, endOf(last), endOf(last), `, ${name}${JSON.stringify(value)}`)
  const outer = indentAt(text, parent.offset)
  const indent = last ? indentAt(text, last.offset) : outer + indentUnit(text)
  const at = text.slice(0, closer).trimEnd().length
  const trailing = last && commaAfter(text, last) !== undefined
  const entry = endOfLine(text) + indent + name + layOut(text, value, indent) + (trailing ? "," : "")
  const added = splice(
    text,
    at,
    at,
    entry + (text.slice(at, closer).includes("\n") ? "" : endOfLine(text) + outer),
  )
  return last && !trailing ? splice(added, endOf(last), endOf(last), ",") : added
}

const remove = (text: string, parent: Node, entry: Node): string => {
  const siblings = parent.children ?? []
  const before = siblings[siblings.indexOf(entry) - 1]
  const own = commaAfter(text, entry)
  let left = own === undefined ? text : splice(text, own, own + 1)
  const start = text.slice(0, entry.offset).trimEnd().length
  // A line break stays if the line goes on, as it may end a comment.
  const sharesLine =
    text.slice(start, entry.offset).includes("\n") && !/^[ \t]*\r?\n/.test(left.slice(endOf(entry)))
  left = splice(left, sharesLine ? entry.offset : start, endOf(entry))
  const previous = own === undefined && before ? commaAfter(text, before) : undefined
  if (previous !== undefined) left = splice(left, previous, previous + 1)
  const closer = endOf(parent) - 1 - (text.length - left.length)
  return left.slice(parent.offset + 1, closer).trim() === "" ? splice(left, parent.offset + 1, closer) : left
}

const nest = (path: JsonEdit[0], value: unknown): unknown =>
  path.reduceRight((inner, key) => (typeof key === "number" ? [inner] : { [key]: inner }), value)

const edit = (text: string, node: Node, path: JsonEdit[0], value: unknown): string => {
  const [key, ...rest] = path
  if (key === undefined || node.type !== (typeof key === "number" ? "array" : "object"))
    return value === undefined
      ? text
      : splice(text, node.offset, endOf(node), layOut(text, nest(path, value), indentAt(text, node.offset)))
  // Of two equal keys, readers take the last.
  const entry =
    typeof key === "number"
      ? node.children?.[key]
      : node.children?.findLast((it) => it.children?.[0]?.value === key)
  if (!entry) return value === undefined ? text : append(text, node, key, nest(rest, value))
  if (value === undefined && rest.length === 0) return remove(text, node, entry)
  return edit(text, typeof key === "number" ? entry : (entry.children?.[1] as Node), rest, value)
}

/** Changes only what the edits name: other keys, comments and layout stay. The text must parse. */
export const editJson = (text: string, edits: ReadonlyArray<JsonEdit>): string =>
  edits.reduce((current, [path, value]) => {
    const tree = (source: string): Node | undefined => parseTree(source, [], { allowTrailingComma: true })
    const source = tree(current) ? current : `${current.trimEnd()}\n{}\n`.trimStart()
    return edit(source, tree(source) as Node, path, value)
  }, text)

/** Edits that set several values. A parent that is `null`, as Go writes an empty map, becomes `{}` first. */
export const setValues = (
  file: JsonObject,
  values: ReadonlyArray<readonly [path: ReadonlyArray<string>, value: unknown]>,
): ReadonlyArray<JsonEdit> => [
  ...values
    .flatMap(([path]) => path.map((_, depth) => path.slice(0, depth)))
    .filter((parent) => valueAt(file, parent) === null)
    .map((parent): JsonEdit => [parent, {}]),
  ...values,
]
