import type { Message } from "@c3/core/ports/Message"
import { type Tables } from "@c3/core/ports/Tables"
import type { JobKind } from "./Job.ts"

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
