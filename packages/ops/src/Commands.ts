import { print } from "@c3/client/Output"
import {
  type LocalCommand,
  command,
  json,
  option,
  optionalWord,
  toggle,
  wholeNumber,
} from "@c3/core/runtime/CliCommand"
import { logFile, Paths } from "@c3/core/runtime/Paths"
import { Clock, Effect, Schedule } from "effect"
import { statSync } from "node:fs"
import { resolve } from "node:path"
import { isTrouble, readLog } from "./health/LogFile.ts"
import { installService, serviceStatus, uninstallService } from "./service/Service.ts"

const followPoll = Schedule.spaced("500 millis")

const logs = command({
  name: "logs",
  summary: "Print the broker's log",
  params: {
    lines: option("lines", "N", "How many entries; 50 by default"),
    errors: toggle("errors", "Only warnings and errors"),
    follow: toggle("follow", "Go on printing new entries"),
  },
  run: Effect.fnUntraced(function* ({ lines = "50", errors, follow }) {
    const paths = yield* Paths
    const limit = yield* wholeNumber("--lines", lines)
    const read = (): ReadonlyArray<string> => readLog(paths).filter((entry) => !errors || isTrouble(entry))
    const size = (): number | undefined => statSync(logFile(paths), { throwIfNoEntry: false })?.size
    let seen = { size: size(), entries: read() }
    yield* print(
      ...(seen.entries.length > 0
        ? seen.entries.slice(Math.max(0, seen.entries.length - limit))
        : ["The log has nothing to show."]),
    )
    const printNews = Effect.suspend(() => {
      if (size() === seen.size) return Effect.void
      const last = seen.entries.at(-1) ?? ""
      seen = { size: size(), entries: read() }
      return Effect.forEach(seen.entries.slice(seen.entries.lastIndexOf(last) + 1), (entry) => print(entry))
    })
    if (follow) yield* Effect.schedule(printNews, followPoll)
  }),
})

const dryRun = toggle("dry-run", "Say what would change, and change nothing")

export const opsCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "doctor",
    summary: "Check everything, and say how to fix what fails",
    details: "It exits 1 if a check fails. A missing service, host or speech key is only a warning.",
    params: { fix: toggle("fix", "Apply the fixes that lose nothing"), json },
    run: (flags) =>
      Effect.flatMap(
        Effect.promise(() => import("./doctor/Doctor.ts")),
        ({ runDoctor }) => runDoctor(flags),
      ),
  }),
  logs,
  command({
    name: "service install",
    summary: "Start the broker at login, and again after a crash",
    details: "It records your PATH, so run it again when that changes. --dry-run prints the definition.",
    params: { dryRun },
    run: (flags) => Effect.flatMap(installService(flags.dryRun), (lines) => print(...lines)),
  }),
  command({
    name: "service uninstall",
    summary: "Remove the service",
    params: { dryRun },
    run: (flags) =>
      Effect.flatMap(uninstallService(flags.dryRun), (lines) =>
        print(lines.join("\n") || "The service is not installed."),
      ),
  }),
  command({
    name: "service status",
    summary: "Say whether the service is installed and running",
    params: {},
    run: () => Effect.flatMap(serviceStatus, ({ message }) => print(message)),
  }),
  command({
    name: "backup",
    summary: "Copy the database, even while the broker runs",
    details:
      "With no file it goes to the state folder, which keeps the latest seven. The config is not in it.",
    params: { file: optionalWord("FILE") },
    run: Effect.fnUntraced(function* ({ file }) {
      const { backUp } = yield* Effect.promise(() => import("./backups/Backups.ts"))
      yield* print(
        `Backed up to ${yield* backUp(yield* Paths, yield* Clock.currentTimeMillis, file && resolve(file))}`,
      )
    }),
  }),
  command({
    name: "restore",
    summary: "Put a backup in place; the latest by default",
    details:
      "It asks first. Newer messages, tasks and jobs stay, nothing runs again unasked, and the database that it replaces goes to the trash.",
    params: { file: optionalWord("FILE"), yes: toggle("yes", "Do not ask") },
    run: ({ file, yes }) =>
      Effect.flatMap(
        Effect.promise(() => import("./backups/Restore.ts")),
        ({ restore }) => restore(file, yes),
      ),
  }),
  command({
    name: "update",
    summary: "Install the latest release, and restart",
    details: "Releases come from update_url in the config.",
    params: { check: toggle("check", "Only say whether there is a newer release") },
    run: ({ check }) =>
      Effect.flatMap(
        Effect.promise(() => import("./update/Update.ts")),
        ({ update }) => update(check),
      ),
  }),
]
