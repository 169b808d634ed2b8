// Adding, listing and cancelling jobs. An agent reaches only its own topic's, and the topic is told of each change.
import { Agents } from "@c3/agents/Agents"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, type Content, say } from "@c3/core/ports/Content"
import { quotable } from "@c3/core/ports/Message"
import type { RouteId } from "@c3/core/ports/Route"
import { findByName, visibleFrom } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { option, phrase, word } from "@c3/core/runtime/CliCommand"
import { commandButton, type Invocation } from "@c3/core/runtime/Commands"
import { Config } from "@c3/core/runtime/Config"
import { Empty } from "@c3/core/runtime/Endpoints"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { type Caller, operation } from "@c3/core/runtime/Operation"
import { chatRoute } from "@c3/core/runtime/Tools"
import { AutoStart } from "@c3/core/sessions/AutoStart"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { preview } from "@c3/util/Text"
import { showTime } from "@c3/util/Zone"
import { Array as Arrays, Effect, Schema } from "effect"
import { describeAdded, describeTimes, Job, JobId, JobKind, jobNumberIn, subjectOf } from "./Job.ts"
import type { NewJob } from "./JobRepo.ts"
import { Jobs } from "./Jobs.ts"
import { nextRun } from "./Rule.ts"
import { FORMS, readRequest, readWhen } from "./When.ts"

export const SECTION = "schedules"
const RUNS_SHOWN = 3

/** The caller's own route. The CLI has none, so it names one or gets the DM. */
const routeFor = Effect.fnUntraced(function* (caller: Caller, topic: string | undefined) {
  if (caller.via === "chat") return caller.route.id
  if (caller.via === "tool") return yield* chatRoute(caller.session)
  const dm = yield* (yield* Channels).operatorRoute()
  if (topic !== undefined) return (yield* findByName((yield* Routes).all(), topic)).id
  return dm?.id ?? (yield* refuse("No operator is paired yet. Run: c3 setup"))
})

/** Tells whether the caller may see a route's jobs. */
const visibleTo = Effect.fnUntraced(function* (caller: Caller) {
  const routes = yield* Routes
  const own = caller.via === "tool" ? yield* chatRoute(caller.session) : undefined
  return (route: RouteId): boolean =>
    caller.via === "chat"
      ? visibleFrom(caller.route, [routes.get(route)]).length > 0
      : route === (own ?? route)
})

/** Makes a change and, for an agent's, posts a notice of it in the same commit. */
const announced = Effect.fnUntraced(function* <E>(
  caller: Caller,
  change: Effect.Effect<Job, E>,
  notice: (job: Job, agent: string) => Content,
) {
  if (caller.via !== "tool") return yield* change
  const [store, outbox, route] = yield* Effect.all([Store, Outbox, chatRoute(caller.session)])
  return yield* store.transaction(
    Effect.tap(change, (job) =>
      outbox.post(route, notice(job, caller.session.info.label), { priority: "notice" }),
    ),
  )
})

/** A job never changes and its number is never used again, so its button needs one version only. */
const addedNotice = (job: Job): Content => ({
  ...say(`⏰ ${job.setBy === null ? "" : `Set by ${job.setBy}. `}${describeAdded(job)}`),
  buttons: [[commandButton("Cancel", `/unschedule ${job.id}`, { subject: subjectOf(job.id), version: "1" })]],
})

const Added = Schema.Struct({
  ...Job.fields,
  /** It is a prompt for a topic in which nothing answers now. */
  unanswered: Schema.optional(Schema.Literal(true)),
})

const isUnanswered = Effect.fnUntraced(function* ({ kind, route }: NewJob) {
  return kind === "prompt" && !(yield* Sessions).holder(route) && !(yield* AutoStart).willStart(route)
})

/** The warning is a message of its own, since its buttons replace the message that they are on. */
const showAdded = Effect.fnUntraced(function* (job: typeof Added.Type, { route, message }: Invocation) {
  if (!job.unanswered) return addedNotice(job)
  const options = { priority: "answer", replyTo: quotable(message), alert: false } as const
  yield* (yield* Outbox).post(route.id, addedNotice(job), options)
  const buttons = [
    ...(yield* AutoStart).buttons(route.id),
    commandButton("➕ Create an agent", "/create"),
    ...((yield* Agents).all().length > 0 ? [commandButton("Choose an agent", "/agents")] : []),
    commandButton("Attach a terminal", "/attach"),
  ]
  return {
    ...say("⚠️ Nothing answers here now, so the prompt will wait until something does."),
    buttons: Arrays.chunksOf(buttons, 2),
  }
})

