// The broker's periodic check for a new release.
import { say } from "@c3/core/ports/Content"
import { Config } from "@c3/core/runtime/Config"
import { nodeOf, Paths } from "@c3/core/runtime/Paths"
import { VERSION } from "@c3/core/runtime/Version"
import { supervise } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { Clock, Duration, Effect, Schedule } from "effect"
import { spawn } from "node:child_process"
import { dirname } from "node:path"
import { tellOperator } from "../Notices.ts"
import { opsSection } from "../Settings.ts"
import { updatedElsewhere } from "./Installation.ts"
import { findNewer } from "./Releases.ts"

const FIRST_CHECK = "5 seconds"
const updateCheck = Schedule.spaced("6 hours")
const ANNOUNCED = "update:announced"
const TRIED = "update:tried"
const ATTEMPTED = "update:attempted"

/** With a release address set, says once that a release is out, or with `auto_update` installs it. */
export const watchForUpdates = Effect.gen(function* () {
  const [paths, config, store] = yield* Effect.all([Paths, Config, Store])
  const tell = (text: string) => tellOperator(say(text))

  /** Not `execute`: the updater restarts this broker, so it must outlive it. This ends only if it gave up early. */
  const install = Effect.async<void>((resume) => {
    spawn(nodeOf(paths), [paths.launcher, "update"], { detached: true, stdio: "ignore", windowsHide: true })
      .on("error", () => resume(Effect.void))
      .on("exit", () => resume(Effect.void))
      .unref()
  })

  const reportAttempt = Effect.gen(function* () {
    const version = yield* store.get(ATTEMPTED)
    if (!version) return
    yield* tell(
      version === VERSION
        ? `⬆️ c3 has updated itself to ${VERSION}.`
        : `⚠️ c3 could not update itself to ${version}. To see why, run: c3 update`,
    )
    yield* store.set(ATTEMPTED, "")
  })

  /** Stores the value, and returns whether it is new. */
  const isFirst = (key: string, value: string): Effect.Effect<boolean> =>
    Effect.flatMap(store.get(key), (known) => Effect.as(store.set(key, value), known !== value))

  const check = Effect.gen(function* () {
    yield* reportAttempt
    const settings = config.read(opsSection)
    const release = settings.update_url && !store.trouble() ? yield* findNewer(settings) : undefined
    if (!release) return
    const elsewhere = updatedElsewhere(dirname(paths.dist))
    if (!settings.auto_update || elsewhere) {
      if (!(yield* isFirst(ANNOUNCED, release.version))) return
      return yield* tell(
        `⬆️ c3 ${release.version} is out; this is ${VERSION}. ${elsewhere ?? "At the desk, run: c3 update"}`,
      )
    }
    // Once a day, since a release that fails restarts the broker, which then checks again.
    const day = Math.floor(Duration.toDays(yield* Clock.currentTimeMillis))
    if (!(yield* isFirst(TRIED, `${release.version} on day ${day}`))) return
    yield* store.set(ATTEMPTED, release.version)
    yield* install
    yield* reportAttempt
  }).pipe(Effect.catchAll(({ message }) => Effect.logWarning(`The check for updates failed. ${message}`)))

  yield* supervise("The check for updates", check).pipe(
    Effect.repeat(updateCheck),
    Effect.delay(FIRST_CHECK),
    Effect.forkScoped,
  )
})
