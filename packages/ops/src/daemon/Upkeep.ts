// Puts back what a running broker needs in its folders, and mends wiring that a Node upgrade would break.
import { isVersioned } from "@c3/adapter/lastingPaths"
import { recordEnvironment } from "@c3/client/BrokerProcess"
import type { HeldLock } from "@c3/client/Lock"
import { keepLastingPaths } from "@c3/client/NodeShim"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { type Folders, Paths } from "@c3/core/runtime/Paths"
import { supervise } from "@c3/core/runtime/Workers"
import { Status } from "@c3/core/status/Status"
import { Store } from "@c3/core/store/Store"
import { untilStored } from "@c3/core/store/StoreFaults"
import { installers } from "@c3/hosts/Installers"
import { readText, writeText } from "@c3/util/JsonFile"
import { Effect, Schedule } from "effect"
import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"
import { repointService } from "../service/Service.ts"
import { reopenLog } from "./Log.ts"

const CLEAR = "To clear this warning, run: c3 restart"
const folderCheck = Schedule.spaced("1 second")

const noteFile = ({ state }: Folders): string => join(state, "note-for-next-start")

const alert = Effect.fnUntraced(function* (text: string) {
  yield* Effect.logError(text)
  const route = yield* (yield* Channels).operatorRoute()
  if (route) yield* (yield* Outbox).post(route.id, say(`⚠️ ${text}`), { priority: "answer", alert: true })
})

/** For a broker that can no longer write to its database. */
export const leaveNote = (folders: Folders, text: string): Effect.Effect<void> =>
  Effect.ignore(writeText(noteFile(folders), text))

/** Tells the operator what the last broker could not, and shows it as a problem for this run. */
export const passOnNote = Effect.gen(function* () {
  const path = noteFile(yield* Paths)
  const text = yield* Effect.orElseSucceed(readText(path), () => undefined)
  if (!text) return
  yield* (yield* Status).contribute(Effect.succeed({ problems: [`${text} ${CLEAR}`] }))
  yield* untilStored(alert(text))
  rmSync(path, { force: true })
})

/** Returns only when this broker must go: another holds the lock, or another file has replaced its database. */
export const watchFolders = Effect.fnUntraced(function* (lock: HeldLock) {
  const paths = yield* Paths
  const store = yield* Store
  const context = yield* Effect.context<Channels | Outbox | Paths>()
  const deleted =
    `c3's database in ${paths.state} was deleted while c3 ran, and c3 has written it again with every message. ` +
    "Anything else that was deleted there, such as downloads, backups and tasks' worktrees, is gone. " +
    `To start afresh, stop c3 first. ${CLEAR}`
  let told = 0
  yield* (yield* Status).contribute(
    Effect.sync(() => (store.timesDeleted() > 0 ? { problems: [deleted] } : {})),
  )

  const tellDeleted = Effect.gen(function* () {
    reopenLog()
    told = store.timesDeleted()
    yield* Effect.ignore(recordEnvironment)
    yield* alert(deleted)
  }).pipe(Effect.provide(context))

  const check = Effect.gen(function* () {
    yield* store.checkFile
    if (!(yield* lock.renew)) return "displaced" as const
    if (store.trouble()?.kind === "replaced") return "replaced" as const
    if (store.timesDeleted() > told) yield* Effect.exit(tellDeleted)
    return undefined
  })
  return yield* Effect.repeat(supervise("The watch on c3's folders", check), {
    schedule: Schedule.passthrough(folderCheck),
    until: (ending) => ending !== undefined,
  })
})

/** Changes only the paths to Node and c3, and only where they are gone or name one version. */
export const repointWiring = Effect.gen(function* () {
  const paths = yield* Paths
  const isStale = (path: string): boolean =>
    path !== paths.node && path !== paths.launcher && (!existsSync(path) || isVersioned(path))
  yield* keepLastingPaths
  const steps = [
    ...installers.map(({ label, repoint }) => [label, repoint(process.env, isStale)] as const),
    ["The service", repointService(isStale)] as const,
  ]
  for (const [label, step] of steps)
    yield* Effect.matchEffect(step, {
      onSuccess: (changed) =>
        changed
          ? Effect.logInfo(`${label} now runs c3 through a path that outlasts a Node upgrade`)
          : Effect.void,
      onFailure: ({ message }) => Effect.logInfo(`${label} keeps its wiring. ${message}`),
    })
}).pipe(Effect.catchAll(({ message }) => Effect.logWarning(message)))
