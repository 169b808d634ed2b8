// `/logs`, the counters of errors, and the daily backup with its report.
import { Channels } from "@c3/core/outbound/Channels"
import { block, bold, say } from "@c3/core/ports/Content"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Paths } from "@c3/core/runtime/Paths"
import { supervise } from "@c3/core/runtime/Workers"
import { describeBacklog, Status } from "@c3/core/status/Status"
import { channelLines } from "@c3/core/status/StatusCommands"
import { Store } from "@c3/core/store/Store"
import { age, byteSize, count, preview } from "@c3/util/Text"
import { DAY, momentOf, wallClock } from "@c3/util/Zone"
import { Clock, Effect, Metric, Schedule } from "effect"
import { statfsSync } from "node:fs"
import { backUp, dropDrafts, dropOldAsides } from "../backups/Backups.ts"
import { errorCount, warningCount } from "../daemon/Log.ts"
import { tellOperator } from "../Notices.ts"
import { opsSection } from "../Settings.ts"
import { isTrouble, readLog } from "./Logs.ts"

export const LOW_DISK_BYTES = 1024 ** 3
const LAST_RUN = "daily:last"
const LOG_ENTRIES = 15
/** Timers stand still while a laptop sleeps, so this polls the clock. */
const dailyCheck = Schedule.spaced("10 minutes")

export const freeBytes = (folder: string): number => {
  const { bavail, bsize } = statfsSync(folder)
  return bavail * bsize
}

/** The first time after `since` that the zone's clocks show this. */
export const nextOccurrence = (since: number, hour: number, minute: number, zone: string): number => {
  const wall = wallClock(since, zone).setUTCHours(hour, minute, 0, 0)
  return momentOf(wall, zone) > since ? momentOf(wall, zone) : momentOf(wall + DAY, zone)
}

const counters = Effect.map(
  Effect.all([Metric.value(errorCount), Metric.value(warningCount)]),
  ([errors, warnings]) =>
    `Log: ${count(errors.count, "error")}, ${count(warnings.count, "warning")} since the start`,
)

export const logsInChat = chatCommand({
  name: "logs",
  section: "broker",
  summary: "Show recent warnings and errors",
  details: "At the desk, c3 logs shows the whole log.",
  run: () =>
    Effect.map(Paths, (paths) => {
      const entries = readLog(paths).filter(isTrouble).slice(-LOG_ENTRIES)
      const lines = entries.map((entry) => preview(entry.replace(/^\d{4}-(.{5})T(.{5})\S+/, "$1 $2"), 220))
      return lines.length === 0
        ? say("The log has no warnings or errors.")
        : say("The latest, with times in UTC:\n", block(lines.join("\n")))
    }),
})

export const runHealth = Effect.gen(function* () {
  const [paths, store, config, status] = yield* Effect.all([Paths, Store, Config, Status])
  const channels = yield* Channels
  yield* (yield* Hooks).on("housekeeping", () => Effect.ignore(dropDrafts(paths)))
  yield* status.contribute(Effect.map(counters, (line) => ({ notes: [line] })))

  const report = Effect.fnUntraced(function* (backupProblem: string | undefined) {
    const broker = yield* status.read
    const { now, startedAt, sessions, routes, notes } = broker
    const free = freeBytes(paths.state)
    const problems = [
      ...broker.problems,
      backupProblem,
      free < LOW_DISK_BYTES && "The disk is nearly full. Free some space.",
    ].filter(Boolean)
    // One report a day is enough, so a member adds its own only when something is wrong.
    if (problems.length === 0 && channels.all().some((it) => it.isOnly?.())) return
    const lines = [
      `Up ${age(now - startedAt)}, ${count(sessions.length, "session")} open, ${byteSize(free)} free${backupProblem ? "" : ", backup made"}.`,
      ...channelLines(broker),
      ...notes,
      ...routes.flatMap((route) => describeBacklog(route, now).map((part) => `${route.name}: ${part}`)),
      ...problems.map((problem) => `⚠️ ${problem}`),
    ]
    const content = say(bold("🩺 Daily report"), `\n${lines.join("\n")}`)
    yield* tellOperator(content, { priority: "notice", alert: problems.length > 0 })
  })

  const daily = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    const last = yield* store.get(LAST_RUN)
    if (last === undefined) return yield* store.set(LAST_RUN, String(now))
    const [time, hour = 9, minute = 0] = /(\d+):(\d+)/.exec(config.read(opsSection).daily_report) ?? []
    if (now < nextOccurrence(Number(last), Number(hour), Number(minute), config.zone())) return
    yield* store.set(LAST_RUN, String(now))
    const problem = yield* Effect.match(Effect.zipRight(backUp(paths), dropOldAsides(paths, now)), {
      onSuccess: () => undefined,
      onFailure: ({ message }) => message,
    })
    if (problem) yield* Effect.logError(problem)
    if (time ?? problem) yield* report(problem)
  })
  yield* supervise("The daily report", daily).pipe(Effect.schedule(dailyCheck), Effect.forkScoped)
})
