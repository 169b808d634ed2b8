import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { makeConfirm } from "@c3/core/prompts/Confirm"
import { Routes } from "@c3/core/routes/Routes"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { chatRoute, Tools } from "@c3/core/runtime/Tools"
import { Store } from "@c3/core/store/Store"
import { showTime } from "@c3/util/Zone"
import { Effect, Schema } from "effect"
import { JobKind } from "./Api.ts"
import { addedNotice } from "./Chat.ts"
import { Jobs, type NewJob } from "./Jobs.ts"
import { nextRun } from "./Rule.ts"
import { FORMS, readWhen } from "./When.ts"
import { describeAdded, describeRemoved } from "./Wording.ts"

const RUNS_SHOWN = 3

const describeRuns = Effect.fnUntraced(function* ({ when }: NewJob, zone: string) {
  const runs: Array<string> = []
  let at: number | undefined = when.first
  for (; at !== undefined && runs.length < RUNS_SHOWN; at = yield* nextRun(when.rule, at, zone))
    runs.push(showTime(at, zone))
  return `${runs.join(", ")}${at === undefined ? "" : ", …"} (${zone})`
})

/** An agent sees and changes only the jobs of its own topic, and the topic is told of each change. */
export const registerJobTools = Effect.gen(function* () {
  const { transaction } = yield* Store
  const tools = yield* Tools
  const outbox = yield* Outbox
  const routes = yield* Routes
  const jobs = yield* Jobs
  const confirm = yield* makeConfirm

  yield* tools.register({
    name: "schedule",
    description:
      "Schedule a reminder for the user, or a prompt for this topic's agent. A prompt waits for the user's tap in chat.",
    input: Schema.Struct({
      when: required(Schema.String, `In the user's time zone: ${FORMS}`),
      text: required(Schema.String, "What to show or send"),
      kind: optional(JobKind, "reminder (the default) only shows the text; prompt starts a turn with it"),
    }),
    run: Effect.fnUntraced(function* ({ when: words, text, kind = "reminder" }, context) {
      const route = yield* chatRoute(context.session)
      const setting = yield* jobs.setting
      const when = yield* readWhen(words, setting)
      const wanted = { route, kind, when, text, setBy: context.session.info.label }
      yield* jobs.check(wanted)
      if (kind === "prompt") {
        const times = `When: ${when.words}\nRuns: ${yield* describeRuns(wanted, setting.zone)}`
        yield* confirm(context, `Schedule a prompt in ${routes.get(route).name}?`, `${times}\n\n${text}`)
      }
      const job = yield* transaction(
        Effect.tap(jobs.add(wanted), (it) => outbox.post(route, addedNotice(it), { priority: "notice" })),
      )
      return describeAdded(job)
    }),
  })
  yield* tools.register({
    name: "unschedule",
    description: "Cancel one of this topic's scheduled jobs.",
    input: Schema.Struct({ id: required(Integer, "From list_jobs") }),
    run: Effect.fnUntraced(function* ({ id }, { session }) {
      const route = yield* chatRoute(session)
      const job = yield* jobs.remove(id, (it) => it === route)
      const notice = say(`⏰ ${session.info.label} cancelled job ${job.id} (${job.when}): ${job.text}`)
      yield* outbox.post(route, notice, { priority: "notice" })
      return describeRemoved(job)
    }, transaction),
  })
  yield* tools.register({
    name: "list_jobs",
    description: "List this topic's scheduled jobs, with the user's local time.",
    input: Schema.Struct({}),
    readOnly: true,
    repeatable: true,
    run: Effect.fnUntraced(function* (_, { session }) {
      const route = yield* chatRoute(session)
      const { now, zone } = yield* jobs.setting
      return JSON.stringify({ now: showTime(now, zone), zone, jobs: yield* jobs.list((it) => it === route) })
    }),
  })
})
