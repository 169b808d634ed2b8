// Declares the keys of the config file. One declaration checks a key, fills in its default and documents it.
import type { JsonObject } from "@c3/util/JsonFile"
import { Either, ParseResult, Predicate, Schema, SchemaAST } from "effect"

/** One package's view of the config file. A problem names the key and the fix, and never a secret. */
export interface Section<A> {
  (file: JsonObject): Either.Either<A, string>
  /** For the reference. */
  readonly schema?: Schema.Schema.Any
}

/** What the reference says of a key. */
export interface KeyDoc {
  readonly description: string
  /** Its default as JSON, or in words what holds while it is absent. */
  readonly default?: { readonly json: unknown } | { readonly words: string }
}

/** Apart from Schema's own `description`, which would take the type's place in error messages. */
export const KeyDocId = Symbol.for("c3/KeyDoc")

const documented = (description: string, fallback?: KeyDoc["default"]) => ({
  [KeyDocId]: { description, default: fallback },
})

/** A key with a default. Write the description as whole sentences. */
export const key = <A, I>(schema: Schema.Schema<A, I>, fallback: NoInfer<A>, description: string) =>
  Schema.optionalWith(schema, { default: () => fallback }).annotations(
    documented(description, { json: fallback }),
  )

/** A key that reads as undefined when absent. `whenAbsent` says what holds then, such as "the machine's". */
export const optionalKey = <A, I>(schema: Schema.Schema<A, I>, description: string, whenAbsent = "none") =>
  Schema.optional(schema).annotations(documented(description, { words: whenAbsent }))

export const requiredKey = <A, I>(schema: Schema.Schema<A, I>, description: string) =>
  Schema.propertySignature(schema).annotations(documented(description))

/** Keys under one name, none of them required. When the name is absent, each has its default. */
export const group = <Fields extends Schema.Struct.Fields>(fields: Fields) => {
  const keys = Schema.Struct(fields)
  return Schema.optionalWith(keys, {
    default: () => Schema.decodeUnknownSync(Schema.make(keys.ast))({}) as typeof keys.Type,
  })
}

const PLAIN_TYPES: ReadonlyArray<readonly [RegExp, string]> = [
  [/^expected number$/, "expected a number, with no quotes"],
  [/^expected boolean$/, "expected true or false, with no quotes"],
  [/^expected string$/, "expected text in double quotes"],
  [/^expected (ReadonlyArray<|readonly \[).*/s, "expected a list in [ ]"],
  [/^expected (\{|Struct|\(Struct).*/s, "expected keys and values in { }"],
]

const expectation = ({ _tag, message }: ParseResult.ArrayFormatterIssue): string =>
  _tag === "Missing"
    ? "is missing"
    : PLAIN_TYPES.reduce(
        (text, [type, words]) => text.replace(type, words),
        message.replace(/, actual .*$/s, "").replace(/^E/, "e"),
      )

const loosely = (key: string): string => key.toLowerCase().replace(/[\s_-]|s$/g, "")

/** Unknown keys are allowed, but one that only looks like a known one would leave its default in force unseen. */
const misspelt = (ast: SchemaAST.AST, value: unknown, path: string): ReadonlyArray<string> => {
  if (SchemaAST.isUnion(ast)) return ast.types.flatMap((type) => misspelt(type, value, path))
  if (!SchemaAST.isTypeLiteral(ast) || !Predicate.isRecord(value)) return []
  const known = ast.propertySignatures
  return Object.entries(value).flatMap(([key, child]) => {
    const type = (known.find(({ name }) => name === key) ?? ast.indexSignatures[0])?.type
    if (type) return misspelt(type, child, `${path}${key}.`)
    const meant = known.find(({ name }) => loosely(String(name)) === loosely(key))?.name
    return meant === undefined ? [] : [`${path}${key}: write this key as "${String(meant)}"`]
  })
}

/** Reads each version of the file once, since sections are read for each message. */
const cached = <A>(
  read: (file: JsonObject) => Either.Either<A, string>,
  schema: Section<A>["schema"],
): Section<A> => {
  const results = new WeakMap<JsonObject, Either.Either<A, string>>()
  const readOnce = (file: JsonObject): Either.Either<A, string> => {
    const result = results.get(file) ?? read(file)
    results.set(file, result)
    return result
  }
  return Object.assign(readOnce, schema && { schema })
}

/** The schema describes the whole file, and names only the keys its package reads. Null counts as absent. */
export const section = <A, I>(schema: Schema.Schema<A, I>): Section<A> => {
  const decode = (file: JsonObject): Either.Either<A, string> => {
    const [typo] = misspelt(SchemaAST.encodedAST(schema.ast), file, "")
    if (typo) return Either.left(typo)
    return Either.mapLeft(
      Schema.decodeUnknownEither(schema)(JSON.parse(JSON.stringify(file), (_, value) => value ?? undefined)),
      (error) => {
        const issues = ParseResult.ArrayFormatter.formatErrorSync(error)
        // An optional key fails once as its type and once as `undefined`; the deepest issue is the real one.
        const issue = issues.reduce((best, next) => (next.path.length > best.path.length ? next : best))
        return [issue.path.join("."), expectation(issue)].filter(Boolean).join(": ")
      },
    )
  }
  return cached(decode, schema)
}

/** Makes other settings of a section's, or finds a problem that spans its keys. The reference still lists the keys. */
export const deriveSection = <A, B>(
  from: Section<A>,
  derive: (settings: A, file: JsonObject) => Either.Either<B, string>,
): Section<B> =>
  cached((file) => Either.flatMap(from(file), (settings) => derive(settings, file)), from.schema)

export const AtLeastOne = Schema.Int.pipe(Schema.positive())
export const Positive = Schema.Number.pipe(Schema.positive())
