// Notices when the broker's lock or database is deleted or replaced, and recovers or tells the operator.
import { recordEnvironment } from "@c3/client/BrokerProcess"
import type { HeldLock } from "@c3/client/Lock"
import { say } from "@c3/core/ports/Content"
import { type Folders, Paths } from "@c3/core/runtime/Paths"
import { supervise } from "@c3/core/runtime/Workers"
import { Status } from "@c3/core/status/Status"
import { Store } from "@c3/core/store/Store"
import { untilStored } from "@c3/core/store/StoreFaults"
import { readText, writeText } from "@c3/util/JsonFile"
import { Effect } from "effect"
import { rmSync } from "node:fs"
import { join } from "node:path"
import { tellOperator } from "../Notices.ts"
import { reopenLog } from "./Log.ts"

const CLEAR = "To clear this warning, run: c3 restart"
const CHECK_EVERY = "1 second"

const noteFile = ({ state }: Folders): string => join(state, "note-for-next-start")

const alert = (text: string) =>
  Effect.zipRight(Effect.logError(text), tellOperator(say(`⚠️ ${text}`), { priority: "answer", alert: true }))

/** Reports the note of a broker that lost its database, and shows it as a problem for this run. */
export const reportNote = Effect.gen(function* () {
  const path = noteFile(yield* Paths)
  const text = yield* Effect.orElseSucceed(readText(path), () => undefined)
  if (!text) return
  yield* (yield* Status).contribute(Effect.succeed({ problems: [`${text} ${CLEAR}`] }))
  yield* untilStored(alert(text))
  rmSync(path, { force: true })
})

/** Returns only when this broker must end: another holds the lock, or another file has replaced its database. */
export const watchFolders = Effect.fnUntraced(function* (lock: HeldLock) {
  const [paths, store] = yield* Effect.all([Paths, Store])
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
  })

  const check = Effect.gen(function* () {
    yield* store.checkFile
    if (!(yield* lock.renew))
      return yield* Effect.as(Effect.logError("Another broker has taken the lock"), "stop" as const)
    const trouble = store.trouble()
    if (trouble?.kind === "replaced")
      return yield* Effect.as(Effect.ignore(writeText(noteFile(paths), trouble.reason)), "restart" as const)
    if (store.timesDeleted() > told) yield* Effect.exit(tellDeleted)
    return undefined
  })
  while (true) {
    const ending = yield* supervise("The watch on c3's folders", check)
    if (ending) return ending
    yield* Effect.sleep(CHECK_EVERY)
  }
})
