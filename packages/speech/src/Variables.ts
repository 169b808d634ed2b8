// Reads the providers' keys and settings from the environment and the key files.
import { readText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { homeOf } from "@c3/util/system/Platform"
import { Effect, Either, Redacted } from "effect"
import { readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { bareValue, parseKeyFile } from "./KeyFile.ts"
import { SERVICES } from "./Services.ts"

export type Direction = "stt" | "tts"

/** Where speech looks for its keys, settings and programs. */
export interface Surroundings {
  readonly env: Readonly<Record<string, string | undefined>>
  /** The folder that holds `mappings.json`. */
  readonly config: string
}

export const ENVIRONMENT = "the environment"

export const keyFile = ({ config }: Pick<Surroundings, "config">): string => join(config, "speech.env")

/** One reading of the environment and the key files. The values live in a closure, so logging it shows none. */
export interface Variables {
  readonly get: (name: string) => string | undefined
  readonly secret: (name: string) => Redacted.Redacted | undefined
  /** `ENVIRONMENT`, or a file's path. */
  readonly source: (name: string) => string | undefined
  /** Each names a file and a line, and never quotes it. */
  readonly problems: ReadonlyArray<string>
}

const isKnown = (name: string): boolean =>
  /^C3_(STT|TTS)_(CHAIN|LANGUAGE|TRANSLATE|VOCAB|SILENCE_MAX_DB|SONIOX_(TRANSLATE|LANGUAGE_HINTS)|[A-Z_]+_(MODEL|VOICE))$/.test(
    name,
  ) || Object.values(SERVICES).some(({ key, url }) => name === key || name === url)

/** A file that people edit by hand. A missing one is empty. */
export const readPlainText = (path: string): Effect.Effect<string, Refusal> =>
  Effect.flatMap(readText(path), (text = "") =>
    /[\0\uFFFD]/.test(text) ? refuse(`${path} is not UTF-8. Save it as UTF-8.`) : Effect.succeed(text),
  )

/** c3's own file, then the Go C3's. */
const variableFiles = (around: Surroundings, direction: Direction): ReadonlyArray<string> => {
  const { env } = around
  const older = (name: string): string => join(homeOf(env), ".claude", name)
  return [
    keyFile(around),
    ...(direction === "tts" ? [env.TTS_ENV_FILE || older("tts.env")] : []),
    env.STT_ENV_FILE || older("stt.env"),
  ]
}

/** The environment comes first, then the files in order. */
export const readVariables = Effect.fnUntraced(function* (
  around: Surroundings,
  direction: Direction,
): Effect.fn.Return<Variables> {
  const files = variableFiles(around, direction)
  const found = new Map<string, { readonly value: string; readonly source: string }>()
  const problems: Array<string> = []
  for (const path of files.toReversed()) {
    const text = yield* Effect.either(readPlainText(path))
    if (Either.isLeft(text)) problems.push(text.left.message)
    const { assignments, badLines } = parseKeyFile(Either.getOrElse(text, () => ""))
    for (const line of badLines.slice(0, 3))
      problems.push(`Line ${line} of ${path} is not NAME=value. Fix it.`)
    for (const { name, value } of assignments) if (value) found.set(name, { value, source: path })
    const unknown = path === files[0] ? assignments.filter(({ name }) => !isKnown(name)) : []
    for (const { line } of unknown.slice(0, 3))
      problems.push(`Line ${line} of ${path} sets a name that c3 does not know. Check its spelling.`)
  }
  const lookUp = (name: string) => {
    const value = bareValue(around.env[name] ?? "")
    return value ? { value, source: ENVIRONMENT } : found.get(name)
  }
  const get: Variables["get"] = (name) => lookUp(name)?.value
  const secret: Variables["secret"] = (name) => (get(name) ? Redacted.make(get(name) ?? "") : undefined)
  return { get, secret, source: (name) => lookUp(name)?.source, problems }
})

const MAX_KEY_FILE = 100_000

const orNothing = <A>(read: () => A): A | undefined => Either.getOrUndefined(Either.try(read))

/**
 * Lists every key, even an overridden one, for the filter for secrets. People edit the files with no notice to c3,
 * so each call looks for a change.
 */
export const makeKeyLister = (around: Surroundings): (() => ReadonlyArray<string>) => {
  const names = Object.values(SERVICES).flatMap(({ key }) => key ?? [])
  const read = new Map<string, { readonly version: string; readonly keys: ReadonlyArray<string> }>()
  const keysIn = (path: string): ReadonlyArray<string> => {
    const stats = orNothing(() => statSync(path, { throwIfNoEntry: false }))
    if (!stats?.isFile() || stats.size > MAX_KEY_FILE) return []
    const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`
    const known = read.get(path)
    if (known?.version === version) return known.keys
    const { assignments } = parseKeyFile(orNothing(() => readFileSync(path, "utf8")) ?? "")
    const keys = assignments.flatMap(({ name, value }) => (names.includes(name) ? value : []))
    read.set(path, { version, keys })
    return keys
  }
  const inEnvironment = names.map((name) => bareValue(around.env[name] ?? ""))
  const files = variableFiles(around, "tts")
  return () => [...inEnvironment, ...files.flatMap(keysIn)]
}
