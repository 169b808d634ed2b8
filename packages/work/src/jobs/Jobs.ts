// Adds, lists and removes jobs. Chat, the CLI and the tools all come through here.
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { showTime } from "@c3/util/Zone"
import { Clock, Context, Effect, Layer } from "effect"
import type { Job, JobId } from "./Job.ts"
import { JobRepo, type JobRow, type NewJob } from "./JobRepo.ts"
import { makeScheduler } from "./Scheduler.ts"
import { jobsSection } from "./Settings.ts"

const MAX_TEXT = 8000

type Visible = (route: RouteId) => boolean

const make = Effect.gen(function* () {
  const { transaction, requireDisk } = yield* Store
  const config = yield* Config
  const routes = yield* Routes
  const repo = yield* JobRepo
  const scheduler = yield* makeScheduler

  yield* (yield* Hooks).on(
    "downloadsSweeping",
    Effect.fnUntraced(function* ({ keep }) {
      for (const { origin } of yield* repo.all)
        for (const { path } of origin?.attachments ?? []) if (path) keep(path)
    }),
  )

  const describe = (row: JobRow): Job => ({
    id: row.id,
    kind: row.kind,
    topic: routes.get(row.route).name,
    when: row.words,
    repeats: row.rule.kind !== "once",
    text: row.text,
    nextRun: new Date(row.nextAt).toISOString(),
    nextRunLocal: `${showTime(row.nextAt, row.zone)} (${row.zone})`,
    setBy: row.setBy,
  })

  /** Refuses what `add` would refuse. */
  const check = Effect.fnUntraced(function* ({ kind, when, text }: NewJob) {
    if (text.trim() === "") return yield* refuse(`The ${kind} needs a text, as in: ${when.words}|stand up`)
    if (text.length > MAX_TEXT)
      return yield* refuse(`A ${kind} has at most ${count(MAX_TEXT, "character")}. Shorten it.`)
    yield* requireDisk
    const { max_jobs: max } = config.read(jobsSection).schedules
    if ((yield* repo.all).length >= max)
      return yield* refuse(
        `c3 holds ${count(max, "job")} at most. Unschedule one, or raise schedules.max_jobs.`,
      )
  })

  const list = (isVisible: Visible): Effect.Effect<ReadonlyArray<Job>> =>
    Effect.map(repo.all, (rows) => rows.filter(({ route }) => isVisible(route)).map(describe))

  return {
    check,
    list,
    start: scheduler.wake,
    timeContext: Effect.map(Clock.currentTimeMillis, (now) => ({
      now,
      zone: config.zone(),
      floorMinutes: config.read(jobsSection).schedules.min_recur_minutes,
    })),
    add: Effect.fnUntraced(function* (job: NewJob) {
      yield* check(job)
      return describe(yield* Effect.zipLeft(repo.add(job, config.zone()), scheduler.wake))
    }, transaction),
    remove: Effect.fnUntraced(function* (id: JobId, isVisible: Visible) {
      const jobs = yield* list(isVisible)
      const job = jobs.find((it) => it.id === id)
      const hint = jobs.length > 0 ? `There are: ${jobs.map((it) => it.id).join(", ")}.` : "There are none."
      if (!job) return yield* refuse(`There is no job ${id} here. ${hint}`)
      return yield* Effect.as(scheduler.remove(id), job)
    }, transaction),
  }
})

export class Jobs extends Context.Tag("c3/work/Jobs")<Jobs, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Jobs, make)
}