const describeRuns = Effect.fnUntraced(function* ({ when }: NewJob, zone: string) {
  const runs: Array<string> = []
  let at: number | undefined = when.first
  for (; at !== undefined && runs.length < RUNS_SHOWN; at = yield* nextRun(when.rule, at, zone))
    runs.push(showTime(at, zone))
  return `${runs.join(", ")}${at === undefined ? "" : ", …"} (${zone})`
})

const addInChat = (kind: JobKind) => ({
  section: SECTION,
  takesFiles: true,
  parse: ({ args }: Invocation) => Effect.succeed({ kind, when: args }),
  show: showAdded,
})

const addInCli = (kind: JobKind) => ({
  params: {
    when: word("WHEN"),
    text: phrase("TEXT"),
    topic: option("topic", "TOPIC", "Where it fires; by default your DM"),
  },
  json: true as const,
  // A time in quotes is whole, so the text after it may hold anything.
  parse: ({ when, text = "", topic }: { when: string } & Record<"text" | "topic", string | undefined>) => {
    const divider = /\s/.test(when) && !when.includes("|") && text !== "" ? "|" : " "
    return Effect.succeed({ kind, topic, when: when + divider + text })
  },
})

/** With no `text`, `when` holds the time and then the text, as people type them. */
const AddRequest = Schema.Struct({
  kind: JobKind,
  when: Schema.String,
  text: Schema.optional(Schema.String),
  topic: Schema.optional(Schema.String),
})

const readJob = Effect.fnUntraced(function* (
  { kind, when, text, topic }: typeof AddRequest.Type,
  caller: Caller,
) {
  const jobs = yield* Jobs
  const route = yield* routeFor(caller, topic)
  const holder = (yield* OtherMachines).holderOf(route)
  if (kind === "prompt" && holder !== undefined)
    return yield* refuse(
      `A scheduled prompt goes to the topic's agent, and that topic is on ${holder}. Send /schedule in it without naming a machine.`,
    )
  const context = yield* jobs.timeContext
  const request =
    text === undefined ? yield* readRequest(when, context) : { when: yield* readWhen(when, context), text }
  const { id = 0, replyTo, attachments } = caller.via === "chat" ? caller.message : {}
  const origin = replyTo?.text || attachments?.length ? { id, replyTo, attachments } : undefined
  const job: NewJob = {
    route,
    kind,
    origin,
    ...request,
    ...(caller.via === "tool" && { setBy: caller.session.info.label }),
  }
  return yield* Effect.as(jobs.check(job), job)
})

