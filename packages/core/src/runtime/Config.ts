import { editJson, type JsonEdit } from "@c3/util/JsonEdits"
import { type JsonObject, parseJsonObject, readText, repeatedKey, writeText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { zoneNamed, zoneOf } from "@c3/util/Zone"
import { Context, Effect, Either, Layer, ParseResult, Predicate, Schema, SchemaAST } from "effect"
import { Hooks } from "./Hooks.ts"

/** One package's view of the config file. A problem names the key and the fix, and never a secret. */
export type Section<A> = (file: JsonObject) => Either.Either<A, string>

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

/** The schema describes the whole file, and names only the keys its package reads. Null counts as absent. */
export const section = <A, I>(schema: Schema.Schema<A, I>): Section<A> => {
  const decoded = new WeakMap<JsonObject, Either.Either<A, string>>()
  const decode = (file: JsonObject): Either.Either<A, string> => {
    const [slip] = misspelt(SchemaAST.encodedAST(schema.ast), file, "")
    if (slip) return Either.left(slip)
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
  return (file) =>
    decoded.get(file) ?? (decoded.set(file, decode(file)).get(file) as Either.Either<A, string>)
}

const Seconds = Schema.optional(Schema.Number.pipe(Schema.between(0, 3600)))

const readCore = section(
  Schema.Struct({
    auto_attach_on_resume: Schema.optionalWith(Schema.Boolean, { default: () => true }),
    restart_drain_seconds: Seconds,
    restart_watchdog_seconds: Seconds,
    timezone: Schema.optional(
      Schema.String.pipe(
        Schema.filter((name) => zoneNamed(name) !== undefined || 'expected a zone such as "Europe/Berlin"'),
      ),
    ),
  }),
)

const DRAIN_SECONDS = 60
const WATCHDOG_SECONDS = 90
/** What a drain needs after its wait, to cancel what is left and say so. */
const AFTER_DRAIN_SECONDS = 10

/** With a drain past the watchdog, which only a file from an earlier c3 can have, the watchdog waits for it. */
export const coreSection = (file: JsonObject) =>
  Either.map(readCore(file), (settings) => {
    const { restart_drain_seconds: drain, restart_watchdog_seconds: watchdog = WATCHDOG_SECONDS } = settings
    const fitting = watchdog > AFTER_DRAIN_SECONDS ? watchdog - AFTER_DRAIN_SECONDS : watchdog
    return {
      ...settings,
      restart_drain_seconds: drain ?? Math.min(DRAIN_SECONDS, fitting),
      restart_watchdog_seconds:
        drain !== undefined && drain > watchdog ? drain + AFTER_DRAIN_SECONDS : watchdog,
    }
  })

/** Settings that contradict each other. A broker still starts with them, as it would otherwise not survive an update. */
export const findConflict = (path: string, file: JsonObject): string | undefined => {
  const { restart_drain_seconds: drain = 0, restart_watchdog_seconds: watchdog = WATCHDOG_SECONDS } =
    Either.getOrUndefined(readCore(file)) ?? {}
  return drain > watchdog
    ? `${path} has a bad setting. restart_drain_seconds: ${drain} is past restart_watchdog_seconds (${watchdog}), ` +
        "which would cut the drain off. Lower the first, or raise the second."
    : undefined
}

/** Refuses a conflict, unless the config in force has the very same. */
export const refuseConflict = (
  path: string,
  file: JsonObject,
  inForce: JsonObject = {},
): Effect.Effect<void, Refusal> => {
  const conflict = findConflict(path, file)
  return conflict === undefined || conflict === findConflict(path, inForce) ? Effect.void : refuse(conflict)
}

const check = (
  path: string,
  text: string,
  sections: ReadonlyArray<Section<unknown>>,
): Either.Either<JsonObject, Refusal> =>
  Either.flatMap(parseJsonObject(path, text), (file) => {
    if (text.trim() === "")
      return Either.left(refuse(`${path} is empty. Copy ${path}.bak over it, or delete it and run c3 setup.`))
    const twice = repeatedKey(text)
    if (twice)
      return Either.left(
        refuse(`${path} has the key "${twice.key}" a second time at line ${twice.line}. Merge the two.`),
      )
    if (file.schema_version !== 1)
      return Either.left(
        refuse(
          typeof file.schema_version === "number"
            ? `${path} has schema_version ${file.schema_version}, and this c3 reads only 1. Update c3.`
            : `${path} needs "schema_version": 1, with no quotes around the number.`,
        ),
      )
    const problems = [coreSection, ...sections].flatMap((read) => Either.match(read(file), onlyProblems))
    return problems.length > 0
      ? Either.left(refuse(`${path} has a bad setting. ${[...new Set(problems)].join("; ")}.`))
      : Either.right(file)
  })

const onlyProblems = { onLeft: (problem: string) => [problem], onRight: () => [] }

const EMPTY = '{\n  "schema_version": 1\n}\n'

/** Reads and checks the file. A missing file is an empty config. */
export const loadConfig = (
  path: string,
  sections: ReadonlyArray<Section<unknown>>,
): Effect.Effect<JsonObject, Refusal> =>
  readText(path).pipe(
    Effect.flatMap((text) => check(path, text ?? EMPTY, sections)),
    Effect.mapError(({ message }) => refuse(`${message} Mend it, then check with: c3 validate`)),
  )

export class Config extends Context.Tag("c3/core/Config")<
  Config,
  {
    /** The current value. Cheap enough to call for each message. The section must be one given to the layer. */
    readonly read: <A>(section: Section<A>) => A
    /** The person's time zone, in which c3 shows times and counts days. */
    readonly zone: () => string
    /** Rewrites the file, with one `.bak`, and reloads. `edits` sees the file as it is on disk now. */
    readonly update: (edits: (file: JsonObject) => ReadonlyArray<JsonEdit>) => Effect.Effect<void, Refusal>
    /** On failure the last good config stays in force. */
    readonly reload: Effect.Effect<void, Refusal>
    /** Why the last reload failed, if it did. */
    readonly problem: () => string | undefined
    /** A conflict that the file already had when the broker started. */
    readonly conflict: () => string | undefined
  }
>() {
  static readonly layer = (
    path: string,
    sections: ReadonlyArray<Section<unknown>>,
  ): Layer.Layer<Config, Refusal, Hooks> =>
    Layer.effect(
      Config,
      Effect.gen(function* () {
        const hooks = yield* Hooks
        const writing = yield* Effect.makeSemaphore(1)
        let file = yield* loadConfig(path, sections)
        let problem: string | undefined

        const reload = loadConfig(path, sections).pipe(
          Effect.tap((next) => refuseConflict(path, next, file)),
          Effect.tapError(({ message }) => Effect.sync(() => (problem = message))),
          Effect.flatMap((next) => {
            problem = undefined
            if (JSON.stringify(next) === JSON.stringify(file)) return Effect.void
            file = next
            return hooks.emit("configChanged", undefined)
          }),
        )

        const update = Effect.fn("Config.update")(function* (
          edits: (file: JsonObject) => ReadonlyArray<JsonEdit>,
        ) {
          const before = yield* readText(path)
          const after = editJson(before ?? EMPTY, edits(yield* check(path, before ?? EMPTY, sections)))
          yield* check(path, after, sections)
          if (before !== undefined) yield* writeText(`${path}.bak`, before)
          yield* writeText(path, after)
        })

        const read = <A>(from: Section<A>): A =>
          Either.getOrThrowWith(from(file), (reason) => new Error(reason))

        return Config.of({
          read,
          zone: () => zoneOf(read(coreSection)),
          update: (edits) => Effect.zipRight(writing.withPermits(1)(update(edits)), reload),
          reload,
          problem: () => problem,
          conflict: () => findConflict(path, file),
        })
      }),
    )
}
