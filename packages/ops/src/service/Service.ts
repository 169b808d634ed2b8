// `c3 service`, which has the system start the broker at login.
import { ensureRunning, recordEnvironment, stopBroker } from "@c3/client/BrokerProcess"
import { installedService, serviceRecord, thisService } from "@c3/client/InstalledService"
import { print } from "@c3/client/Output"
import { confirm } from "@c3/client/Questions"
import { command, dryRun as dryRunFlag } from "@c3/core/runtime/CliCommand"
import { ok, warning } from "@c3/core/runtime/Finding"
import { nodeOf, Paths } from "@c3/core/runtime/Paths"
import { readText, writeText } from "@c3/util/JsonFile"
import { findProgram } from "@c3/util/Programs"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { rmSync } from "node:fs"

const FROM_NIX = "Home Manager installed the service, so it is left as it is. Change it with services.c3."

const whatItRuns = Effect.map(Paths, (paths) => `${nodeOf(paths)}\n${paths.launcher}\n`)

/** The Node and the launcher that the service manager runs. Empty if c3 did not install the service. */
export const installedCommand = Effect.flatMap(Paths, ({ state }) => readText(serviceRecord(state))).pipe(
  Effect.map((text = "") => text.split("\n").filter(Boolean)),
)

/** Replaces stale paths in the definition, and keeps the environment that it was installed with. */
export const repointService = Effect.fnUntraced(function* (isStale: (path: string) => boolean) {
  const paths = yield* Paths
  const [node, launcher] = yield* installedCommand
  if (!node || !launcher || ![node, launcher].some(isStale)) return false
  const { files, commandText, reload } = yield* thisService
  const [before, after] = [commandText(node, launcher), commandText(nodeOf(paths), paths.launcher)]
  let changed = false
  for (const { path } of files) {
    const text = yield* readText(path)
    if (!text?.includes(before)) continue
    yield* writeText(path, text.split(before).join(after))
    changed = true
  }
  if (!changed || !reload) return changed
  yield* reload
  yield* writeText(serviceRecord(paths.state), yield* whatItRuns)
  return true
})

const installService = Effect.fnUntraced(function* (dryRun: boolean) {
  const service = yield* thisService
  if (service.isFromNix) return [FROM_NIX]
  const { kind, files, enable, disable, advice } = service
  if (dryRun) return files.flatMap(({ path, text }) => [`Would write ${path}:`, text])
  if (yield* installedService) yield* Effect.ignore(disable)
  yield* recordEnvironment
  for (const { path, text } of files) yield* writeText(path, text)
  yield* enable.pipe(
    Effect.mapError(({ message }) =>
      refuse(
        `Wrote ${files[0]?.path}, but could not enable it. ${message}\nFix that, then run \`c3 service install\`. Meanwhile, \`c3 start\` starts c3 by hand.`,
      ),
    ),
  )
  yield* writeText(serviceRecord((yield* Paths).state), yield* whatItRuns)
  // The service takes over from a broker that was started another way.
  yield* stopBroker
  yield* ensureRunning
  return [`Installed the ${kind} ${files[0]?.path}. c3 is running.`, ...(advice ? [advice] : [])]
})

/** No lines when there is no service. */
export const uninstallService = Effect.fnUntraced(function* (dryRun: boolean) {
  const service = yield* installedService
  if (!service) return []
  if (service.isFromNix) return [FROM_NIX]
  const paths = service.files.map(({ path }) => path)
  if (!dryRun) {
    // It fails when the manager has already forgotten the service.
    yield* Effect.ignore(service.disable)
    for (const path of [...paths, serviceRecord((yield* Paths).state)]) rmSync(path, { force: true })
  }
  return [`${dryRun ? "Would remove" : "Removed"} the ${service.kind} ${paths[0]}.`]
})

export const checkService = Effect.gen(function* () {
  const service = yield* installedService
  if (!service)
    return yield* refuse(
      "No service is installed, so nothing starts c3 after a reboot until you open an agent. Run: c3 service install",
    )
  const { kind, isRunning } = service
  if (!service.isFromNix && (yield* readText(serviceRecord((yield* Paths).state))) !== (yield* whatItRuns)) {
    const message = `The ${kind} runs another copy of Node or c3. Run: c3 service install`
    return warning("Service", message, installService(false))
  }
  return (yield* isRunning)
    ? ok("Service", `The ${kind} is installed and running.`)
    : warning("Service", `The ${kind} is installed, but not running. Run: c3 start`)
}).pipe(Effect.catchAll(({ message }) => Effect.succeed(warning("Service", message))))

/** It is offered only where the system's service manager is installed. */
export const offerService = Effect.fnUntraced(function* () {
  const { manager } = yield* thisService
  if ((yield* installedService) || !findProgram(manager, process.env)) return
  const isWanted = yield* confirm("Start c3 at login, so that it is there after a reboot?", true)
  yield* print(
    ...(isWanted ? yield* installService(false) : ["To start c3 at login, run: c3 service install"]),
  )
})

export const serviceCommands = [
  command({
    name: "service install",
    summary: "Start the broker at login, and again after a crash",
    details: "It records your PATH, so run it again when that changes. --dry-run prints the definition.",
    params: { dryRun: dryRunFlag },
    run: ({ dryRun }) => Effect.flatMap(installService(dryRun), (lines) => print(...lines)),
  }),
  command({
    name: "service uninstall",
    summary: "Remove the service",
    params: { dryRun: dryRunFlag },
    run: ({ dryRun }) =>
      Effect.flatMap(uninstallService(dryRun), ([line]) => print(line ?? "The service is not installed.")),
  }),
  command({
    name: "service status",
    summary: "Say whether the service is installed and running",
    params: {},
    run: () => Effect.flatMap(checkService, ({ message }) => print(message)),
  }),
]
