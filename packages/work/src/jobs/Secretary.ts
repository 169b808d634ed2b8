// Makes an agent the user's secretary: it gets a persona, and a job that asks for a digest.
import { Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { agentFor } from "@c3/agents/chat/Target"
import { Managed } from "@c3/agents/Managed"
import type { RouteId } from "@c3/core/ports/Route"
import { findByName } from "@c3/core/routes/RouteLookup"
import { option, phrase, word } from "@c3/core/runtime/CliCommand"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { operation } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Effect, Schema } from "effect"
import { describeTimes } from "./Job.ts"
import { JobRepo } from "./JobRepo.ts"
import { Jobs } from "./Jobs.ts"
import { SECTION } from "./Operations.ts"
import { readWhen } from "./When.ts"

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

export const addSecretaryPersona = Effect.gen(function* () {
  const [managed, repo, config] = yield* Effect.all([Managed, JobRepo, Config])
  yield* managed.addPersona(({ name }) =>
    Effect.map(repo.isSecretary(name), (is) => (is ? persona(config.zone()) : undefined)),
  )
})

/** Run it in a transaction. */
const turnOff = Effect.fnUntraced(function* (name: string) {
  const [repo, jobs] = yield* Effect.all([JobRepo, Jobs])
  for (const { id, digestOf } of yield* repo.all) if (digestOf === name) yield* jobs.remove(id, () => true)
  yield* repo.removeSecretary(name)
  return `${name} is no longer your secretary, and sends no digest. Other jobs stay.`
})

const turnOn = Effect.fnUntraced(function* (name: string, time: string, route: RouteId) {
  const [store, repo, jobs] = yield* Effect.all([Store, JobRepo, Jobs])
  const words = /^(at )?(\d[\d:.]*\s*([ap]\.?m\.?)?|noon)$/i.test(time) ? `daily ${time}` : time
  const when = yield* readWhen(words, yield* jobs.timeContext)
  const addDigest = jobs.add({ route, kind: "prompt", when, text: DIGEST, digestOf: name })
  const [, , digest] = yield* store.transaction(
    Effect.all([turnOff(name), repo.addSecretary(name), addDigest]),
  )
  return `${name} is now your secretary. Its digest is job ${digest.id}: ${describeTimes(digest)}.`
})

export const setSecretary = operation({
  name: "jobs/secretary",
  input: Schema.Struct({
    agent: Schema.String,
    setting: Schema.optional(Schema.String),
    topic: Schema.optional(Schema.String),
  }),
  output: Schema.String,
  run: Effect.fnUntraced(function* ({ agent, setting = "", topic }, caller) {
    const { name } = yield* (yield* Agents).get(agent)
    const [first = "", ...time] = setting.trim().split(/\s+/)
    if (first === "")
      return (yield* (yield* JobRepo).isSecretary(name))
        ? `${name} is your secretary.`
        : `${name} is not your secretary. To make it one, add "on" to this command.`
    const on = parseSwitch(first) ?? (yield* refuse("Say on or off. To choose the digest's time: on 07:30"))
    const changed = (yield* Hooks).emit("personaChanged", { agent: name })
    if (!on) return yield* Effect.zipLeft((yield* Store).transaction(turnOff(name)), changed)
    const own = caller.via === "chat" ? [caller.route] : (yield* Bindings).routesOf(name)
    if (!own[0]) return yield* refuse(`Give ${name} a topic first: c3 bind ${name} dm`)
    const route = topic === undefined ? own[0] : yield* findByName(own, topic)
    return yield* Effect.zipLeft(turnOn(name, time.join(" ") || DIGEST_TIME, route.id), changed)
  }),
})
  .chat({
    name: "secretary",
    section: SECTION,
    usage: "on [TIME] | off",
    summary: "Have this topic's agent keep your reminders and send a digest",
    details: "The digest comes daily at 09:00, or for example: /secretary on weekdays 07:30",
    parse: ({ route, args }) => Effect.map(agentFor(route), ({ name }) => ({ agent: name, setting: args })),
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
