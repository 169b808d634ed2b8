// The tables of jobs, and of the secretaries whose digests are jobs.
import { Message } from "@c3/core/ports/Message"
import { RouteId } from "@c3/core/ports/Route"
import type { Restore, Tables } from "@c3/core/ports/Tables"
import { Hooks } from "@c3/core/runtime/Hooks"
import { hasRows, JsonColumn, OptionalColumn, rowsOf, toJson } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer, Schema } from "effect"
import { JobId, JobKind } from "./Job.ts"
import { Rule } from "./Rule.ts"
import type { When } from "./When.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** A job was added, changed or removed, and that is committed. */
    readonly jobsChanged: void
  }
}

const JobRow = Schema.Struct({
  id: JobId,
  route: RouteId,
  kind: JobKind,
  words: Schema.String,
  rule: JsonColumn(Rule),
  text: Schema.String,
  set_by: Schema.NullOr(Schema.String),
  next_at: Schema.Number,
  /** The zone that `nextAt` was computed in. */
  zone: Schema.String,
  /** Why it last could not run. The topic has been told. `restored` lasts until a tap lets it run. */
  hindrance: Schema.NullOr(Schema.Literal("unread", "rate", "budget", "restored", "moved")),
  /** It is deleted when this agent stops being a secretary. */
  digest_of: Schema.NullOr(Schema.String),
  /** The message that set the job, with its quote and files. */
  origin: OptionalColumn(JsonColumn(Message.pick("id", "replyTo", "attachments"))),
}).pipe(Schema.rename({ set_by: "setBy", next_at: "nextAt", hindrance: "blockedBy", digest_of: "digestOf" }))
export type JobRow = typeof JobRow.Type

export type NewJob = Pick<JobRow, "route" | "kind" | "text"> &
  Partial<Pick<JobRow, "setBy" | "origin" | "digestOf">> & { readonly when: When }

const jobRows = rowsOf("jobs", JobRow)

const identity = ({ id, text, rule }: JobRow): string => JSON.stringify([id, text, rule])

/** After a restore, a prompt that may have run or been cancelled since waits for a tap. */
const restoreJobs = Effect.fnUntraced(function* ({ run, current, carryRows }: Restore) {
  const latest = yield* jobRows.all(current("select * from jobs"))
  for (const job of yield* jobRows.all(run("select * from jobs"))) {
    const same = latest.find((it) => identity(it) === identity(job))
    yield* same
      ? run("update jobs set next_at = max(next_at, cast(? as integer)) where id = ?", [same.nextAt, job.id])
      : run("update jobs set hindrance = 'restored' where id = ?", [job.id])
  }
  // A digest belongs to its agent, and the backup decides which agents exist.
  yield* carryRows("jobs", "digest_of is null")
})

export const jobTables: Tables = {
  owner: "jobs",
  steps: [
    [
      "create table secretaries (agent text primary key references agents on delete cascade) strict",
      // A row goes with its last occurrence, and `max_jobs` bounds the rest.
      `create table jobs (
        id integer primary key autoincrement, route integer not null references routes, kind text not null,
        words text not null, rule text not null, text text not null, set_by text,
        next_at integer not null, zone text not null, hindrance text,
        digest_of text references secretaries on delete cascade) strict`,
    ],
    ["alter table jobs add column origin text"],
  ],
  restore: restoreJobs,
}

const make = Effect.gen(function* () {
  const { sql, afterCommit } = yield* Store
  const hooks = yield* Hooks
  const changing = <A>(write: Effect.Effect<A>): Effect.Effect<A> =>
    Effect.zipLeft(write, afterCommit(hooks.emit("jobsChanged", undefined)))
  return {
    /** Soonest first. */
    all: jobRows.all(sql`select * from jobs order by next_at, id`),
    has: (id: JobId) => hasRows(sql`select 1 from jobs where id = ${id}`),
    add: ({ route, kind, when, text, origin, setBy = null, digestOf = null }: NewJob, zone: string) =>
      changing(
        jobRows.one(sql`
      insert into jobs (route, kind, words, rule, text, set_by, next_at, zone, digest_of, origin)
      values (${route}, ${kind}, ${when.words}, ${JSON.stringify(when.rule)}, ${text.trim()}, ${setBy},
        ${when.first}, ${zone}, ${digestOf}, ${toJson(origin)})
      returning *`),
      ),
    remove: (id: JobId) => changing(sql`delete from jobs where id = ${id}`),
    setNextRun: (id: JobId, at: number, zone: string) =>
      changing(sql`update jobs set next_at = ${at}, zone = ${zone} where id = ${id}`),
    setBlockedBy: (id: JobId, why: JobRow["blockedBy"]) =>
      changing(sql`update jobs set hindrance = ${why} where id = ${id}`),
    isSecretary: (agent: string) => hasRows(sql`select 1 from secretaries where agent = ${agent}`),
    addSecretary: (agent: string) => sql`insert into secretaries (agent) values (${agent})`,
    removeSecretary: (agent: string) => sql`delete from secretaries where agent = ${agent}`,
  }
})

export class JobRepo extends Context.Tag("c3/work/JobRepo")<JobRepo, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(JobRepo, make)
}
