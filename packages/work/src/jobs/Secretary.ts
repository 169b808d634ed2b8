import { type Agent, Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { makeChatHelpers } from "@c3/agents/chat/Helpers"
import { Managed } from "@c3/agents/Managed"
import { findByName } from "@c3/core/routes/RouteLookup"
import { option, phrase, word } from "@c3/core/runtime/CliCommand"
import { Hooks } from "@c3/core/runtime/Hooks"
import { operation } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Context, Effect, Layer, Schema } from "effect"
import { Jobs } from "./Jobs.ts"
import { SECTION } from "./Operations.ts"
import { readWhen } from "./When.ts"
import { describeTimes } from "./Wording.ts"

const persona = (zone: string): string =>
  [
    "You are also the user's secretary. Keep track of what they have promised, what is due and what they wait for.",
    "When they mention something to do later, set a reminder with c3's schedule tool and say when it will come.",
    "Use list_jobs to see the time and what is planned, and unschedule for what is no longer needed.",
    `Ask when a time is unclear. Their time zone is ${zone}. They read on a phone, so be brief.`,
  ].join(" ")

const DIGEST =
  "Write the user's digest: what is scheduled today (call list_jobs), what is still open from your conversation, and what needs their decision. Keep it to a few lines, and change nothing."
const DIGEST_TIME = "09:00"

/** Reads "", "off", "on" or "on WHEN", and returns the answer. The digest goes to the route. */
type SetSecretary = (
  agent: Agent,
  setting: string,
  route: Effect.Effect<number, Refusal>,
) => Effect.Effect<string, Refusal>

const makeSecretary = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const hooks = yield* Hooks
  const managed = yield* Managed
  const jobs = yield* Jobs

  const isSecretary = ({ name }: Agent): Effect.Effect<boolean> =>
    Effect.map(sql`select 1 from secretaries where agent = ${name}`, (rows) => rows.length > 0)

  yield* managed.addPersona(
    Effect.fnUntraced(function* (agent) {
      return (yield* isSecretary(agent)) ? persona((yield* jobs.setting).zone) : undefined
    }),
  )

  const dismiss = Effect.fnUntraced(function* (name: string) {
    for (const { id } of yield* sql<{ id: number }>`select id from jobs where digest_of = ${name}`)
      yield* jobs.remove(id, () => true)
    yield* sql`delete from secretaries where agent = ${name}`
  }, transaction)

  const turnOn = Effect.fnUntraced(function* ({ name }: Agent, time: string, route: number) {
    const words = /^(at )?(\d[\d:.]*\s*([ap]\.?m\.?)?|noon)$/i.test(time) ? `daily ${time}` : time
    const when = yield* readWhen(words, yield* jobs.setting)
    const digest = yield* transaction(
      Effect.zipRight(
        Effect.all([dismiss(name), sql`insert into secretaries values (${name})`]),
        jobs.add({ route, kind: "prompt", when, text: DIGEST, digestOf: name }),
      ),
    )
    return `${name} is now your secretary. Its digest is job ${digest.id}: ${describeTimes(digest)}.`
  })

  const set: SetSecretary = Effect.fnUntraced(function* (agent, setting, route) {
    const [word = "", ...rest] = setting.trim().split(/\s+/)
    if (word === "")
      return (yield* isSecretary(agent))
        ? `${agent.name} is your secretary.`
        : `${agent.name} is not your secretary. To make it one, add "on" to this command.`
    const on = parseSwitch(word) ?? (yield* refuse("Say on or off. To choose the digest's time: on 07:30"))
    const answer = on
      ? yield* turnOn(agent, rest.join(" ") || DIGEST_TIME, yield* route)
      : yield* Effect.as(
          dismiss(agent.name),
          `${agent.name} is no longer your secretary, and sends no digest. Other jobs stay.`,
        )
    yield* hooks.emit("personaChanged", { agent: agent.name })
    return answer
  })
  return set
})

export class Secretary extends Context.Tag("c3/work/Secretary")<Secretary, SetSecretary>() {
  static readonly layer = Layer.effect(Secretary, makeSecretary)
}

export const setSecretary = operation({
  name: "jobs/secretary",
  input: Schema.Struct({
    agent: Schema.String,
    setting: Schema.optional(Schema.String),
    topic: Schema.optional(Schema.String),
  }),
  output: Schema.String,
  run: Effect.fnUntraced(function* ({ agent: name, setting = "", topic }, caller) {
    const agent = yield* (yield* Agents).get(name)
    const own = caller.via === "chat" ? [caller.route] : (yield* Bindings).routesOf(agent.name)
    const route = Effect.gen(function* () {
      if (!own[0]) return yield* refuse(`Give ${agent.name} a topic first: c3 bind ${agent.name} dm`)
      return (topic === undefined ? own[0] : yield* findByName(own, topic)).id
    })
    return yield* (yield* Secretary)(agent, setting, route)
  }),
})
  .chat({
    name: "secretary",
    section: SECTION,
    usage: "on [TIME] | off",
    summary: "Have this topic's agent keep your reminders and send a digest",
    details: "The digest comes daily at 09:00, or for example: /secretary on weekdays 07:30",
    parse: Effect.fnUntraced(function* ({ route, args }) {
      return { agent: (yield* (yield* makeChatHelpers).target(route)).name, setting: args }
    }),
  })
  .cli({
    name: "secretary",
    summary: "Have an agent keep your reminders and send a digest",
    details: "For example: c3 secretary backend on 07:30",
    params: {
      agent: word("AGENT"),
      setting: phrase("on [TIME] | off"),
      topic: option("topic", "TOPIC", "Which of its topics gets the digest"),
    },
  })
