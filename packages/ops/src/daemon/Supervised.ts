import { stoppedMarker } from "@c3/adapter/folders"
import { holdLock } from "@c3/client/Lock"
import type { Folders } from "@c3/core/runtime/Paths"
import { readText, writeText } from "@c3/util/JsonFile"
import { Console, Duration, Effect, Exit } from "effect"
import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"

/** A run that lasts this long was no fast crash. */
const STABLE_AFTER = Duration.minutes(1)
const STANDBY_POLL = Duration.seconds(1)

/** Nothing after one crash, then 5 s, doubling up to 5 minutes. */
export const crashBackoff = (fastCrashes: number): Duration.Duration =>
  Duration.seconds(fastCrashes < 2 ? 0 : Math.min(300, 5 * 2 ** (fastCrashes - 2)))

const crashFile = (folders: Folders): string => join(folders.state, "fast-crashes")

const forgetCrashes = (folders: Folders): Effect.Effect<void> =>
  Effect.ignore(Effect.try(() => rmSync(crashFile(folders), { force: true })))

/**
 * Takes the lock for a daemon that a service manager runs. It backs off after fast crashes, the same on every
 * system, and stands by while another broker runs. Undefined when c3 was stopped meanwhile.
 */
export const holdLockAsService = Effect.fnUntraced(function* (folders: Folders) {
  const crashes = Number(yield* Effect.orElseSucceed(readText(crashFile(folders)), () => "0")) || 0
  const wait = crashBackoff(crashes)
  if (!Duration.isZero(wait))
    yield* Console.error(`c3 crashed ${crashes} times in a row, and starts in ${Duration.format(wait)}.`)
  yield* Effect.sleep(wait)
  const tryLock = Effect.catchTag(holdLock(folders), "AlreadyRunning", () => Effect.succeed(undefined))
  const isStopped = (): boolean => existsSync(stoppedMarker(folders))
  let lock = yield* tryLock
  while (!lock) {
    yield* Effect.sleep(STANDBY_POLL)
    if (isStopped()) return undefined
    lock = yield* tryLock
  }
  yield* Effect.ignore(writeText(crashFile(folders), String(crashes + 1)))
  yield* Effect.forkScoped(Effect.delay(forgetCrashes(folders), STABLE_AFTER))
  yield* Effect.addFinalizer((exit) =>
    Exit.isSuccess(exit) || Exit.isInterrupted(exit) ? forgetCrashes(folders) : Effect.void,
  )
  return lock
})
