// A job as people and agents see it.
import { preview } from "@c3/util/Text"
import { Schema } from "effect"

/** The number that people know a job by. */
export const JobId = Schema.Number.pipe(Schema.brand("JobId"))
export type JobId = typeof JobId.Type

export const JobKind = Schema.Literal("reminder", "prompt")
export type JobKind = typeof JobKind.Type

export const Job = Schema.Struct({
  id: JobId,
  kind: JobKind,
  topic: Schema.String,
  when: Schema.String,
  repeats: Schema.Boolean,
  text: Schema.String,
  /** ISO 8601, in UTC. */
  nextRun: Schema.String,
  /** The same in the person's time zone, which it names. */
  nextRunLocal: Schema.String,
  /** The agent that set it, if one did. */
  setBy: Schema.NullOr(Schema.String),
})
export type Job = typeof Job.Type

export const describeTimes = ({ repeats, when, nextRunLocal }: Job): string =>
  repeats ? `${when}, next on ${nextRunLocal}` : nextRunLocal

export const describeAdded = (job: Job): string =>
  `Job ${job.id}: a ${job.kind} in ${job.topic}, ${describeTimes(job)}.\n${preview(job.text, 300)}`

/** The subject of the job's Cancel button. */
export const subjectOf = (id: JobId): string => `job:${id}`

/** Reads a job's number as people write it, such as `job #3.` */
export const jobNumberIn = (text: string): number | undefined => {
  const digits = /^(?:job\s*)?#?(\d{1,12})\.?$/i.exec(text)?.[1]
  return digits === undefined ? undefined : Number(digits)
}
