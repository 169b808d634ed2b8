import { makeAttached, makeBroker, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { Outbox } from "../outbound/Outbox.ts"
import { say as content } from "../ports/Content.ts"
import { commandButton, Commands } from "../runtime/Commands.ts"

it.scoped("lists each topic's state in General, with a link to each open card", () =>
  Effect.gen(function* () {
    const { say, agent, session, command, channel, posts } = yield* makeAttached
    yield* say("go")
    yield* agent.askPermission("call-1")
    yield* say("secret", { place: PLACES.far })
    const other = yield* session("two")
    yield* other.attach("web app")
    expect(yield* command("/status", PLACES.general)).toMatch(/api: waiting for you[^]*web app: idle/)
    expect(channel.posts.at(-1)?.content.spans).toContainEqual(
      expect.objectContaining({
        text: "🔐 Permission: Bash",
        url: `https://chat.example/10/${posts("git push")[0]?.id}`,
      }),
    )
    expect(channel.posts.at(-1)?.text).not.toContain("far")
    yield* say("go", { place: PLACES.web })
    expect(yield* command("/status", PLACES.dm)).toMatch(/far: held · 1 queued[^]*web app: working/)
    expect(yield* command("/status “Web App”")).toBe(
      "⚙️ web app: working\nAgent\n/projects/api\nQueue: empty",
    )
  }),
)

it.scoped("a long overview keeps every open card, and /status all lists the rest", () =>
  Effect.gen(function* () {
    const { say, session, command } = yield* makeBroker
    for (let number = 1; number <= 32; number++) {
      yield* say("go", { place: { ...PLACES.api, thread: 100 + number, name: `field${number}` } })
      const agent = yield* session(`agent${number}`)
      yield* agent.attach(`field${number}`)
      yield* agent.askPermission("call-1")
    }
    const short = yield* command("/status", PLACES.general)
    expect(short.match(/waiting for you/g)).toHaveLength(32)
    expect(short).toContain("…and 2 less urgent")
    expect(yield* command("/status ALL", PLACES.general)).toMatch(/field32[^]*api: no session[^…]*$/)
  }),
)

it.scoped("pages and drains queues", () =>
  Effect.gen(function* () {
    const { accept, arrival, command, queued, session } = yield* makeBroker
    yield* accept(
      ...(yield* Effect.forEach(Array.from({ length: 30 }), (_, index) => arrival(`note ${index + 1}`))),
    )
    expect(yield* command("/queue")).toContain("1. api: 30 queued")
    expect(yield* command("/queue 1")).toMatch(/note 25\n\nMore: \/queue "api" 26$/)
    expect(yield* command("/queue API 29")).toMatch(/30 messages queued\n29\..*\n30\..*note 30$/)
    expect(yield* command("/queue api", PLACES.far)).toContain("Nothing is named")

    expect(yield* command("/drain api 29-31 to dm")).toContain("from 1 to 30")
    expect(yield* command("/drain 1 all to dm")).toContain("by name")
    expect(yield* command("/drain api")).toContain("For example")
    expect(yield* command("/drain api 2 to 3", PLACES.web)).toContain("Moved 2 messages")
    yield* command("/drain api first 1 to “web app”")
    expect(yield* queued(PLACES.web)).toEqual(["note 2", "note 3", "note 1"])
    expect(yield* queued()).toHaveLength(27)
    const agent = yield* session("one")
    yield* agent.attach("web app")
    expect(agent.batches[0]?.text).toContain('moved_from="api"')
  }),
)

it.scoped("passes unknown commands on as text, and never reruns one that is edited or repeated", () =>
  Effect.gen(function* () {
    const { say, agent, accept, arrival, command } = yield* makeAttached
    yield* say("/review this")
    yield* say("/stop/watch.ts is broken")
    expect(agent.texts().flat()).toEqual(["/review this", "/stop/watch.ts is broken"])
    const compact = yield* arrival("/compact")
    yield* accept(compact, compact)
    yield* say("/new", { id: compact.message.id, edited: true })
    expect(agent.controls).toEqual(["compact"])
    expect(yield* command("/new fix the login page")).toContain("Nothing was done")
    expect(yield* command("/Mirror On.")).toContain("Mirror is on")
    yield* say("/stop!")
    expect(agent.controls).toEqual(["compact", "interrupt"])
  }),
)

it.scoped("/help leads to each page by a tap, and to a command that shares a page's name", () =>
  Effect.gen(function* () {
    const { command, posts, tap } = yield* makeBroker
    expect(yield* command("/help")).not.toContain("/drain")
    yield* tap(posts("/status")[0], "Queue")
    expect(posts("/drain")[0].text).toContain("/queue [TOPIC] [START]")
    expect(yield* command("/help /queue")).not.toContain("/drain")
    expect(yield* command("/start SPENT123")).toContain("tap a page")
    expect(yield* command("/help Interrupt")).toContain("Interrupt the running turn")
  }),
)

it.scoped("a control that the session lacks is refused, in its own words if it has any", () =>
  Effect.gen(function* () {
    const { command, agent } = yield* makeAttached
    agent.connection.session.port.controls = {
      whyNot: (name) => (name === "interrupt" ? "Press Esc." : undefined),
    }
    expect(yield* command("/stop")).toBe("⚠️ Press Esc.")
    expect(yield* command("/new")).toBe("⚠️ Agent cannot do that from chat. Do it where it runs.")
  }),
)

it.scoped("/stop says Stopped once when the turn's receipt comes while it is being stopped", () =>
  Effect.gen(function* () {
    const { say, agent, posts } = yield* makeAttached
    agent.behaviour = "slow"
    yield* say("go")
    agent.connection.session.port.controls.interrupt = Effect.suspend(() =>
      Effect.zipRight(agent.confirm, agent.finishTurn("", { outcome: "interrupted" })),
    )
    yield* say("/stop")
    yield* pass("1 second")
    expect(posts("Stopped.")).toHaveLength(1)
  }),
)

it.scoped("holds later messages behind a command, and reports one that a crash cut short", () =>
  Effect.gen(function* () {
    const { say, agent, get, restart, posts, session } = yield* makeAttached
    yield* get(Commands).register({ name: "slow_one", summary: "Never ends", run: () => Effect.never })
    yield* say("/slow-one")
    yield* say("after")
    yield* pass("1 minute")
    expect(agent.batches).toEqual([])
    yield* Effect.zipRight(restart, settle)
    expect(posts("restarted while running /slow-one")).toHaveLength(1)
    expect((yield* session("one")).texts()).toEqual([["after"]])
  }),
)

it.scoped("takes a tap on a button whose send is not confirmed yet", () =>
  Effect.gen(function* () {
    const { channel, get, routeId, tap, posts } = yield* makeBroker
    channel.failures.push("unknown")
    const offer = { ...content("Need help?"), buttons: [[commandButton("Help", "/help")]] }
    yield* Effect.zipRight(get(Outbox).post(routeId(PLACES.api), offer, { priority: "answer" }), settle)
    yield* Effect.zipRight(tap(posts("Need help?")[0], "Help"), pass("1 minute"))
    expect(posts("/status")).toMatchObject([{ route: "api" }])
  }),
)
