import { preview } from "@c3/util/Text"
import type { Job } from "./Job.ts"

export const describeTimes = ({ repeats, when, nextRunLocal }: Job): string =>
  repeats ? `${when}, next on ${nextRunLocal}` : nextRunLocal

export const describeAdded = (job: Job): string =>
  `Job ${job.id}: a ${job.kind} in ${job.topic}, ${describeTimes(job)}.\n${preview(job.text, 300)}`

export const describeRemoved = (job: Job): string => `Job ${job.id} is cancelled: ${preview(job.text)}`
