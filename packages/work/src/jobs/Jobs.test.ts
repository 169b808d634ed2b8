import { Intake } from "@c3/core/inbound/Intake"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Store } from "@c3/core/store/Store"
import { labelsOf } from "@c3/testkit/rigs/ControlsBroker"
import { pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { makeJobsBroker } from "@c3/testkit/rigs/JobsBroker"
import { expect, it } from "@effect/vitest"
import { Clock, Effect, Fiber } from "effect"

const BERLIN = { timezone: "europe/berlin" }
const start = (time = "2027-01-04T07:00:00Z", config = {}) => makeJobsBroker(time, { ...BERLIN, ...config })
const texts = (posts) => posts.map(({ text }) => text)
const attached = (broker) => Effect.tap(broker.session("one"), (agent) => agent.attach("api"))

/** The UTC times at which a reminder fired, with a restart each half hour. */
const firings = Effect.fnUntraced(function* (from, request, hours) {
  const broker = yield* start(from)
  yield* broker.command(`/remind ${request}`)
  const times = []
  for (let step = 0; step < hours * 2; step++) {
    yield* pass("30 minutes")
    const now = new Date(yield* Clock.currentTimeMillis).toISOString().slice(11, 16)
    while (times.length < broker.posts("Reminder").length) times.push(now)
    yield* broker.restart
  }
  return { times, list: yield* broker.command("/jobs") }
})

it.scoped("a time that the clocks skip fires once, an hour on", () =>
  Effect.map(firings("2027-03-28T00:00:00Z", "daily 02:30|tea", 3), ({ times, list }) => {
    expect(times).toEqual(["01:30"])
    expect(list).toContain("next on Mon 29 Mar 2027 02:30 (Europe/Berlin)")
  }),
)

it.scoped("a time that the clocks repeat fires once, the first time", () =>
  Effect.map(firings("2027-10-31T00:00:00Z", "daily 02:30|tea", 3), ({ times, list }) => {
    expect(times).toEqual(["00:30"])
    expect(list).toContain("next on Mon 1 Nov 2027 02:30")
  }),
)

it.scoped("a reminder buzzes in the topic that made it, and `until` includes its last day", () =>
  Effect.gen(function* () {
    const broker = yield* start("2027-01-04T21:00:00Z")
    expect(yield* broker.command("/remind 23:00 call *mom*", PLACES.web)).toContain(
      "Mon 4 Jan 2027 23:00 (Europe/Berlin)",
    )
    yield* broker.command("/remind every 45m until 4 Jan|pills")
    yield* pass("59 minutes")
    expect(broker.posts("Reminder: call")).toEqual([])
    yield* pass("1 minute")
    expect(broker.posts("Reminder: call *mom*")).toMatchObject([{ route: "web app", silent: false }])
    yield* pass("2 hours")
    expect(broker.posts("pills").filter(({ text }) => text.includes("Reminder"))).toHaveLength(2)
    expect(yield* broker.command("/jobs")).toContain("Nothing is scheduled")
  }),
)

it.scoped("after three days down, or asleep, a job fires once and is marked late", () =>
  Effect.gen(function* () {
    const broker = yield* start()
    yield* broker.command("/remind daily 09:00|tea")
    // To the scheduler, both are a due time that has passed with no timer to say so.
    const fallBehind = Effect.suspend(
      () => broker.get(Store).sql`update jobs set next_at = ${Date.parse("2027-01-01T08:00:00Z")}`,
    )
    yield* fallBehind
    yield* broker.restart
    yield* pass("5 minutes")
    expect(texts(broker.posts("Reminder"))).toEqual(["⏰ Reminder (late: due Fri 1 Jan 2027 09:00): tea"])
    yield* fallBehind
    yield* pass("1 minute")
    expect(broker.posts("late")).toHaveLength(2)
    yield* pass("54 minutes")
    expect(broker.posts("Reminder: tea")).toHaveLength(1)
  }),
)

it.scoped("prompts do not pile up in a held queue, and never run as commands", () =>
  Effect.gen(function* () {
    const broker = yield* start()
    yield* broker.command("/schedule every 15m|/status")
    yield* pass("2 hours")
    expect(yield* broker.queued()).toEqual(["/status"])
    expect(broker.posts("is skipped, since")).toHaveLength(1)
    const agent = yield* attached(broker)
    yield* pass("15 minutes")
    expect(agent.texts()).toEqual([["/status"], ["/status"]])
    expect(agent.batches[1].text).toContain('role="a scheduled job"')
  }),
)

it.scoped("a prompt past the hourly limit waits, says so once, and runs late", () =>
  Effect.gen(function* () {
    const broker = yield* start(undefined, { messaging: { turns_per_hour: 1 } })
    const agent = yield* attached(broker)
    yield* broker.command("/schedule +1m first")
    yield* broker.command("/schedule +2m|second")
    yield* pass("60 minutes")
    expect(agent.texts()).toEqual([["first"]])
    expect(broker.posts("waits: rate limit of 1 turn an hour")).toHaveLength(1)
    yield* pass("2 minutes")
    expect(agent.batches[1].text).toMatch(/late: due Mon 4 Jan 2027 08:02[^]*second/)
  }),
)

it.scoped("an agent's prompt needs a tap, and an agent keeps to its own topic's jobs", () =>
  Effect.gen(function* () {
    const broker = yield* start(undefined, { schedules: { max_jobs: 3 } })
    const agent = yield* attached(broker)
    yield* broker.command("/remind +1h private", PLACES.dm)
    const ask = Effect.fnUntraced(function* (label) {
      const args = { when: "weekdays 08:30", text: "Push\u200b it", kind: "prompt" }
      const call = yield* broker.startTool(agent, "schedule", args)
      const card = broker.posts("Schedule a prompt in api?").at(-1)
      expect(card.text).toContain("Runs: Mon 4 Jan 2027 08:30, Tue 5 Jan 2027 08:30, Wed 6 Jan 2027 08:30, …")
      expect(card.text).toContain("Push⟨U+200B⟩ it")
      expect(JSON.parse(yield* broker.callTool(agent, "list_jobs")).jobs).toEqual([])
      yield* broker.tap(card, label)
      return yield* Fiber.join(call)
    })
    expect(yield* ask("Deny")).toContain("No operator allowed this")
    expect(yield* ask("Allow")).toContain("Job 2: a prompt in api")

    expect(yield* broker.callTool(agent, "schedule", { when: "+30m", text: "tea" })).toContain(
      "Job 3: a reminder",
    )
    expect(yield* broker.command("/remind +2h more")).toContain("3 jobs at most")
    expect(yield* broker.callTool(agent, "unschedule", { id: 1 })).toContain("no job 1 here")
    expect(yield* broker.command("/jobs")).not.toContain("private")
    yield* broker.callTool(agent, "unschedule", { id: 2 })
    expect(broker.posts("Agent cancelled job 2")).toHaveLength(1)
    yield* broker.tap(broker.posts("Set by Agent. Job 3")[0], "Cancel")
    expect(yield* broker.get(Endpoints).call("jobs/list", {})).toMatchObject({
      jobs: [{ id: 1, topic: "dm" }],
    })
  }),
)

it.scoped("jobs follow a change of time zone", () =>
  Effect.gen(function* () {
    const broker = yield* start()
    yield* broker.command("/remind daily 09:00|tea")
    expect(yield* broker.command("/timezone EST")).toContain("America/New_York")
    expect(yield* broker.command("/timezone asia/kolkata")).toContain("c3 uses Asia/Kolkata")
    yield* broker.say("/timezone america/new york")
    yield* Effect.zipRight(broker.get(Intake).idle, settle)
    expect(yield* broker.command("/jobs")).toContain("Mon 4 Jan 2027 09:00 (America/New_York)")
  }),
)

it.scoped("a secretary gets its persona and one digest, and loses both", () =>
  Effect.gen(function* () {
    const broker = yield* start()
    yield* broker.command(`/create pear ${broker.root}`)
    yield* broker.command("/secretary on")
    expect(yield* broker.command("/secretary ON 08:15")).toContain(
      "daily 08:15, next on Mon 4 Jan 2027 08:15",
    )
    yield* pass("65 minutes")
    expect(broker.posts("Done.")).toHaveLength(1)
    expect(broker.script.sessions[0].launch.persona).toMatch(/secretary.*Europe\/Berlin/)
    yield* broker.command("/secretary off")
    yield* broker.say("hello")
    expect(broker.script.sessions[1].launch.persona).toBeUndefined()
    expect(yield* broker.command("/jobs")).toContain("Nothing is scheduled")
  }),
)

it.scoped("past the monthly budget an agent's prompt waits for a tap, and a reminder does not", () =>
  Effect.gen(function* () {
    const broker = yield* start(undefined, { agents: { monthly_budget_usd: 1 } })
    const { command, posts, tap, script } = broker
    yield* command(`/create pear ${broker.folder}`)
    yield* broker.say("spend")
    yield* script.sessions[0].report({ _tag: "TurnStarted", origin: "background" })
    yield* script.sessions[0].finish("Spent.", { usage: { costUsd: 2 } })
    yield* command("/schedule every 1h|check the build")
    yield* command("/remind +1h tea")
    const cards = () => posts("past the monthly budget?")
    const runs = () => posts("Job 1").filter(({ text }) => text.endsWith(": check the build"))
    yield* pass("3 hours")
    yield* broker.restart
    expect([cards().length, runs().length, posts("Reminder: tea").length]).toEqual([1, 0, 1])
    yield* tap(cards()[0], "Deny")
    yield* pass("1 hour")
    yield* tap(cards()[1], "Allow")
    expect([cards().length, runs().length]).toEqual([2, 1])
    yield* pass("1 hour")
    yield* command("/unschedule 1")
    expect(cards()[2].content.buttons ?? []).toEqual([])
  }),
)

it.scoped("a prompt for a topic where nothing answers warns, with the buttons that fix it", () =>
  Effect.gen(function* () {
    const { command, posts, cli, root, tap } = yield* start()
    yield* command("/remind 15:00 tea")
    expect(posts("Nothing answers")).toEqual([])
    expect(yield* command("/schedule 15:00 sum up")).toContain("Job 2: a prompt in api")
    expect(labelsOf(posts("Nothing answers")[0])).toEqual(["➕ Create an agent", "Attach a terminal"])
    expect(yield* cli("schedule", { when: "15:00", text: "sum up", topic: "api" })).toContain(
      'c3 bind AGENT "api"',
    )

    yield* command(`/create pear ${root}`, PLACES.web)
    yield* command("/schedule 16:00 sum up")
    const warning = posts("Nothing answers")[1]
    yield* tap(warning, "Choose an agent")
    yield* tap(warning, "pear")
    yield* command("/schedule 17:00 sum up")
    expect([posts("Nothing answers").length, posts("a prompt in api").length]).toEqual([1, 3])
  }),
)
