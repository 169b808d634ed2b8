// The doctor's checks of Node, the database, the disk and file modes.
import { withBrokerStopped } from "@c3/client/BrokerProcess"
import { openSqlite } from "@c3/client/Lock"
import { failure, type Finding, type Findings, ok, warning } from "@c3/core/runtime/Finding"
import { configFile, databaseFile, type Folders, Paths } from "@c3/core/runtime/Paths"
import { isInside } from "@c3/util/Containment"
import { tryFiles } from "@c3/util/Files"
import { realPath } from "@c3/util/Folders"
import { ON_WINDOWS } from "@c3/util/system/Platform"
import { byteSize } from "@c3/util/Text"
import { Clock, Effect } from "effect"
import { accessSync, chmodSync, constants, existsSync, statSync } from "node:fs"
import { join } from "node:path"
import { findDamage, listBackups, openMigratedCopy, setAside } from "../backups/Backups.ts"
import { freeBytes, LOW_DISK_BYTES } from "../health/Health.ts"

const FULL_DISK_BYTES = 20 * 1024 ** 2

const checkNode: Findings = Effect.sync(() => {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number)
  // The launcher has already turned away anything older than 20.19.
  return major === 21 || (major === 22 && minor < 12)
    ? [failure("Node", `${process.version} is not supported. Install Node 20.19 or 22.12, or a newer one.`)]
    : [ok("Node", process.version)]
})

/** Modes mean nothing on Windows. A file takes its folder's permissions, and only the profile starts out private. */
const checkProfile = ({ config, state, run }: Folders): ReadonlyArray<Finding> => {
  const outside = [config, state, run].find((folder) => !isInside(realPath("~"), realPath(folder)))
  if (outside === undefined) return [ok("File modes", "c3's files are in your profile")]
  const fix = "Set C3_HOME to a folder in your profile, or check the folder's permissions."
  return [
    warning(
      "File modes",
      `${outside} is outside your profile, so other users may be able to read it. ${fix}`,
    ),
  ]
}

const checkModes: Findings = Effect.map(Paths, (paths) => {
  if (ON_WINDOWS) return checkProfile(paths)
  const files = [configFile(paths), `${configFile(paths)}.bak`, join(paths.config, "speech.env")]
  const exposed = [...files, paths.state, paths.run].filter(
    (path) => (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077,
  )
  if (exposed.length === 0) return [ok("File modes", "only you can read c3's files")]
  return exposed.map((path) => {
    const mode = files.includes(path) ? "600" : "700"
    const fix = tryFiles(`change the mode of ${path}`, () => chmodSync(path, mode))
    return failure("File modes", `Other users can read ${path}. Run: chmod ${mode} ${path}`, fix)
  })
})

const checkDisk: Findings = Effect.map(Paths, ({ state }) => {
  if (!existsSync(state)) return []
  const free = freeBytes(state)
  const level = free < FULL_DISK_BYTES ? failure : free < LOW_DISK_BYTES ? warning : ok
  return [level("Disk", `${byteSize(free)} free${level === ok ? "" : ` for ${state}. Free some space.`}`)]
})

const checkDatabase = Effect.gen(function* () {
  const paths = yield* Paths
  const path = databaseFile(paths)
  if (!existsSync(path)) return ok("Database", "none yet")
  if (yield* Effect.isFailure(Effect.try(() => accessSync(path, constants.R_OK | constants.W_OK))))
    return failure("Database", `You cannot read and write ${path}. Make it yours with chown and chmod 600.`)
  const damage = yield* findDamage(path)
  if (damage === undefined)
    return yield* Effect.match(Effect.scoped(openMigratedCopy(path)), {
      onSuccess: () => ok("Database", `sound, ${byteSize(statSync(path).size)}`),
      onFailure: ({ message }) => failure("Database", message),
    })
  if (/full|I\/O|locked|readonly/.test(damage))
    return failure("Database", `${path} cannot be read: ${damage}. Check the disk.`)
  const damaged = `${path} is damaged: ${damage}.`
  if (listBackups(paths).length > 0)
    return failure("Database", `${damaged} To set it aside and use the latest backup, run: c3 restore`)
  return failure(
    "Database",
    `${damaged} There is no backup; \`c3 doctor --fix\` sets it aside and starts afresh.`,
    withBrokerStopped(setAside(paths, yield* Clock.currentTimeMillis)),
  )
})

const checkStore: Findings = Effect.gen(function* () {
  ;(yield* openSqlite(":memory:")).close()
  return [ok("SQLite addon", "loads"), yield* checkDatabase]
}).pipe(Effect.catchAll(({ message }) => Effect.succeed([failure("SQLite addon", message)])))

export const systemChecks: ReadonlyArray<Findings> = [checkNode, checkStore, checkDisk, checkModes]
