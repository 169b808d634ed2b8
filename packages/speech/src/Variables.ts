import { readText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Either, Redacted } from "effect"
import { homedir } from "node:os"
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
export const variableFiles = (around: Surroundings, direction: Direction): ReadonlyArray<string> => {
  const { env } = around
  const older = (name: string): string => join(env.HOME ?? homedir(), ".claude", name)
  return [
    keyFile(around),
    ...(direction === "tts" ? [env.TTS_ENV_FILE || older("tts.env")] : []),
    env.STT_ENV_FILE || older("stt.env"),
  ]
}

/** The environment comes first, then the files in order. */
export const readVariables = Effect.fnUntraced(function* (around: Surroundings, direction: Direction) {
  const { env } = around
  const files = variableFiles(around, direction)
  const found = new Map<string, { readonly value: string; readonly source: string }>()
  const problems: Array<string> = []
  for (const path of files.toReversed()) {
    const text = yield* Effect.either(readPlainText(path))
    if (Either.isLeft(text)) problems.push(text.left.message)
    const { assignments, badLines } = parseKeyFile(Either.getOrElse(text, () => ""))
    for (const line of badLines.slice(0, 3))
      problems.push(`Line ${line} of ${path} is not NAME=value. Mend it.`)
    for (const { name, value } of assignments) if (value) found.set(name, { value, source: path })
    const unknown = path === files[0] ? assignments.filter(({ name }) => !isKnown(name)) : []
    for (const { line } of unknown.slice(0, 3))
      problems.push(`Line ${line} of ${path} sets a name that c3 does not know. Check its spelling.`)
  }
  const lookUp = (name: string) => {
    const value = bareValue(env[name] ?? "")
    return value ? { value, source: ENVIRONMENT } : found.get(name)
  }
  const variables: Variables = {
    get: (name) => lookUp(name)?.value,
    secret: (name) => {
      const value = lookUp(name)?.value
      return value === undefined ? undefined : Redacted.make(value)
    },
    source: (name) => lookUp(name)?.source,
    problems,
  }
  return variables
})
