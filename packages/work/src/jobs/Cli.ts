import { print, printJson, table } from "@c3/client/Output"
import { withBroker } from "@c3/client/WithBroker"
import {
  type AnyCommand,
  command,
  json,
  option,
  optionalWord,
  phrase,
  wholeNumber,
  word,
} from "@c3/core/runtime/CliCommand"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import { OptIn, SendMessage } from "../messaging/Api.ts"
import { AddJob, type JobKind, ListJobs, RemoveJob, SetSecretary } from "./Api.ts"
import { describeAdded, describeRemoved } from "./Wording.ts"

const printSummary = ({ summary }: { readonly summary: string }): Effect.Effect<void> => print(summary)

const adding = (name: string, kind: JobKind, summary: string, example: string): AnyCommand =>
  command({
    name,
    summary,
    details: `For example: c3 ${name} ${example}`,
    params: {
      when: word("WHEN"),
      text: phrase("TEXT"),
      topic: option("topic", "TOPIC", "Where it fires; by default your DM"),
      json,
    },
    run: Effect.fnUntraced(function* ({ when, text = "", topic, json: asJson }) {
      // A time in quotes is whole, so the text after it may hold anything.
      const request = `${when}${/\s/.test(when) && !when.includes("|") && text !== "" ? "|" : " "}${text}`
      const job = yield* withBroker(AddJob, { kind, request, topic })
      yield* asJson ? printJson(job) : print(describeAdded(job))
    }),
  })

export const jobCommands: ReadonlyArray<AnyCommand> = [
  adding("remind", "reminder", "Get a reminder in chat, once or regularly", "15:00 call mom"),
  adding(
    "schedule",
    "prompt",
    "Send a topic's agent a prompt later",
    '"weekdays 08:30" "Sum up the open pull requests" --topic backend',
  ),
  command({
    name: "jobs",
    synonyms: ["list-jobs"],
    summary: "List what is scheduled",
    params: { json },
    run: Effect.fnUntraced(function* (flags) {
      const jobs = yield* withBroker(ListJobs, {})
      if (flags.json) return yield* printJson(jobs)
      if (jobs.length === 0) return yield* print("Nothing is scheduled. Try: c3 remind 15:00 call mom")
      const rows = jobs.map((it) => [it.id, it.kind, it.topic, it.when, it.nextRunLocal, preview(it.text)])
      yield* print(...table([["ID", "KIND", "TOPIC", "WHEN", "NEXT", "TEXT"], ...rows]))
    }),
  }),
  command({
    name: "unschedule",
    summary: "Cancel a job",
    params: { id: word("ID") },
    run: Effect.fnUntraced(function* ({ id }) {
      yield* print(describeRemoved(yield* withBroker(RemoveJob, { id: yield* wholeNumber("ID", id) })))
    }),
  }),
  command({
    name: "secretary",
    summary: "Have an agent keep your reminders and send a digest",
    details: "For example: c3 secretary backend on 07:30",
    params: {
      agent: word("AGENT"),
      setting: phrase("on [TIME] | off"),
      topic: option("topic", "TOPIC", "Which of its topics gets the digest"),
    },
    run: ({ setting = "", ...rest }) =>
      Effect.flatMap(withBroker(SetSecretary, { ...rest, setting }), printSummary),
  }),
  command({
    name: "agent-messages",
    summary: "Let other agents write to a topic",
    params: { topic: word("TOPIC"), setting: optionalWord("on|off") },
    run: ({ topic, setting = "" }) => Effect.flatMap(withBroker(OptIn, { topic, setting }), printSummary),
  }),
  command({
    name: "message-agent",
    summary: "Write to an agent or topic that has opted in",
    details: 'For example: c3 message-agent backend@laptop "Is the API ready?"',
    params: { to: word("NAME"), text: phrase("TEXT") },
    run: ({ to, text = "" }) => Effect.flatMap(withBroker(SendMessage, { to, text }), printSummary),
  }),
]
