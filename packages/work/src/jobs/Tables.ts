import type { Message } from "@c3/core/ports/Message"
import { type Restore, type Tables } from "@c3/core/ports/Tables"
import { Effect } from "effect"
import type { JobKind } from "./Job.ts"

/** After a restore, a prompt that may have run or been cancelled since waits for a tap. */
const restoreJobs = Effect.fnUntraced(function* (restore: Restore) {
  const { run } = restore
  const current = yield* restore.current<JobRow>("select * from jobs")
  const saved = yield* run<JobRow>("select * from jobs")
  for (const job of saved) {
    const same = current.find(({ id, text, rule }) => id === job.id && text === job.text && rule === job.rule)
    if (same)
      yield* run("update jobs set next_at = max(next_at, cast(? as integer)) where id = ?", [
        same.next_at,
        job.id,
      ])
    else yield* run("update jobs set hindrance = 'restored' where id = ?", [job.id])
  }
  // A secretary's digest belongs to its agent, which the backup decides on.
  yield* restore.carryRows("jobs", "digest_of is null")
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

export interface JobRow {
  readonly id: number
  readonly route: number
  readonly kind: JobKind
  readonly words: string
  /** A `Rule`, as JSON. */
  readonly rule: string
  readonly text: string
  readonly set_by: string | null
  readonly next_at: number
  /** The zone that `next_at` was worked out in. */
  readonly zone: string
  /** Why it last could not run. The topic has been told. `restored` lasts until a tap lets it run. */
  readonly hindrance: "unread" | "rate" | "budget" | "restored" | null
  readonly digest_of: string | null
  /** An `Origin`, as JSON. */
  readonly origin: string | null
}

/** The message that set a job, and what it pointed at. */
export type Origin = Pick<Message, "id" | "replyTo" | "attachments">

export const originOf = ({ origin }: Pick<JobRow, "origin">): Origin | undefined =>
  origin === null ? undefined : (JSON.parse(origin) as Origin)

/** Of the job's Cancel button. */
export const subjectOf = (id: number): string => `job:${id}`
