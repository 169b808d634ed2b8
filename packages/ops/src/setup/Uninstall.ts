// `c3 uninstall`. With `--purge` it deletes c3's own data, and nothing else that is in its folders.
import { stopBroker } from "@c3/client/BrokerProcess"
import { print } from "@c3/client/Output"
import { requireYes } from "@c3/client/Questions"
import { databaseFile, type Folders, Paths, worktreeFolder } from "@c3/core/runtime/Paths"
import { catchStoreFailed, openDatabase } from "@c3/core/store/Database"
import { countInbox } from "@c3/core/store/Tables"
import { listTrash, trashFolder } from "@c3/core/store/Trash"
import { findInstaller, installers } from "@c3/hosts/Hosts"
import { tryFilesAsync } from "@c3/util/Files"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { removeTree } from "@c3/util/Trees"
import { removeWorktrees, unmergedWork } from "@c3/work/Purge"
import { Effect, Either } from "effect"
import { existsSync, rmdirSync } from "node:fs"
import { join } from "node:path"
import { listBackups, namesIn } from "../backups/Backups.ts"
import { uninstallService } from "../service/Service.ts"

// Either folder may be any folder of the person's, so c3's files are known by their names.
const OWN_CONFIG = /^(mappings\.json(\.bak)?|speech\.env|stt-vocabulary\.txt)$/
const OWN_STATE =
  /^(c3\.db([.-].*)?|broker\.(lock(-\w+)?|log(\.\d)?)|start\.log|environment\.json|fast-crashes|note-for-next-start|service\.(cmd|xml)|claude-plugin|downloads|uploads|undo|judge|installed|host-settings|link-key(\.pub)?)$/
/** Folders whose names a person might use too. */
const OWN_INSIDE = {
  backups: /^c3-\w+\.db(\.\d+\.tmp)?$/,
  "worktree-records": /^c3-.+\.json$/,
  bin: /^(node|(node|c3)\.nix-root)$/,
  web: /^(files|push-keys\.json|.+\.(pem|crt|key))$/,
}

const matching = (folder: string, own: RegExp): ReadonlyArray<string> =>
  namesIn(folder).flatMap((name) => (own.test(name) ? join(folder, name) : []))

const dataPaths = ({ config, state }: Folders): ReadonlyArray<string> => [
  ...matching(config, OWN_CONFIG),
  ...matching(state, OWN_STATE),
  ...Object.entries(OWN_INSIDE).flatMap(([name, own]) => matching(join(state, name), own)),
]

const openIfSound = Effect.fnUntraced(function* (folders: Folders) {
  if (!existsSync(databaseFile(folders))) return undefined
  return (yield* Effect.orElseSucceed(openDatabase(databaseFile(folders)), () => undefined))?.run
})

/** What the person should know before they agree. It changes nothing. */
const describePurge = Effect.fnUntraced(function* (folders: Folders) {
  const run = yield* openIfSound(folders)
  const waiting = run ? yield* Effect.orElseSucceed(catchStoreFailed(countInbox(run)), () => 0) : 0
  const unmerged = yield* unmergedWork(folders, run)
  return [
    `This deletes for good c3's config, its database with ${count(waiting, "undelivered message")}, ${count(listBackups(folders).length, "backup")}, and the files sent in chat.`,
    unmerged.length > 0 &&
      "These tasks are not merged. Their work stays on their branches, and their ignored files go to the trash:",
    ...unmerged.map(({ line }) => `  ${line}`),
  ]
}, Effect.scoped)

/** No broker may run. Returns a line for each thing that it kept. */
const purgeData = Effect.fnUntraced(function* (folders: Folders) {
  const { state } = folders
  const kept = yield* Effect.scoped(
    Effect.flatMap(openIfSound(folders), (run) => removeWorktrees(folders, run)),
  )
  for (const path of dataPaths(folders)) yield* tryFilesAsync(`remove ${path}`, () => removeTree(path))
  const inTrash = (yield* listTrash(folders)).length
  const inside = [...Object.keys(OWN_INSIDE).map((name) => join(state, name)), worktreeFolder(folders)]
  // This removes only a folder that is empty.
  for (const folder of [...inside, trashFolder(folders), state])
    yield* Effect.ignore(Effect.try(() => rmdirSync(folder)))
  const others = namesIn(state).filter((name) => join(state, name) !== trashFolder(folders))
  return [
    ...kept,
    inTrash > 0 &&
      `Kept ${trashFolder(folders)}, which holds the only copy of ${count(inTrash, "thing")}. c3 trash lists them. Delete it when you like.`,
    others.length > 0 && `Kept in ${state}, as c3 did not make all that is in them: ${others.join(", ")}`,
  ]
}, Effect.uninterruptible)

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
    return yield* refuse([...failures, "Your data is kept. Fix that, and run this again."].join("\n"))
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