const add = operation({
  name: "jobs/add",
  input: AddRequest,
  output: Added,
  prepare: readJob,
  tap: Effect.fnUntraced(function* (job) {
    if (job.kind === "reminder") return undefined
    const runs = yield* describeRuns(job, (yield* Config).zone())
    return {
      title: `Schedule a prompt in ${(yield* Routes).get(job.route).name}?`,
      detail: `When: ${job.when.words}\nRuns: ${runs}\n\n${job.text}`,
    }
  }),
  run: Effect.fnUntraced(function* (job: NewJob, caller: Caller) {
    const added = yield* announced(caller, (yield* Jobs).add(job), addedNotice)
    return (yield* isUnanswered(job)) ? { ...added, unanswered: true as const } : added
  }),
  show: (job) =>
    describeAdded(job) +
    (job.unanswered
      ? `\nNothing answers in ${job.topic} now, so the prompt will wait. Attach a terminal there, or run: c3 bind AGENT ${JSON.stringify(job.topic)}`
      : ""),
})
  .chat({
    ...addInChat("reminder"),
    name: "remind",
    usage: "WHEN TEXT",
    summary: "Get a reminder here, once or regularly",
    details: `For example: /remind 15:00 call mom\nWHEN is like ${FORMS}\nA | may end it.`,
  })
  .chat({
    ...addInChat("prompt"),
    name: "schedule",
    usage: "WHEN PROMPT",
    summary: "Send this topic's agent a prompt later",
    details: "For example: /schedule weekdays 08:30|sum up the open pull requests",
  })
  .cli({
    ...addInCli("reminder"),
    name: "remind",
    summary: "Get a reminder in chat, once or regularly",
    details: "For example: c3 remind 15:00 call mom",
  })
  .cli({
    ...addInCli("prompt"),
    name: "schedule",
    summary: "Send a topic's agent a prompt later",
    details: 'For example: c3 schedule "weekdays 08:30" "Sum up the open pull requests" --topic backend',
  })
  .tool({
    name: "schedule",
    description:
      "Schedule a reminder for the user, or a prompt for this topic's agent. A prompt waits for the user's tap in chat.",
    args: Schema.Struct({
      when: required(Schema.String, `In the user's time zone: ${FORMS}`),
      text: required(Schema.String, "What to show or send"),
      kind: optional(JobKind, "reminder (the default) only shows the text; prompt starts a turn with it"),
    }),
    parse: (args) => Effect.succeed({ kind: "reminder" as const, ...args }),
  })

const list = operation({
  name: "jobs/list",
  summary: "List what is scheduled",
  input: Empty,
  output: Schema.Struct({ now: Schema.String, zone: Schema.String, jobs: Schema.Array(Job) }),
  run: Effect.fnUntraced(function* (_, caller) {
    const jobs = yield* Jobs
    const { now, zone } = yield* jobs.timeContext
    return { now: showTime(now, zone), zone, jobs: yield* jobs.list(yield* visibleTo(caller)) }
  }),
})
  .chat({
    name: "jobs",
    synonyms: ["list_jobs"],
    section: SECTION,
    parse: () => Effect.succeed({}),
    show: ({ jobs }) =>
      jobs.length === 0
        ? say("Nothing is scheduled. Try: /remind 15:00 call mom")
        : say(
            ...jobs.flatMap((job) => [
              bold(`${job.id}.`),
              ` ${preview(job.text)}\n${job.kind} in ${job.topic}, ${describeTimes(job)}\n\n`,
            ]),
            `To cancel one: /unschedule ${jobs[0]?.id}`,
          ),
  })
  .cli({
    name: "jobs",
    synonyms: ["list-jobs"],
    params: {},
    json: ({ jobs }) => jobs,
    show: ({ jobs }) =>
      jobs.length === 0
        ? "Nothing is scheduled. Try: c3 remind 15:00 call mom"
        : table([
            ["ID", "KIND", "TOPIC", "WHEN", "NEXT", "TEXT"],
            ...jobs.map((it) => [it.id, it.kind, it.topic, it.when, it.nextRunLocal, preview(it.text)]),
          ]).join("\n"),
  })
  .tool({
    name: "list_jobs",
    description: "List this topic's scheduled jobs, with the user's local time.",
    readOnly: true,
    repeatable: true,
  })

const remove = operation({
  name: "jobs/remove",
  summary: "Cancel a job",
  input: Schema.Struct({ id: required(Integer, "From list_jobs") }),
  output: Job,
  run: Effect.fnUntraced(function* ({ id }, caller) {
    const removal = (yield* Jobs).remove(JobId.make(id), yield* visibleTo(caller))
    return yield* announced(caller, removal, (job, agent) =>
      say(`⏰ ${agent} cancelled job ${job.id} (${job.when}): ${job.text}`),
    )
  }),
  show: (job) => `Job ${job.id} is cancelled: ${preview(job.text)}`,
})
  .chat({
    name: "unschedule",
    section: SECTION,
    usage: "NUMBER",
    parse: ({ args }) => {
      const id = jobNumberIn(args)
      return id !== undefined
        ? Effect.succeed({ id })
        : refuse("Give the job's number from /jobs, as in: /unschedule 3")
    },
  })
  .cli({ name: "unschedule", params: { id: word("ID") } })
  .tool({ name: "unschedule", description: "Cancel one of this topic's scheduled jobs." })

export const jobOperations = [add, list, remove]
