import { Effect } from "effect"
import { rmSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { type JsonObject, parseJsonObject, readText, writeText } from "./JsonFile.ts"
import { refuse, type Refusal } from "./Refusal.ts"

export const homeOf = (env: NodeJS.ProcessEnv): string => env.HOME || homedir()

/** For a look at a host's settings. A file that is missing or broken has none. */
export const peekJson = (path: string): Effect.Effect<JsonObject> =>
  readText(path).pipe(
    Effect.flatMap((text) => parseJsonObject(path, text ?? "")),
    Effect.orElseSucceed(() => ({})),
  )

/** A file of the person's keeps its mode. */
export const rewriteFile = (path: string, text: string): Effect.Effect<void, Refusal> =>
  Effect.suspend(() => {
    const stats = statSync(path, { throwIfNoEntry: false })
    return writeText(path, text, stats && stats.mode & 0o777)
  })

export const removePath = (path: string): Effect.Effect<void, Refusal> =>
  Effect.try({
    try: () => rmSync(path, { recursive: true, force: true }),
    catch: () => refuse(`Cannot remove ${path}. Delete it by hand.`),
  })
