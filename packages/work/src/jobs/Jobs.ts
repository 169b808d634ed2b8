import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { showTime } from "@c3/util/Zone"
import { Clock, Context, Effect, Layer } from "effect"
import type { Job, JobKind } from "./Job.ts"
import type { Rule } from "./Rule.ts"
import { makeFiring } from "./Scheduler.ts"
import { jobsSection } from "./Settings.ts"
import { type JobRow, type Origin, originOf } from "./Tables.ts"
import type { Setting, When } from "./When.ts"

export const MAX_TEXT = 8000

export interface NewJob {
  readonly route: number
  readonly kind: JobKind
  readonly when: When
  readonly text: string
  readonly setBy?: string
  readonly origin?: Origin | undefined
  /** It goes when this agent stops being a secretary. */
  readonly digestOf?: string
}

/** Schedules. Chat, the CLI and the tools all come here. */
export class Jobs extends Context.Tag("c3/work/Jobs")<
  Jobs,
  {
    /** What a time is read against. */
    readonly setting: Effect.Effect<Setting>
    /** Refuses what `add` would refuse. */
    readonly check: (job: NewJob) => Effect.Effect<void, Refusal>
    readonly add: (job: NewJob) => Effect.Effect<Job, Refusal>
    /** Soonest first. */
    readonly list: (within: (route: number) => boolean) => Effect.Effect<ReadonlyArray<Job>>
    readonly remove: (id: number, within: (route: number) => boolean) => Effect.Effect<Job, Refusal>
  }
>() {
  static readonly layer = Layer.scoped(
    Jobs,
    Effect.gen(function* () {
      const { sql, transaction, requireDisk } = yield* Store
      const config = yield* Config
      const routes = yield* Routes

      const { zone } = config
      const { wake, forget } = yield* makeFiring(zone)
      yield* (yield* Hooks).on(
        "downloadsSweeping",
        Effect.fnUntraced(function* ({ keep }) {
          for (const row of yield* sql<Pick<JobRow, "origin">>`select origin from jobs`)
            for (const { path } of originOf(row)?.attachments ?? []) if (path) keep(path)
        }),
      )

      const describe = (row: JobRow): Job => ({
        id: row.id,
        kind: row.kind,
        topic: routes.get(row.route).name,
        when: row.words,
        repeats: (JSON.parse(row.rule) as Rule).kind !== "once",
        text: row.text,
        nextRun: new Date(row.next_at).toISOString(),
        nextRunLocal: `${showTime(row.next_at, row.zone)} (${row.zone})`,
        setBy: row.set_by,
      })

      const check = Effect.fnUntraced(function* ({ kind, when, text }: NewJob) {
        if (text.trim() === "")
          return yield* refuse(`The ${kind} needs a text, as in: ${when.words}|stand up`)
        if (text.length > MAX_TEXT)
          return yield* refuse(`A ${kind} has at most ${count(MAX_TEXT, "character")}. Shorten it.`)
        yield* requireDisk
        const { max_jobs } = config.read(jobsSection).schedules
        if ((yield* sql`select 1 from jobs`).length >= max_jobs)
          return yield* refuse(
            `c3 holds ${count(max_jobs, "job")} at most. Unschedule one, or raise schedules.max_jobs.`,
          )
      })

      const list = (within: (route: number) => boolean): Effect.Effect<ReadonlyArray<Job>> =>
        Effect.map(sql<JobRow>`select * from jobs order by next_at, id`, (rows) =>
          rows.filter(({ route }) => within(route)).map(describe),
        )

      return Jobs.of({
        setting: Effect.map(Clock.currentTimeMillis, (now) => ({
          now,
          zone: zone(),
          floorMinutes: config.read(jobsSection).schedules.min_recur_minutes,
        })),
        check,
        add: Effect.fnUntraced(function* (job) {
          yield* check(job)
          const { route, kind, when, text, origin, setBy = null, digestOf = null } = job
          const [row] = yield* sql<JobRow>`
            insert into jobs (route, kind, words, rule, text, set_by, next_at, zone, digest_of, origin)
            values (${route}, ${kind}, ${when.words}, ${JSON.stringify(when.rule)}, ${text.trim()}, ${setBy},
              ${when.first}, ${zone()}, ${digestOf}, ${origin ? JSON.stringify(origin) : null})
            returning *`
          yield* wake
          return describe(row as JobRow)
        }, transaction),
        list,
        remove: Effect.fnUntraced(function* (id, within) {
          const jobs = yield* list(within)
          const job = jobs.find((it) => it.id === id)
          const hint =
            jobs.length > 0 ? `There are: ${jobs.map((it) => it.id).join(", ")}.` : "There are none."
          if (!job) return yield* refuse(`There is no job ${id} here. ${hint}`)
          yield* forget(id)
          return job
        }, transaction),
      })
    }),
  )
}
