// Starts, stops and restarts the broker's process.
import { environmentFile, startLog, stoppedMarker } from "@c3/adapter/folders"
import {
  ALREADY_RUNNING,
  environmentToRecord,
  recordedEnvironment,
  spawnDaemon,
} from "@c3/adapter/spawnDaemon"
import { controlSocket, type Folders, logFile, Paths, pidFile } from "@c3/core/runtime/Paths"
import { readText, writeText } from "@c3/util/JsonFile"
import { isAlive } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { isListening } from "@c3/util/Sockets"
import { dialAddress, ON_WINDOWS } from "@c3/util/system/Platform"
import { commandLineOf } from "@c3/util/system/System"
import { Duration, Effect, Schedule, Struct } from "effect"
import { rmSync } from "node:fs"
import { Restart, Stop } from "./BrokerApi.ts"
import { callBroker, NotRunning } from "./ControlClient.ts"
import { installedService } from "./InstalledService.ts"
import { holdLock, isLocked, writeInRunFolder } from "./Lock.ts"
import { keepLastingPaths } from "./NodeShim.ts"

const STOP_SECONDS = 20
const socketWait = Schedule.upTo(Schedule.spaced("100 millis"), "3 seconds")
const readinessPoll = Schedule.spaced("25 millis")

export const isRunning: Effect.Effect<boolean, never, Paths> = Effect.flatMap(Paths, (paths) =>
  isListening(dialAddress(controlSocket(paths))),
)

const record = (env: NodeJS.ProcessEnv): Effect.Effect<void, Refusal, Paths> =>
  Effect.flatMap(Paths, (paths) => writeText(environmentFile(paths), `${JSON.stringify(env, null, 2)}\n`))

/** Saves the PATH and settings that a daemon gets when an adapter starts it. Setup and install call this. */
export const recordEnvironment: Effect.Effect<void, Refusal, Paths> = Effect.suspend(() =>
  Effect.zipRight(record(environmentToRecord(process.env)), keepLastingPaths),
)

/** The variables of a broker that runs in the background, which has none of this shell's. */
export const brokerEnvironment = Effect.map(Paths, recordedEnvironment)

/** Removes these variables from the record, and returns those that were in it. */
export const forgetRecorded = Effect.fnUntraced(function* (names: ReadonlyArray<string>) {
  const recorded = yield* brokerEnvironment
  const found = names.filter((name) => name in recorded)
  if (found.length > 0) yield* record(Struct.omit(recorded, ...found))
  return found
})

const untilRunning = Effect.repeat(isRunning, { schedule: readinessPoll, until: (running) => running })
const comesUpSoon = Effect.isSuccess(Effect.timeout(untilRunning, "5 seconds"))

/** Starts the service or else a detached daemon, unless one runs, and returns when it answers. */
export const ensureRunning: Effect.Effect<void, Refusal, Paths> = Effect.gen(function* () {
  if (yield* isRunning) return
  const paths = yield* Paths
  const service = yield* installedService
  if (service) {
    rmSync(stoppedMarker(paths), { force: true })
    if ((yield* Effect.isSuccess(service.start)) && (yield* comesUpSoon)) return
  }
  const logged = (yield* readText(startLog(paths))) ?? ""
  const child = yield* Effect.try({
    try: () => spawnDaemon(paths, paths.launcher),
    catch: (error) => refuse(`c3 could not start: ${(error as Error).message}`),
  })
  const died = Effect.async<void>((resume) => {
    child
      .on("error", () => resume(Effect.void))
      .on("exit", (code) => code !== ALREADY_RUNNING && resume(Effect.void))
  }).pipe(
    Effect.zipRight(readText(startLog(paths))),
    Effect.flatMap((log = "") =>
      refuse(`c3 could not start. ${(log.startsWith(logged) ? log.slice(logged.length) : log).trim()}`),
    ),
  )
  yield* Effect.timeoutFail(Effect.raceFirst(untilRunning, died), {
    duration: "30 seconds",
    onTimeout: () => refuse("c3 did not answer within 30 seconds. To see why, run: c3 daemon"),
  })
})

