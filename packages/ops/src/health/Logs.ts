// Reads the broker's log, and `c3 logs`.
import { print } from "@c3/client/Output"
import { command, option, toggle, wholeNumber } from "@c3/core/runtime/CliCommand"
import { type Folders, logFile, Paths } from "@c3/core/runtime/Paths"
import { Effect, Schedule } from "effect"
import { existsSync, readFileSync, statSync } from "node:fs"

/** The log's entries, oldest first, from the current file and the one before it. An entry may span lines. */
export const readLog = (folders: Folders): ReadonlyArray<string> =>
  [`${logFile(folders)}.1`, logFile(folders)]
    .filter((path) => existsSync(path))
    .flatMap((path) => readFileSync(path, "utf8").split(/\n(?=\d{4}-\d\d-\d\dT)/))
    .map((entry) => entry.trimEnd())
    .filter((entry) => entry !== "")

export const isTrouble = (entry: string): boolean => /^\S+ (WARN|ERROR|FATAL) /.test(entry)

const followPoll = Schedule.spaced("500 millis")

export const logs = command({
  name: "logs",
  summary: "Print the broker's log",
  params: {
    lines: option("lines", "N", "How many entries; 50 by default"),
    errors: toggle("errors", "Only warnings and errors"),
    follow: toggle("follow", "Go on printing new entries"),
  },
  runsUntilStopped: true,
  run: Effect.fnUntraced(function* ({ lines = "50", errors, follow }) {
    const paths = yield* Paths
    const limit = yield* wholeNumber("--lines", lines)
    const read = (): ReadonlyArray<string> => readLog(paths).filter((entry) => !errors || isTrouble(entry))
    const size = (): number | undefined => statSync(logFile(paths), { throwIfNoEntry: false })?.size
    let seen = { size: size(), entries: read() }
    const latest = seen.entries.slice(Math.max(0, seen.entries.length - limit))
    yield* seen.entries.length > 0 ? print(...latest) : print("The log has nothing to show.")
    const printNew = Effect.suspend(() => {
      if (size() === seen.size) return Effect.void
      const last = seen.entries.at(-1) ?? ""
      seen = { size: size(), entries: read() }
      return Effect.forEach(seen.entries.slice(seen.entries.lastIndexOf(last) + 1), (entry) => print(entry))
    })
    if (follow) yield* Effect.schedule(printNew, followPoll)
  }),
})
