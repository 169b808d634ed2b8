import { openSqlite } from "@c3/client/Lock"
import { withBrokerStopped } from "@c3/client/WithBrokerStopped"
import { allTables } from "@c3/core/runtime/Feature"
import { type Check, failure, ok, warning } from "@c3/core/runtime/Finding"
import { configFile, databaseFile, Paths } from "@c3/core/runtime/Paths"
import { migrate, openDatabase } from "@c3/core/store/Database"
import { refuse } from "@c3/util/Refusal"
import { Clock, Effect } from "effect"
import { accessSync, chmodSync, constants, existsSync, statSync } from "node:fs"
import { join } from "node:path"
import { findDamage, listBackups, setAside } from "../backups/Backups.ts"
import { freeBytes, gigabytes, LOW_DISK_BYTES } from "../health/Health.ts"

const FULL_DISK_BYTES = 20 * 1024 ** 2

export const checkNode: Check = Effect.sync(() => {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number)
  // The launcher has already turned away anything older than 20.19.
  return major === 21 || (major === 22 && minor < 12)
    ? [failure("Node", `${process.version} is not supported. Install Node 20.19 or 22.12, or a newer one.`)]
    : [ok("Node", process.version)]
})

export const checkModes: Check = Effect.map(Paths, (paths) => {
  const wanted = [
    ...[configFile(paths), `${configFile(paths)}.bak`, join(paths.config, "speech.env")].map(
      (path) => [path, 0o600] as const,
    ),
    ...[paths.state, paths.run].map((path) => [path, 0o700] as const),
  ]
  const exposed =
    process.platform === "win32"
      ? []
      : wanted.filter(([path]) => (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077)
  if (exposed.length === 0) return [ok("File modes", "only you can read c3's files")]
  return exposed.map(([path, mode]) =>
    failure(
      "File modes",
      `Other users can read ${path}. Run: chmod ${mode.toString(8)} ${path}`,
      Effect.try({ try: () => chmodSync(path, mode), catch: (error) => refuse((error as Error).message) }),
    ),
  )
})

export const checkDisk: Check = Effect.map(Paths, ({ state }) => {
  if (!existsSync(state)) return []
  const free = freeBytes(state)
  const level = free < FULL_DISK_BYTES ? failure : free < LOW_DISK_BYTES ? warning : ok
  return [level("Disk", `${gigabytes(free)} free${level === ok ? "" : ` for ${state}. Free some space.`}`)]
})

const checkDatabase: Check = Effect.gen(function* () {
  const paths = yield* Paths
  const path = databaseFile(paths)
  if (!existsSync(path)) return [ok("Database", "none yet")]
  if (yield* Effect.isFailure(Effect.try(() => accessSync(path, constants.R_OK | constants.W_OK))))
    return [failure("Database", `You cannot read and write ${path}. Make it yours with chown and chmod 600.`)]
  const damage = yield* findDamage(path)
  if (damage !== undefined && /full|I\/O|locked|readonly/.test(damage))
    return [failure("Database", `${path} cannot be read: ${damage}. Check the disk.`)]
  if (damage !== undefined) {
    const startAfresh = withBrokerStopped(
      Effect.flatMap(Clock.currentTimeMillis, (now) => setAside(paths, now)),
    )
    return listBackups(paths).length > 0
      ? [
          failure(
            "Database",
            `${path} is damaged: ${damage}. To set it aside and use the latest backup, run: c3 restore`,
          ),
        ]
      : [
          failure(
            "Database",
            `${path} is damaged: ${damage}. There is no backup; \`c3 doctor --fix\` sets it aside and starts afresh.`,
            startAfresh,
          ),
        ]
  }
  // Migrating a copy in memory shows whether this c3 can use it, and changes nothing.
  return yield* openDatabase(path).pipe(
    Effect.flatMap(({ image }) => Effect.flatMap(image, openDatabase)),
    Effect.flatMap((copy) => Effect.flatMap(allTables, (tables) => migrate(copy, tables))),
    Effect.match({
      onSuccess: () => [ok("Database", `sound, ${(statSync(path).size / 1024 ** 2).toFixed(1)} MB`)],
      onFailure: ({ message }) => [failure("Database", message)],
    }),
    Effect.scoped,
  )
})

export const checkStore: Check = Effect.matchEffect(openSqlite(":memory:"), {
  onFailure: ({ message }) => Effect.succeed([failure("SQLite addon", message)]),
  onSuccess: (database) => {
    database.close()
    return Effect.map(checkDatabase, (findings) => [ok("SQLite addon", "loads"), ...findings])
  },
})
