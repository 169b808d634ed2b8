// `c3 uninstall`.
import { stopBroker } from "@c3/client/BrokerProcess"
import { print } from "@c3/client/Output"
import { requireYes } from "@c3/client/Questions"
import { Paths } from "@c3/core/runtime/Paths"
import { findInstaller, installers } from "@c3/hosts/Installers"
import { refuse } from "@c3/util/Refusal"
import { Effect, Either } from "effect"
import { uninstallService } from "../service/Service.ts"
import { dataPaths, describePurge, purge as purgeData } from "./Purge.ts"

type Flags = { host: string | undefined } & Record<"purge" | "dryRun" | "yes", boolean>

/** With no host, one step that fails does not stop the rest, but keeps the data. */
export const uninstall = Effect.fnUntraced(function* ({ host, purge, dryRun, yes }: Flags) {
  if (host !== undefined) {
    if (purge) return yield* refuse("--purge deletes all of c3's data, so it takes no host.")
    return yield* print(...(yield* (yield* findInstaller(host)).uninstall({ dryRun })))
  }
  const paths = yield* Paths
  if (purge) yield* print(...(yield* describePurge(paths)))
  if (purge && !dryRun) yield* requireYes(yes, "Delete c3's data?")
  const failures: Array<string> = []
  const steps = installers.map((it) =>
    Effect.flatMap(it.isWired, (is) => (is ? it.uninstall({ dryRun }) : Effect.succeed([]))),
  )
  for (const step of [...steps, uninstallService(dryRun)]) {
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
