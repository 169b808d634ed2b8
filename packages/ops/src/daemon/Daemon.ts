import { claimFolder, stoppedMarker } from "@c3/adapter/folders"
import { ALREADY_RUNNING } from "@c3/adapter/spawnDaemon"
import { Restart, Stop, StoreTrouble } from "@c3/client/BrokerApi"
import { markStopped } from "@c3/client/BrokerProcess"
import { type HeldLock, holdLock, openSqlite } from "@c3/client/Lock"
import { print } from "@c3/client/Output"
import { startedBrokerLayer } from "@c3/core/Broker"
import { Config, coreSection, loadConfig } from "@c3/core/runtime/Config"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { allFeatures, allSections, type Features } from "@c3/core/runtime/Feature"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { configFile, type Folders, logFile, Paths } from "@c3/core/runtime/Paths"
import { VERSION } from "@c3/core/runtime/Version"
import { close, drain } from "@c3/core/status/Restart"
import { Store } from "@c3/core/store/Store"
import { openSockets } from "@c3/ipc/Feature"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Console, Effect, Exit, Fiber, Layer, RuntimeFlags } from "effect"
import { chmodSync, existsSync, rmSync } from "node:fs"
import { setFlagsFromString } from "node:v8"
import { watchConfig } from "./ConfigWatch.ts"
import { armWatchdog, exit, STOP_WATCHDOG_SECONDS } from "./Exit.ts"
import { logLayer } from "./Log.ts"
import { prepareRestart } from "./Successor.ts"
import { holdLockAsService } from "./Supervised.ts"
import { leaveNote, passOnNote, repointWiring, watchFolders } from "./Upkeep.ts"

export const makePrivate = (folders: Folders): Effect.Effect<void, Refusal> =>
  Effect.try({
    try: () => {
      for (const folder of [folders.config, folders.state, folders.run]) claimFolder(folder)
      for (const folder of [folders.state, folders.run]) chmodSync(folder, 0o700)
      if (existsSync(configFile(folders))) chmodSync(configFile(folders), 0o600)
    },
    catch: (error) => refuse(`Cannot prepare c3's folders: ${(error as Error).message}`),
  })

/** Serves until it is told to stop or restart, and says which. */
const serve = Effect.fnUntraced(function* (lock: HeldLock) {
  const paths = yield* Paths
  const endpoints = yield* Endpoints
  const store = yield* Store
  const lifecycle = yield* Lifecycle
  const config = yield* Config
  const stopping = yield* Effect.makeLatch()
  const watchdogSeconds = (): number => config.read(coreSection).restart_watchdog_seconds
  // After the answer has been written.
  const soon = (action: Effect.Effect<void>): Effect.Effect<unknown> =>
    Effect.sync(() => setImmediate(() => Effect.runSync(action)))

  yield* endpoints.serve(Stop, () =>
    Effect.as(Effect.zipRight(markStopped(paths), soon(stopping.open)), { pid: process.pid }),
  )
  yield* endpoints.serve(StoreTrouble, () =>
    Effect.map(store.checkFile, () => ({ reason: store.trouble()?.reason })),
  )
  yield* endpoints.serve(Restart, () =>
    Effect.as(Effect.zipRight(lifecycle.canRestart, soon(lifecycle.requestRestart)), {
      pid: process.pid,
      watchdogSeconds: watchdogSeconds(),
    }),
  )
  yield* lifecycle.guardRestart(
    Effect.suspend(() =>
      store.trouble()?.kind === "unwritable"
        ? refuse(
            "c3 cannot write its database, so a restart would lose unsent answers. Free some space first, or use: c3 stop",
          )
        : Effect.void,
    ),
  )
  yield* lifecycle.guardRestart(Effect.provideService(prepareRestart, Paths, paths))
  yield* watchConfig
  yield* openSockets
  // In a burst V8 takes messages for long-lived objects and allocates them in the old heap, which doubles GC time.
  setFlagsFromString("--no-allocation-site-pretenuring")
  rmSync(stoppedMarker(paths), { force: true })
  yield* Effect.forkScoped(Effect.zipRight(passOnNote, repointWiring))
  yield* Effect.logInfo(`c3 ${VERSION} started with pid ${process.pid}`)
  yield* print(`c3 is running (pid ${process.pid}). Its log is ${logFile(paths)}`)

  const restart = Effect.gen(function* () {
    yield* lifecycle.restartRequested
    armWatchdog(paths, watchdogSeconds(), "restart")
    yield* Effect.logInfo("c3 is draining for a restart")
    yield* drain
    return "restart" as const
  })
  const forcedOut = Effect.flatMap(watchFolders(lock), (why) =>
    why === "replaced"
      ? Effect.as(leaveNote(paths, store.trouble()?.reason ?? ""), "restart" as const)
      : Effect.as(Effect.logError("Another broker has taken the lock"), "stop" as const),
  )
  const stop = Effect.as(stopping.await, "stop" as const)
  return yield* Effect.raceFirst(Effect.raceFirst(restart, stop), forcedOut).pipe(
    Effect.onExit((result) => {
      if (!(Exit.isSuccess(result) && result.value === "restart"))
        armWatchdog(paths, STOP_WATCHDOG_SECONDS, "stop")
      return Effect.zipRight(
        Effect.logInfo("c3 is stopping"),
        Effect.flatMap(Effect.forkDaemon(close), Fiber.join),
      )
    }),
  )
}, Effect.scoped)

/** Does what could stop a broker from starting, without taking the lock or changing anything. */
export const checkDaemon: Effect.Effect<void, Refusal, Features | Paths> = Effect.gen(function* () {
  ;(yield* openSqlite(":memory:")).close()
  yield* loadConfig(configFile(yield* Paths), yield* allSections)
  yield* print("c3 can start.")
})

/** Runs the broker until it is stopped. */
export const runDaemon: Effect.Effect<void, Refusal, Features | Paths> = Effect.gen(function* () {
  const paths = yield* Paths
  yield* makePrivate(paths)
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
}).pipe(
  Effect.catchTag("AlreadyRunning", ({ message }) =>
    Effect.zipRight(
      Console.error(message),
      Effect.sync(() => void (process.exitCode = ALREADY_RUNNING)),
    ),
  ),
)
