// How a broker that a service manager runs takes the lock.
import { stoppedMarker } from "@c3/adapter/folders"
import { holdLock } from "@c3/client/Lock"
import type { Folders } from "@c3/core/runtime/Paths"
import { removePath } from "@c3/util/Files"
import { readText, writeText } from "@c3/util/JsonFile"
import { Console, Duration, Effect, Exit } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"

/** A run that lasts this long resets the count of crashes. */
const STABLE_AFTER = Duration.minutes(1)
const STANDBY_POLL = Duration.seconds(1)

/** Nothing after one crash, then 5 s, doubling up to 5 minutes. */
export const crashBackoff = (fastCrashes: number): Duration.Duration =>
  Duration.seconds(fastCrashes < 2 ? 0 : Math.min(300, 5 * 2 ** (fastCrashes - 2)))

/**
 * Backs off after fast crashes, the same on every system, and waits while another broker runs. Returns undefined
 * if c3 was stopped meanwhile.
 */
export const holdLockAsService = Effect.fnUntraced(function* (folders: Folders) {
  const crashFile = join(folders.state, "fast-crashes")
  const forgetCrashes = Effect.ignore(removePath(crashFile))
  const crashes = Number(yield* Effect.orElseSucceed(readText(crashFile), () => "0")) || 0
  const wait = crashBackoff(crashes)
  if (!Duration.isZero(wait))
    yield* Console.error(`c3 crashed ${crashes} times in a row, and starts in ${Duration.format(wait)}.`)
  yield* Effect.sleep(wait)
  const tryLock = Effect.catchTag(holdLock(folders), "AlreadyRunning", () => Effect.succeed(undefined))
  let lock = yield* tryLock
  while (!lock) {
    yield* Effect.sleep(STANDBY_POLL)
    if (existsSync(stoppedMarker(folders))) return undefined
    lock = yield* tryLock
  }
  yield* Effect.ignore(writeText(crashFile, String(crashes + 1)))
  yield* Effect.forkScoped(Effect.delay(forgetCrashes, STABLE_AFTER))
  yield* Effect.addFinalizer((exit) =>
    Exit.isSuccess(exit) || Exit.isInterrupted(exit) ? forgetCrashes : Effect.void,
  )
  return lock
})
