import { stopBroker } from "@c3/client/BrokerProcess"
import { print } from "@c3/client/Output"
import { requireYes } from "@c3/client/Questions"
import { Paths } from "@c3/core/runtime/Paths"
import { installers } from "@c3/hosts/Installers"
import { wiringOf } from "@c3/hosts/shared/Wiring"
import { refuse } from "@c3/util/Refusal"
import { Effect, Either } from "effect"
import { uninstallService } from "../service/Service.ts"
import { dataPaths, describePurge, purge as purgeData } from "./Purge.ts"

/** Takes c3 out of every host and the service manager. One that fails does not stop the rest, but keeps the data. */
export const uninstallEverything = Effect.fnUntraced(function* (
  purge: boolean,
  dryRun: boolean,
  yes: boolean,
) {
  const paths = yield* Paths
  if (purge) yield* print(...(yield* describePurge(paths)))
  if (purge && !dryRun) yield* requireYes(yes, "Delete c3's data?")
  const failures: Array<string> = []
  const { env } = process
  const steps = [
    ...installers.map((installer) =>
      Effect.flatMap(wiringOf(installer, env), (wiring) =>
        wiring === "absent" ? Effect.succeed([]) : installer.uninstall({ dryRun, env }),
      ),
    ),
    uninstallService(dryRun),
  ]
  for (const step of steps) {
    const result = yield* Effect.either(step)
    if (Either.isLeft(result)) failures.push(result.left.message)
    else if (result.right.length > 0) yield* print(...result.right)
  }
  if (!dryRun && (yield* stopBroker)) yield* print("Stopped the broker.")
  if (failures.length > 0)
    return yield* refuse([...failures, "Your data is kept. Mend that, and run this again."].join("\n"))
  for (const path of purge && dryRun ? dataPaths(paths) : []) yield* print(`Would delete ${path}`)
  if (dryRun) return yield* print("Would stop the broker, if it runs. Nothing was changed.")
  yield* print(
    ...(purge ? yield* purgeData(paths) : []),
    purge
      ? "c3 is unwired, and its data is gone."
      : "c3 is unwired. Its config and data are kept; --purge deletes them.",
    "To remove the program too: npm uninstall -g c3-broker",
  )
})
