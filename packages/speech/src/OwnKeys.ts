// The speech keys, for the filter for secrets. People edit their files by hand, and nothing announces that.
import { Either } from "effect"
import { readFileSync, statSync } from "node:fs"
import { bareValue, parseKeyFile } from "./KeyFile.ts"
import { SERVICES } from "./Services.ts"

const NAMES = Object.values(SERVICES).flatMap(({ key }) => key ?? [])
const MAX_FILE = 100_000

const orNothing = <A>(read: () => A): A | undefined => Either.getOrUndefined(Either.try(read))

/** Gives a function that lists every key, also one that another overrides. It rereads only a file that has changed. */
export const makeKeyLister = (
  env: Readonly<Record<string, string | undefined>>,
  files: ReadonlyArray<string>,
): (() => ReadonlyArray<string>) => {
  const read = new Map<string, { readonly version: string; readonly keys: ReadonlyArray<string> }>()
  const keysIn = (path: string): ReadonlyArray<string> => {
    const stats = orNothing(() => statSync(path, { throwIfNoEntry: false }))
    if (!stats?.isFile() || stats.size > MAX_FILE) return []
    const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`
    const known = read.get(path)
    if (known?.version === version) return known.keys
    const { assignments } = parseKeyFile(orNothing(() => readFileSync(path, "utf8")) ?? "")
    const keys = assignments.flatMap(({ name, value }) => (NAMES.includes(name) ? value : []))
    read.set(path, { version, keys })
    return keys
  }
  const inEnvironment = NAMES.map((name) => bareValue(env[name] ?? ""))
  return () => [...inEnvironment, ...files.flatMap(keysIn)]
}
