// Reads and writes text files, and parses JSON as people write it.
import { Effect, Either } from "effect"
import { parse, type ParseError, printParseErrorCode, visit } from "jsonc-parser"
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  writeFileSync,
} from "node:fs"
import { dirname } from "node:path"
import { refuse, type Refusal } from "./Refusal.ts"
import { typingMistake } from "./SourceText.ts"

export type JsonObject = Readonly<Record<string, unknown>>

const MAX_DEPTH = 64

const reason = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? String(error)

/** The file's text without a byte order mark, or undefined when there is no such file. */
export const readText = (path: string): Effect.Effect<string | undefined, Refusal> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(
        existsSync(path) ? new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)) : undefined,
      )
    } catch (error) {
      // Another process may have just removed it, as a broker does with its pid file.
      if (reason(error) === "ENOENT" || !existsSync(path)) return Effect.succeed(undefined)
      return reason(error) === "ERR_ENCODING_INVALID_ENCODED_DATA"
        ? refuse(`${path} is not UTF-8. Save it as UTF-8.`)
        : refuse(`Cannot read ${path} (${reason(error)}). Check that it is a file of yours.`)
    }
  })

/** Replaces a file whole or not at all. A symlink keeps pointing at the same file. */
export const writeText = (path: string, text: string, mode = 0o600): Effect.Effect<void, Refusal> =>
  Effect.try({
    try: () => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
      const target = existsSync(path) ? realpathSync(path) : path
      const draft = `${target}.${process.pid}.tmp`
      writeFileSync(draft, text, { mode, flush: true })
      chmodSync(draft, mode)
      renameSync(draft, target)
    },
    catch: (error) =>
      refuse(`Cannot write ${path} (${reason(error)}). Check the folder's owner and the disk.`),
  })

const causeOf = (found: string, { error }: ParseError): string => {
  const code = printParseErrorCode(error)
  if (found.includes("'")) return 'it has single quotes; use straight double quotes (")'
  if (found.startsWith("`")) return "it has a Markdown fence; remove the lines of backticks"
  return code === "InvalidSymbol"
    ? "it has a bare word; put text in double quotes, and write true, false and null in lower case"
    : code.replace(/(?<=.)[A-Z]/g, " $&").toLowerCase()
}

const explain = (text: string, error: ParseError): string => {
  const lines = text.slice(0, error.offset).split("\n")
  const found = text.slice(error.offset, error.offset + error.length)
  const cause = typingMistake(text, found) ?? causeOf(found, error)
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${cause}`
}

const depthOf = (text: string): number => {
  let depth = 0
  let deepest = 0
  for (const [token] of text.matchAll(/"(?:[^"\\\n]|\\.)*"|[[\]{}]/g))
    if (token === "{" || token === "[") deepest = Math.max(deepest, ++depth)
    else if (token === "}" || token === "]") depth--
  return deepest
}

/** Accepts comments and trailing commas. An error names the position and never quotes the file. */
export const parseJsonObject = (path: string, text: string): Either.Either<JsonObject, Refusal> => {
  if (depthOf(text) > MAX_DEPTH)
    return Either.left(refuse(`${path} is nested more than ${MAX_DEPTH} levels deep. Flatten it.`))
  const errors: Array<ParseError> = []
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {}
  if (errors[0]) return Either.left(refuse(`${path} is not valid JSON at ${explain(text, errors[0])}.`))
  return typeof value === "object" && !Array.isArray(value)
    ? Either.right(value as JsonObject)
    : Either.left(refuse(`${path} must hold one JSON object, in { }.`))
}

/** The first key that one object has twice. Parsing would silently keep only the later value. */
export const repeatedKey = (text: string): { readonly key: string; readonly line: number } | undefined => {
  const open: Array<Set<string>> = []
  let repeated: ReturnType<typeof repeatedKey>
  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty: (key, _offset, _length, line) => {
      if (open.at(-1)?.has(key)) repeated ??= { key, line: line + 1 }
      open.at(-1)?.add(key)
    },
  })
  return repeated
}