/** Keeps running adapters from starting another broker. */
export const markStopped = (folders: Folders): Effect.Effect<void> =>
  writeInRunFolder(folders, stoppedMarker(folders), "")

const awaitExit = Effect.fnUntraced(function* (pid: number, seconds: number) {
  const paths = yield* Paths
  // A process that nobody has reaped yet would still look alive, so this goes by its pid file, or else the lock.
  const stillThere = Effect.flatMap(readText(pidFile(paths)), (text) => {
    if (!isAlive(pid)) return Effect.succeed(false)
    return text ? Effect.succeed(Number(text) === pid) : isLocked(paths)
  })
  yield* Effect.timeoutFail(Effect.repeat(stillThere, { schedule: readinessPoll, while: (there) => there }), {
    duration: Duration.seconds(seconds),
    onTimeout: () =>
      refuse(
        `c3 (pid ${pid}) has not stopped after ${seconds} seconds. End it with: ${ON_WINDOWS ? "taskkill /f /pid" : "kill -9"} ${pid}`,
      ),
  })
})

/** Calls the broker. One that holds the lock and has no socket is starting, or about to bind again, so it waits. */
export const callLockHolder: typeof callBroker = (endpoint, body) =>
  Effect.retry(callBroker(endpoint, body), {
    while: (error) => (error instanceof NotRunning ? Effect.flatMap(Paths, isLocked) : Effect.succeed(false)),
    schedule: socketWait,
  })

/** The broker that holds the lock, if its pid can be found without asking it. */
const findLockHolder = Effect.gen(function* () {
  const paths = yield* Paths
  const read = (path: string) => Effect.orElseSucceed(readText(path), () => undefined)
  const log = (yield* read(logFile(paths))) ?? ""
  const logged = [...log.matchAll(/^\S+ INFO c3 \S+ started with pid (\d+)/gm)].at(-1)?.[1]
  const pid = Number((yield* read(pidFile(paths))) || logged)
  const args = isAlive(pid) ? yield* commandLineOf(pid) : ""
  const isBroker = /c3(\.cjs)?"? (daemon|up)$|c3-broker(\.cjs)?"?( daemon)?$/.test(args)
  return isBroker ? pid : undefined
})

const stopBySignal = Effect.gen(function* () {
  const paths = yield* Paths
  yield* markStopped(paths)
  if (!(yield* isLocked(paths))) return false
  const pid = yield* findLockHolder
  if (pid === undefined)
    return yield* refuse(
      `Another c3 process is using ${paths.state}, and does not answer. Wait for it to finish, or end it.`,
    )
  yield* Effect.ignore(Effect.try(() => process.kill(pid, "SIGTERM")))
  yield* awaitExit(pid, STOP_SECONDS)
  return true
})

/** Stops the daemon, and keeps running adapters from starting another. False when none ran. */
export const stopBroker: Effect.Effect<boolean, Refusal, Paths> = callLockHolder(Stop, {}).pipe(
  Effect.timeoutFail({ duration: Duration.seconds(10), onTimeout: () => new NotRunning() }),
  Effect.flatMap(({ pid }) => Effect.as(awaitExit(pid, STOP_SECONDS), true)),
  Effect.catchTag("NotRunning", () => stopBySignal),
)

/** Drains the daemon, and returns when the next one answers. */
export const restartBroker: Effect.Effect<void, Refusal | NotRunning, Paths> = Effect.gen(function* () {
  const { pid, watchdogSeconds } = yield* callLockHolder(Restart, {})
  yield* awaitExit(pid, watchdogSeconds + 1)
  // The daemon or its service starts the next one. Starting one here too is only to learn why that failed.
  yield* comesUpSoon
  yield* ensureRunning
})

/** Stops the broker and holds its lock meanwhile, then starts it again if it ran. */
export const withBrokerStopped = Effect.fnUntraced(function* <A, R>(action: Effect.Effect<A, Refusal, R>) {
  const wasRunning = yield* stopBroker
  const result = yield* Effect.either(Effect.scoped(Effect.zipRight(holdLock(yield* Paths), action)))
  if (wasRunning) yield* ensureRunning
  return yield* Effect.mapError(result, ({ message }) => refuse(message))
})
