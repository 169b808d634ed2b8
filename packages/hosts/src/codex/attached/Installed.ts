// Tells whether c3 is installed in a Codex home, whose terminals may then be listed before any has started c3's server.
import { Effect, Either } from "effect"
import { watch } from "node:fs"
import { join } from "node:path"
import { readSmallFile } from "../../shared/FolderSettings.ts"
import { HOME_VARIABLE } from "../protocol/Home.ts"

const SETTINGS = "config.toml"

const settingsIn = (home: string): Effect.Effect<string | undefined> =>
  Effect.promise(async () => (await readSmallFile(join(home, SETTINGS))) ?? undefined)

/** It searches the text, which keeps a TOML parser out of start-up. */
const isInstalledIn = (home: string, stateFolder: string): Effect.Effect<boolean> =>
  Effect.map(
    settingsIn(home),
    (text = "") =>
      text.includes(HOME_VARIABLE) &&
      [stateFolder, JSON.stringify(stateFolder)].some((it) => text.includes(it)),
  )

export const isUninstalledFrom = (home: string): Effect.Effect<boolean> =>
  Effect.map(settingsIn(home), (text) => text !== undefined && !/\bc3\b/.test(text))

/** Returns once the home's settings name the c3 that has this state folder. With no such home it never does. */
export const untilInstalled = Effect.fnUntraced(function* (home: string, stateFolder: string) {
  const changed = yield* Effect.makeLatch(true)
  const noted = (_: unknown, name: string | null): void => {
    if (name === SETTINGS) changed.unsafeOpen()
  }
  yield* Effect.acquireRelease(
    Effect.sync(() => Either.try(() => watch(home, { persistent: false }, noted).on("error", () => {}))),
    (watcher) => Effect.sync(() => Either.map(watcher, (it) => it.close())),
  )
  do yield* Effect.zipRight(changed.await, changed.close)
  while (!(yield* isInstalledIn(home, stateFolder)))
}, Effect.scoped)
