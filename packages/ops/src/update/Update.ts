// `c3 update`: installs the newest release, and rolls back if it does not start.
import { StoreTrouble } from "@c3/client/BrokerApi"
import { ensureRunning, isRunning, restartBroker, stopBroker } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { openConfig } from "@c3/client/Setup"
import { databaseFile, Paths } from "@c3/core/runtime/Paths"
import { VERSION } from "@c3/core/runtime/Version"
import { installers } from "@c3/hosts/Hosts"
import { runProgram } from "@c3/util/Processes"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { dirname } from "node:path"
import { backUp } from "../backups/Backups.ts"
import { opsSection } from "../Settings.ts"
import { prepareBuild, updatedElsewhere } from "./Installation.ts"
import { fetchPackage, findNewer } from "./Releases.ts"

/** The new build's installers run, since a plugin or a hook may have changed. */
const refreshHosts = Effect.gen(function* () {
  const { launcher } = yield* Paths
  for (const { host, label, isWired } of installers)
    yield* runProgram([process.execPath, launcher, "install", host], { timeout: 180_000 }).pipe(
      Effect.whenEffect(isWired),
      Effect.catchAll(({ message }) => print(`${label} keeps its old wiring. ${message}`)),
    )
})

/** A broker whose migration fails still answers, in degraded mode. */
const requireStore = Effect.flatMap(callBroker(StoreTrouble, {}), ({ reason }) =>
  reason === undefined ? Effect.void : Effect.zipRight(stopBroker, refuse(reason)),
)

export const update = Effect.fnUntraced(function* ({ check: onlyCheck }: { check: boolean }) {
  const paths = yield* Paths
  const root = dirname(paths.dist)
  const elsewhere = updatedElsewhere(root)
  const source = (yield* openConfig(opsSection)).read(opsSection)
  if (elsewhere && !(onlyCheck && source.update_url)) return yield* refuse(elsewhere)
  const release = yield* findNewer(source)
  if (!release) return yield* print(`c3 ${VERSION} is up to date.`)
  if (onlyCheck)
    return yield* print(`c3 ${release.version} is out; this is ${VERSION}. ${elsewhere ?? "Run: c3 update"}`)

  const { apply, revert } = yield* prepareBuild(root, release.version, yield* fetchPackage(release))
  if (existsSync(databaseFile(paths))) yield* backUp(paths)
  const wasRunning = yield* isRunning
  const rollBack = Effect.fnUntraced(function* ({ message }: { readonly message: string }) {
    yield* revert
    yield* Effect.mapError(ensureRunning, (second) =>
      refuse(
        `c3 ${VERSION} is back in place, but does not start either. ${second.message}\nThe database was backed up first: c3 restore`,
      ),
    )
    return yield* refuse(`c3 ${release.version} did not start, so ${VERSION} is back. ${message}`)
  })
  yield* apply
  if (wasRunning) yield* Effect.catchAll(Effect.zipRight(restartBroker, requireStore), rollBack)
  yield* refreshHosts
  yield* print(`Updated c3 from ${VERSION} to ${release.version}${wasRunning ? ", and restarted it" : ""}.`)
}, Effect.scoped)
