// `c3 daemon`: runs the broker under its lock until it is stopped.
import { stoppedMarker } from "@c3/adapter/folders"
import { isVersioned } from "@c3/adapter/lastingPaths"
import { ALREADY_RUNNING } from "@c3/adapter/spawnDaemon"
import { type HeldLock, holdLock, openSqlite } from "@c3/client/Lock"
import { keepLastingPaths } from "@c3/client/NodeShim"
import { fail, print } from "@c3/client/Output"
import { startedBrokerLayer } from "@c3/core/Broker"
import { Config, coreSection, loadConfig } from "@c3/core/runtime/Config"
import { allFeatures, allSections } from "@c3/core/runtime/Feature"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { configFile, logFile, Paths } from "@c3/core/runtime/Paths"
import { VERSION } from "@c3/core/runtime/Version"
import { close, drain } from "@c3/core/status/Restart"
import { Store } from "@c3/core/store/Store"
import { installers } from "@c3/hosts/Hosts"
import { openSockets } from "@c3/ipc/Feature"
import { refuse } from "@c3/util/Refusal"
import { Effect, Exit, Fiber, Layer, RuntimeFlags } from "effect"
import { existsSync, rmSync } from "node:fs"
import { setFlagsFromString } from "node:v8"
import { repointService } from "../service/Service.ts"
import { watchConfig } from "./ConfigWatch.ts"
import { armWatchdog, exit, prepareRestart, STOP_WATCHDOG_SECONDS } from "./Exit.ts"
import { reportNote, watchFolders } from "./FolderWatch.ts"
import { logLayer } from "./Log.ts"
import { holdLockAsService } from "./ServiceLock.ts"

const UNWRITABLE =
  "c3 cannot write its database, so a restart would lose unsent answers. Free some space first, or use: c3 stop"

/** In the hosts and the service, replaces paths to Node and c3 that are gone or that an upgrade would remove. */
const repointWiring = Effect.gen(function* () {
  const paths = yield* Paths
  const isStale = (path: string): boolean =>
    path !== paths.node && path !== paths.launcher && (!existsSync(path) || isVersioned(path))
  yield* keepLastingPaths
  const service = { label: "The service", repoint: () => repointService(isStale) }
  for (const { label, repoint } of [...installers, service]) {
    const result = yield* Effect.either(repoint(process.env, isStale))
    if (result._tag === "Left") yield* Effect.logInfo(`${label} keeps its wiring. ${result.left.message}`)
    else if (result.right)
      yield* Effect.logInfo(`${label} now runs c3 through a path that outlasts a Node upgrade`)
  }
}).pipe(Effect.catchAll(({ message }) => Effect.logWarning(message)))

/** Serves until it is told to stop or restart, and returns which. */
const serve = Effect.fnUntraced(function* (lock: HeldLock) {
  const [paths, store, lifecycle, config] = yield* Effect.all([Paths, Store, Lifecycle, Config])
  yield* lifecycle.guardRestart(
    Effect.suspend(() => (store.trouble()?.kind === "unwritable" ? refuse(UNWRITABLE) : Effect.void)),
  )
  yield* lifecycle.guardRestart(Effect.provideService(prepareRestart, Paths, paths))
  yield* watchConfig
  yield* openSockets
  // In a burst V8 takes messages for long-lived objects and allocates them in the old heap, which doubles GC time.
  setFlagsFromString("--no-allocation-site-pretenuring")
  rmSync(stoppedMarker(paths), { force: true })
  yield* Effect.forkScoped(Effect.zipRight(reportNote, repointWiring))
  yield* Effect.logInfo(`c3 ${VERSION} started with pid ${process.pid}`)
  yield* print(`c3 is running (pid ${process.pid}). Its log is ${logFile(paths)}`)

  const restart = Effect.gen(function* () {
    yield* lifecycle.restartRequested
    armWatchdog(paths, config.read(coreSection).restart_watchdog_seconds, "restart")
    yield* Effect.logInfo("c3 is draining for a restart")
    yield* drain
    return "restart" as const
  })
  const stop = Effect.as(lifecycle.stop.await, "stop" as const)
  return yield* Effect.onExit(
    Effect.raceFirst(Effect.raceFirst(restart, stop), watchFolders(lock)),
    (result) => {
      if (!(Exit.isSuccess(result) && result.value === "restart"))
        armWatchdog(paths, STOP_WATCHDOG_SECONDS, "stop")
      return Effect.zipRight(
        Effect.logInfo("c3 is stopping"),
        Effect.flatMap(Effect.forkDaemon(close), Fiber.join),
      )
    },
  )
}, Effect.scoped)

/** Does what could stop a broker from starting, without taking the lock or changing anything. */
export const checkDaemon = Effect.fnUntraced(function* () {
  ;(yield* openSqlite(":memory:")).close()
  yield* loadConfig(configFile(yield* Paths), yield* allSections)
  yield* print("c3 can start.")
})

export const runDaemon = Effect.fnUntraced(
  function* () {
    const paths = yield* Paths
    const broker = Layer.provideMerge(
      startedBrokerLayer(yield* allFeatures, { degradable: true }),
      Layer.merge(logLayer(paths), RuntimeFlags.disableRuntimeMetrics),
    )
    const ending = yield* Effect.scoped(
      Effect.flatMap(process.env.C3_SERVICE ? holdLockAsService(paths) : holdLock(paths), (lock) =>
        lock ? Effect.provide(serve(lock), broker) : Effect.succeed("stop" as const),
      ),
    )
    exit(paths, ending)
  },
  Effect.catchTag("AlreadyRunning", ({ message }) => fail(ALREADY_RUNNING, message)),
)
