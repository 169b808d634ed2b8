import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { Config } from "@c3/core/runtime/Config"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { supervise } from "@c3/core/runtime/Workers"
import { Status } from "@c3/core/status/Status"
import { Duration, Effect } from "effect"
import { existsSync, watch } from "node:fs"
import { basename } from "node:path"

/** Editors save in several steps. */
const SETTLE = Duration.millis(200)

/** Reloads when the file changes or on SIGHUP. A broken file is reported once, and changes nothing. */
export const watchConfig = Effect.gen(function* () {
  const paths = yield* Paths
  const config = yield* Config
  const channels = yield* Channels
  const outbox = yield* Outbox
  const dirty = yield* Effect.makeLatch()
  const changed = (): void => dirty.unsafeOpen()

  yield* Effect.acquireRelease(
    Effect.sync(() => process.on("SIGHUP", changed)),
    () => Effect.sync(() => process.off("SIGHUP", changed)),
  )
  yield* Effect.acquireRelease(
    Effect.try(() =>
      watch(paths.config, (_, name) => {
        if (name === basename(configFile(paths)) && existsSync(configFile(paths))) changed()
      }).on("error", () => {}),
    ),
    (watcher) => Effect.sync(() => watcher.close()),
  ).pipe(
    Effect.catchAll(() => Effect.logWarning("Cannot watch the config file. After a change, run: c3 reload")),
  )

  yield* (yield* Status).contribute(Effect.sync(() => ({ problems: [config.conflict() ?? []].flat() })))

  let reported: string | undefined
  const reload = Effect.gen(function* () {
    yield* Effect.ignore(config.reload)
    const problem = config.problem()
    if (problem === reported) return
    reported = problem
    if (problem === undefined) return
    yield* Effect.logWarning(problem)
    const route = yield* channels.operatorRoute()
    const content = say(`⚠️ The config was not reloaded, so the last good one is still in force. ${problem}`)
    if (route) yield* outbox.post(route.id, content, { priority: "notice", alert: true })
  })
  yield* Effect.all([
    dirty.await,
    Effect.sleep(SETTLE),
    dirty.close,
    supervise("The config reload", reload),
  ]).pipe(Effect.forever, Effect.forkScoped)
})
