// `c3 import`, and setup's offer to run it.
import { resolveFolders } from "@c3/adapter/folders"
import { ensureRunning } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { refuseBesideGoBroker } from "@c3/client/GoBroker"
import { print, printJson } from "@c3/client/Output"
import { atTerminal, confirm } from "@c3/client/Questions"
import { configFile, type Folders, Paths } from "@c3/core/runtime/Paths"
import { readText, writeText } from "@c3/util/JsonFile"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Effect, Either } from "effect"
import { existsSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { Import, type Imported, type ImportRequest, type Source } from "./Api.ts"
import { OFFSET_FILE } from "./Apply.ts"
import { findGoWiring, type GoEntry } from "./GoWiring.ts"
import { importOffline } from "./Offline.ts"

type ImportOptions = Partial<
  Record<"stateDir" | "config", string | undefined> & Record<"dryRun" | "removeOld" | "json", boolean>
>

/** The Go C3 knows only the XDG variables. */
const goFolders = (): Folders => {
  const { HOME, XDG_CONFIG_HOME, XDG_STATE_HOME, XDG_RUNTIME_DIR } = process.env
  return resolveFolders({ HOME, XDG_CONFIG_HOME, XDG_STATE_HOME, XDG_RUNTIME_DIR })
}

const locate = (own: Folders, { stateDir, config }: ImportOptions): Source => {
  const given = stateDir === undefined ? undefined : resolve(stateDir.trim())
  const state = given && basename(given) === "queue" ? dirname(given) : (given ?? goFolders().state)
  return {
    state,
    queue: resolve((!given && process.env.C3_QUEUE_DIR) || join(state, "queue")),
    config: resolve(config ?? [configFile(goFolders())].find(existsSync) ?? configFile(own)),
  }
}

const hasState = ({ state, queue }: Source): boolean =>
  existsSync(queue) || existsSync(join(state, OFFSET_FILE))

/** Refuses beside the Go broker. Our own broker does the import if it runs, or is starting and so holds the lock. */
const store = Effect.fnUntraced(function* (request: ImportRequest) {
  yield* Effect.forEach([yield* Paths, goFolders()], refuseBesideGoBroker)
  const inBroker = callBroker(Import, request)
  return yield* inBroker.pipe(
    Effect.catchTag("NotRunning", () => importOffline(request)),
    Effect.catchTag("AlreadyRunning", () => Effect.zipRight(ensureRunning, inBroker)),
  )
})

const MAX_LISTED = 20

const listed = (title: string, items: ReadonlyArray<string>) => [
  items.length > 0 && `\n${title}`,
  ...items.slice(0, MAX_LISTED).map((item) => `  ${item}`),
  items.length > MAX_LISTED && `  and ${items.length - MAX_LISTED} more; --json lists them all`,
]

const describeImport = (report: Imported, dryRun: boolean) => {
  const { topics, resumes, mappings, messages, pendingVoice, setAside, alreadyHere, offset } = report
  const added = [
    topics > 0 && count(topics, "topic"),
    resumes > 0 && count(resumes, "resume record"),
    mappings > 0 && count(mappings, "folder mapping"),
    messages > 0 && count(messages, "message"),
    offset !== null && "the Telegram offset",
  ].filter(Boolean)
  return [
    added.length > 0
      ? `${dryRun ? "Would import" : "Imported"} ${added.join(", ")}.`
      : "There is nothing new to import.",
    alreadyHere > 0 && `Already here: ${count(alreadyHere, "message")}.`,
    pendingVoice > 0 && `Still to be transcribed: ${count(pendingVoice, "voice note")}.`,
    setAside > 0 &&
      `Set aside, as not from an operator: ${count(setAside, "message")}. Read them with \`c3 queue show\`; \`c3 queue restore\` queues them.`,
    ...listed(
      "Could not be read, and not imported:",
      report.unreadable.map(({ file, line, reason }) => `${file}${line ? `, line ${line}` : ""}: ${reason}`),
    ),
    ...listed(
      "Config keys that are not in the Go C3's format, and that the import ignored:",
      report.unknownKeys,
    ),
    ...report.notes.map((note) => `\n${note}`),
  ]
}

const shimNote = ({ kind, path }: GoEntry): string | false =>
  kind === "shim" &&
  `${path} is now ${basename(path)}.go-c3. If your shell finds no ${basename(path)} now, install it again.`

export const runImport = Effect.fnUntraced(function* (options: ImportOptions) {
  const { dryRun = false, removeOld = false, json = false } = options
  const paths = yield* Paths
  const source = locate(paths, options)
  if (options.config !== undefined && !existsSync(source.config))
    return yield* refuse(`There is no file ${source.config}. Give the Go C3's mappings.json.`)
  if (!hasState(source) && (options.stateDir !== undefined || !existsSync(source.config)))
    return yield* refuse(
      `${source.state} has no queue folder and no telegram-offset.json. Give the Go C3's state folder: c3 import STATE_DIR`,
    )
  if (!existsSync(source.config))
    return yield* refuse("The Go C3's mappings.json was not found. Give its path with --config FILE.")

  const imported = yield* store({ source, dryRun })
  // Last, because a running broker starts to poll as soon as it has a token.
  const needsConfig = !existsSync(configFile(paths))
  if (needsConfig && !dryRun) yield* writeText(configFile(paths), (yield* readText(source.config)) ?? "")
  const { entries, problems } = yield* findGoWiring(process.env)
  const notes = [
    ...(needsConfig ? [`${dryRun ? "Would copy" : "Copied"} ${source.config} to ${configFile(paths)}.`] : []),
    ...imported.notes,
    ...problems.map((problem) => `Not checked for the Go C3's entries: ${problem}`),
  ]
  const report = { ...imported, notes }
  if (!json)
    yield* print(
      ...describeImport(report, dryRun),
      entries.length > 0 && "\nThe Go C3 is still wired in, and would start its own broker:",
      ...entries.map(({ what, path }) => `  ${what}: ${path}`),
    )

  const removing =
    entries.length > 0 && !dryRun && (removeOld || (!json && (yield* confirm("Remove these?", true))))
  const [failures, removed] = yield* Effect.partition(removing ? entries : [], (it) =>
    Effect.as(it.remove, it),
  )
  const view = (it: GoEntry) => ({
    kind: it.kind,
    what: it.what,
    path: it.path,
    removed: removed.includes(it),
  })
  if (json) yield* printJson({ dryRun, ...report, leftovers: entries.map(view) })
  else if (entries.length > 0 && failures.length === 0)
    yield* removing
      ? print("Removed. Connect each host to this c3 with: c3 install HOST", ...entries.map(shimNote))
      : print("To remove them, run c3 import with --remove-old.")
  if (failures.length > 0) return yield* refuse(failures.map(({ message }) => message).join("\n"))
})

/** For setup, before it starts a broker. It says nothing unless the Go C3 has left something that is not here yet. */
export const offerImport = Effect.fnUntraced(function* () {
  const source = locate(yield* Paths, {})
  if (!hasState(source) || !existsSync(source.config)) return
  const plan = yield* Effect.either(store({ source, dryRun: true }))
  // This c3 may have folders and a bot of its own, so setup goes on.
  if (Either.isLeft(plan))
    return yield* print(`Nothing can be imported from the Go C3 yet. ${plan.left.message}`)
  if (plan.right.messages + plan.right.resumes === 0 && plan.right.offset === null) return
  const found = `The Go C3's topics and backlog are in ${source.state}.`
  if (!atTerminal()) yield* print(`${found} To bring them over, run: c3 import`)
  else if (yield* confirm(`${found} Import them?`, true)) yield* runImport({})
})
