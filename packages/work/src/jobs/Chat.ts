import { makeChatHelpers } from "@c3/agents/chat/Helpers"
import { bold, type Content, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { visibleFrom } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { commandButton, Commands, type Invocation } from "@c3/core/runtime/Commands"
import { Config } from "@c3/core/runtime/Config"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { showTime, zoneNamed } from "@c3/util/Zone"
import { Effect } from "effect"
import type { Job, JobKind } from "./Api.ts"
import { Jobs } from "./Jobs.ts"
import type { SetSecretary } from "./Secretary.ts"
import { subjectOf } from "./Tables.ts"
import { FORMS, readRequest } from "./When.ts"
import { describeAdded, describeRemoved, describeTimes } from "./Wording.ts"

const section = "schedules"

/** A job never changes and its number is never used again, so its button needs one version only. */
export const addedNotice = (job: Job): Content => ({
  ...say(`⏰ ${job.setBy === null ? "" : `Set by ${job.setBy}. `}${describeAdded(job)}`),
  buttons: [[commandButton("Cancel", `/unschedule ${job.id}`, { subject: subjectOf(job.id), version: "1" })]],
})

const listing = (jobs: ReadonlyArray<Job>): Content =>
  jobs.length === 0
    ? say("Nothing is scheduled. Try: /remind 15:00 call mom")
    : say(
        ...jobs.flatMap((job) => [
          bold(`${job.id}.`),
          ` ${preview(job.text)}\n${job.kind} in ${job.topic}, ${describeTimes(job)}\n\n`,
        ]),
        `To cancel one: /unschedule ${jobs[0]?.id}`,
      )

export const registerJobCommands = Effect.fnUntraced(function* (setSecretary: SetSecretary) {
  const commands = yield* Commands
  const config = yield* Config
  const routes = yield* Routes
  const jobs = yield* Jobs
  const { target } = yield* makeChatHelpers

  const seenFrom = (here: Route) => (route: number) => visibleFrom(here, [routes.get(route)]).length > 0
  const add = (kind: JobKind) =>
    Effect.fnUntraced(function* ({ route, args, message }: Invocation) {
      const request = yield* readRequest(args, yield* jobs.setting)
      const { id, replyTo, attachments } = message
      const origin = replyTo?.text || attachments?.length ? { id, replyTo, attachments } : undefined
      return addedNotice(yield* jobs.add({ route: route.id, kind, origin, ...request }))
    })

  yield* commands.register(
    {
      name: "remind",
      section,
      usage: "WHEN TEXT",
      summary: "Get a reminder here, once or regularly",
      details: `For example: /remind 15:00 call mom\nWHEN is like ${FORMS}\nA | may end it.`,
      takesFiles: true,
      run: add("reminder"),
    },
    {
      name: "schedule",
      section,
      usage: "WHEN PROMPT",
      summary: "Send this topic's agent a prompt later",
      details: "For example: /schedule weekdays 08:30|sum up the open pull requests",
      takesFiles: true,
      run: add("prompt"),
    },
    {
      name: "jobs",
      synonyms: ["list_jobs"],
      section,
      summary: "List what is scheduled",
      run: ({ route }) => Effect.map(jobs.list(seenFrom(route)), listing),
    },
    {
      name: "unschedule",
      section,
      usage: "NUMBER",
      summary: "Cancel a job",
      run: Effect.fnUntraced(function* ({ route, args }) {
        const id = /^(?:job\s*)?#?(\d{1,12})\.?$/i.exec(args)?.[1]
        if (id === undefined) return yield* refuse("Give the job's number from /jobs, as in: /unschedule 3")
        return say(describeRemoved(yield* jobs.remove(Number(id), seenFrom(route))))
      }),
    },
    {
      name: "timezone",
      section,
      usage: "[ZONE]",
      summary: "See or set your time zone",
      details: "For example: /timezone Europe/Berlin, or /timezone UTC+5:30",
      run: Effect.fnUntraced(function* ({ args }) {
        if (args !== "") {
          // An abbreviation such as EST or IST names a fixed offset, or another country's zone.
          const value = /\/|^(utc|gmt)|^[+−–-]/i.test(args) ? zoneNamed(args) : undefined
          if (!value)
            return yield* refuse(
              `"${preview(args)}" is not a zone. Try: /timezone America/New_York, or /timezone UTC+3`,
            )
          yield* config.update(() => [[["timezone"], value]])
        }
        const { now, zone } = yield* jobs.setting
        return say(`c3 uses ${zone}, where it is ${showTime(now, zone)}.`)
      }),
    },
    {
      name: "secretary",
      section,
      usage: "on [TIME] | off",
      summary: "Have this topic's agent keep your reminders and send a digest",
      details: "The digest comes daily at 09:00, or for example: /secretary on weekdays 07:30",
      run: Effect.fnUntraced(function* ({ route, args }) {
        return say(yield* setSecretary(yield* target(route), args, Effect.succeed(route.id)))
      }),
    },
  )
})
