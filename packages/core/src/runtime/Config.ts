// Loads, checks and rewrites the config file, and declares core's own keys.
import { editJson, type JsonEdit } from "@c3/util/JsonEdits"
import { type JsonObject, parseJsonObject, readText, repeatedKey, writeText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { zoneNamed, zoneOf } from "@c3/util/Zone"
import { Array as Arrays, Context, Effect, Either, Layer, Schema } from "effect"
import { deriveSection, key, optionalKey, section, type Section } from "./ConfigKeys.ts"
import { Hooks } from "./Hooks.ts"

const Seconds = Schema.Number.pipe(Schema.between(0, 3600))
const Zone = Schema.String.pipe(
  Schema.filter((name) => zoneNamed(name) !== undefined || 'expected a zone such as "Europe/Berlin"'),
)

const DRAIN_SECONDS = 60
const WATCHDOG_SECONDS = 90
/** What a drain needs after its wait, to cancel what is left and say so. */
const AFTER_DRAIN_SECONDS = 10

const readCore = section(
  Schema.Struct({
    timezone: optionalKey(
      Zone,
      "An IANA name, such as `Europe/Berlin`. Schedules, the daily report, `/cost` and times in chat follow it. `/timezone` sets it.",
      "the machine's",
    ),
    auto_attach_on_resume: key(Schema.Boolean, true, "A resumed session returns to the topic that it had."),
    restart_drain_seconds: optionalKey(
      Seconds,
      "How long a restart waits for work that it would cut off. A value past `restart_watchdog_seconds` is refused on reload.",
      `${DRAIN_SECONDS}, or less to fit the watchdog`,
    ),
    restart_watchdog_seconds: key(
      Seconds,
      WATCHDOG_SECONDS,
      "How long after the first request to restart the broker is ended, whatever is still running.",
    ),
  }),
)

/** With a drain past the watchdog, which only a file from an earlier c3 can have, the watchdog waits for it. */
export const coreSection = deriveSection(readCore, (settings) => {
  const { restart_drain_seconds: drain, restart_watchdog_seconds: watchdog } = settings
  const fitting = watchdog > AFTER_DRAIN_SECONDS ? watchdog - AFTER_DRAIN_SECONDS : watchdog
  return Either.right({
    ...settings,
    restart_drain_seconds: drain ?? Math.min(DRAIN_SECONDS, fitting),
    restart_watchdog_seconds:
      drain !== undefined && drain > watchdog ? drain + AFTER_DRAIN_SECONDS : watchdog,
  })
})

/** Settings that contradict each other. A broker still starts with them, as it would otherwise not survive an update. */
const findConflict = (path: string, file: JsonObject): string | undefined => {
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

type Sections = ReadonlyArray<Section<unknown>>
type Edits = (file: JsonObject) => ReadonlyArray<JsonEdit>

/** Completes a sentence that begins with the file's path. */
const findProblem = (
  path: string,
  text: string,
  file: JsonObject,
  sections: Sections,
): string | undefined => {
  if (text.trim() === "") return `is empty. Copy ${path}.bak over it, or delete it and run c3 setup.`
  const twice = repeatedKey(text)
  if (twice) return `has the key "${twice.key}" a second time at line ${twice.line}. Merge the two.`
  const version = file.schema_version
  if (typeof version !== "number") return 'needs "schema_version": 1, with no quotes around the number.'
  if (version !== 1) return `has schema_version ${version}, and this c3 reads only 1. Update c3.`
  const problems = new Set(Arrays.getLefts([coreSection, ...sections].map((read) => read(file))))
  return problems.size > 0 ? `has a bad setting. ${[...problems].join("; ")}.` : undefined
}

const check = (path: string, text: string, sections: Sections): Effect.Effect<JsonObject, Refusal> =>
  Effect.tap(parseJsonObject(path, text), (file) => {
    const problem = findProblem(path, text, file, sections)
    return problem === undefined ? Effect.void : refuse(`${path} ${problem}`)
  })

const EMPTY = '{\n  "schema_version": 1\n}\n'

/** Reads and checks the file. A missing file is an empty config. */
export const loadConfig = (path: string, sections: Sections): Effect.Effect<JsonObject, Refusal> =>
  readText(path).pipe(
    Effect.flatMap((text) => check(path, text ?? EMPTY, sections)),
    Effect.mapError(({ message }) => refuse(`${message} Fix it, then check with: c3 validate`)),
  )

const make = Effect.fnUntraced(function* (path: string, sections: Sections) {
  const hooks = yield* Hooks
  const writing = yield* Effect.makeSemaphore(1)
  let file = yield* loadConfig(path, sections)
  let problem: string | undefined
  let hubZone: string | undefined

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

  const rewrite = Effect.fn("Config.update")(function* (edits: Edits) {
    const before = yield* readText(path)
    const after = editJson(before ?? EMPTY, edits(yield* check(path, before ?? EMPTY, sections)))
    yield* check(path, after, sections)
    if (before !== undefined) yield* writeText(`${path}.bak`, before)
    yield* writeText(path, after)
  })

  const read = <A>(from: Section<A>): A => Either.getOrThrowWith(from(file), (reason) => new Error(reason))

  return {
    /** The current value. Cheap enough to call for each message. The section must be one given to the layer. */
    read,
    /** The person's time zone, in which c3 shows times and counts days. */
    zone: () => zoneOf({ timezone: read(coreSection).timezone ?? hubZone }),
    /** A member whose file names no zone follows its hub's. */
    followZone: (zone: string | undefined): Effect.Effect<void> =>
      Effect.suspend(() =>
        zone === hubZone ? Effect.void : ((hubZone = zone), hooks.emit("configChanged", undefined)),
      ),
    /** Rewrites the file, with one `.bak`, and reloads. `edits` sees the file as it is on disk now. */
    update: (edits: Edits) => Effect.zipRight(writing.withPermits(1)(rewrite(edits)), reload),
    /** On failure the last good config stays in force. */
    reload,
    /** Why the last reload failed, if it did. */
    problem: () => problem,
    /** A conflict that the file already had when the broker started. */
    conflict: () => findConflict(path, file),
  }
})

export class Config extends Context.Tag("c3/core/Config")<
  Config,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {
  static readonly layer = (...args: Parameters<typeof make>) => Layer.effect(Config, make(...args))
}
