// Reloads the config when its file changes or on SIGHUP. A broken file is reported once, and changes nothing.
import { say } from "@c3/core/ports/Content"
import { Config } from "@c3/core/runtime/Config"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { supervise } from "@c3/core/runtime/Workers"
import { Status } from "@c3/core/status/Status"
import { Effect, Option } from "effect"
import { existsSync, watch } from "node:fs"
import { basename } from "node:path"
import { tellOperator } from "../Notices.ts"

/** Editors save in several steps. */
const SETTLE = "200 millis"

export const watchConfig = Effect.gen(function* () {
  const paths = yield* Paths
  const config = yield* Config
  const dirty = yield* Effect.makeLatch()
  const changed = (): void => dirty.unsafeOpen()

  const watcher = yield* Effect.option(
    Effect.try(() =>
      watch(paths.config, (_, name) => {
        if (name === basename(configFile(paths)) && existsSync(configFile(paths))) changed()
      }).on("error", () => {}),
    ),
  )
  if (Option.isSome(watcher)) yield* Effect.addFinalizer(() => Effect.sync(() => watcher.value.close()))
  else yield* Effect.logWarning("Cannot watch the config file. After a change, run: c3 reload")
  process.on("SIGHUP", changed)
  yield* Effect.addFinalizer(() => Effect.sync(() => process.off("SIGHUP", changed)))

  yield* (yield* Status).contribute(Effect.sync(() => ({ problems: [config.conflict() ?? []].flat() })))

  let reported: string | undefined
  const reload = Effect.gen(function* () {
    yield* Effect.ignore(config.reload)
    const problem = config.problem()
    if (problem === reported) return
    reported = problem
    if (problem === undefined) return
    yield* Effect.logWarning(problem)
    const content = say(`⚠️ The config was not reloaded, so the last good one is still in force. ${problem}`)
    yield* tellOperator(content, { priority: "notice", alert: true })
  })
  const edited = Effect.all([dirty.await, Effect.sleep(SETTLE), dirty.close])
  yield* Effect.forkScoped(Effect.forever(Effect.zipRight(edited, supervise("The config reload", reload))))
})
