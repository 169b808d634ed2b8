// The broker's own operations, and what keeps it well unattended: reports, backups, the trash and updates.
import { Restart, Stop, StoreTrouble } from "@c3/client/BrokerApi"
import { markStopped } from "@c3/client/BrokerProcess"
import { Config, coreSection } from "@c3/core/runtime/Config"
import { feature } from "@c3/core/runtime/Feature"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { operation } from "@c3/core/runtime/Operation"
import { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { Effect } from "effect"
import { logsInChat, runHealth } from "./health/Health.ts"
import { keepAwake } from "./KeepAwake.ts"
import { opsSection } from "./Settings.ts"
import { watchTrash } from "./TrashSweep.ts"
import { watchForUpdates } from "./update/Watch.ts"

const afterAnswering = (action: Effect.Effect<void>): void => void setImmediate(() => Effect.runSync(action))

const stop = operation({
  ...Stop,
  run: Effect.fnUntraced(function* () {
    yield* markStopped(yield* Paths)
    afterAnswering((yield* Lifecycle).stop.open)
    return { pid: process.pid }
  }),
})

const restart = operation({
  ...Restart,
  run: Effect.fnUntraced(function* () {
    const [lifecycle, config] = yield* Effect.all([Lifecycle, Config])
    yield* lifecycle.canRestart
    afterAnswering(lifecycle.requestRestart)
    return { pid: process.pid, watchdogSeconds: config.read(coreSection).restart_watchdog_seconds }
  }),
})

const storeTrouble = operation({
  ...StoreTrouble,
  run: () =>
    Effect.flatMap(Store, (it) => Effect.map(it.checkFile, () => ({ reason: it.trouble()?.reason }))),
})

export const ops = feature({
  title: "The broker",
  sections: [opsSection],
  operations: [stop, restart, storeTrouble, logsInChat],
  start: Effect.all([runHealth, watchTrash, watchForUpdates, keepAwake]),
})
