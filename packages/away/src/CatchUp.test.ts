import { labelsOf, makeAwayBroker } from "@c3/testkit/rigs/AwayBroker"
import { pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { refuse } from "@c3/util/Refusal"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"

const KEY = `ghp_${"aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6".slice(0, 36)}`

it.scoped("/last shows prompts and answers from c3's records, also after a restart and with no session", () =>
  Effect.gen(function* () {
    const { terminal, command, say, restart, posts } = yield* makeAwayBroker()
    expect(yield* command("/last")).toContain("no turn here")
    const api = yield* terminal("one", "/src/api")
    yield* api.attach("api")
    yield* say("Is it green?")
    yield* api.finishTurn("It is.")
    yield* api.type("Rename the flag")
    yield* api.speak("Looking for it.")
    yield* api.end("Renamed.")
    yield* pass("30 seconds")
    expect(posts("Rename")).toEqual([])
    expect(yield* command("/last")).toBe(
      "🖥 At the desk · 30s ago\nRename the flag\nLooking for it.\n\nRenamed.",
    )
    yield* Effect.zipRight(api.connection.end, restart)
    expect(yield* command("/Last 5")).toMatch(
      /^💬 From chat · 30s ago\nIs it green\?\nIt is\.\n\n🖥.*Renamed\.$/s,
    )
    expect(yield* command("/last 0")).toContain("from 1")
    expect(yield* command("/last", PLACES.web)).toContain("no turn here")
  }),
)

it.scoped("/last shows a sleeping agent's turns", () =>
  Effect.gen(function* () {
    const { command, say, script, project, restart } = yield* makeAwayBroker()
    yield* command(`/create pear ${project}`)
    yield* say("Count the pears")
    yield* script.last.finish("Seven.")
    yield* restart
    expect(yield* command("/last")).toMatch(/From chat.*Count the pears\nSeven\.$/s)
    expect(script.starts).toBe(1)
  }),
)

it.scoped("/last prefers the host's record, bounds it, and cuts no secret in half", () =>
  Effect.gen(function* () {
    const { terminal, ask, press, say, posts } = yield* makeAwayBroker()
    const shop = yield* terminal("one", "/src/shop")
    const prompt = `${"word ".repeat(76)}${KEY} and more`
    const answer = `${"early\n".repeat(50_000)}${KEY} ${"x".repeat(5970)} End.`
    const turn = { prompt, typedAtDesk: true, answer, tools: 3 }
    shop.control({ recentTurns: (most) => Effect.succeed(Array.from({ length: most }, () => turn)) })
    const [shown] = yield* press(yield* ask("/last 500", PLACES.dm), "shop")
    expect(shown.text.match(/At the desk · 3 tool calls/g)).toHaveLength(10)
    expect(shown.text.length).toBeLessThan(16_500)
    expect(shown.text).toMatch(/End\.$/)
    for (const half of [KEY.slice(0, 12), KEY.slice(-12)]) expect(shown.text).not.toContain(half)

    yield* shop.type("From the records")
    yield* shop.end("Kept.")
    shop.control({ recentTurns: () => refuse("The transcript is gone.") })
    expect((yield* ask("/last shop", PLACES.dm)).text).toContain("From the records")
    shop.control({ recentTurns: () => Effect.never })
    yield* Effect.zipRight(say("/last shop"), pass("5 seconds"))
    expect(posts("From the records")).toHaveLength(2)
    yield* shop.attach("api")
    expect((yield* ask("/last shop", PLACES.far)).text).toContain("another chat")
  }),
)

it.scoped("/last during a desk turn brings its answer, which follows the terminal to its topic", () =>
  Effect.gen(function* () {
    const { terminal, ask, press, posts } = yield* makeAwayBroker()
    const shop = yield* terminal("one", "/src/shop")
    yield* shop.type("Migrate")
    yield* shop.speak("Step one is done.")
    const shown = yield* ask("/last shop", PLACES.dm)
    expect(shown.text).toMatch(/Migrate\nStep one is done\..*answer will come here/s)
    yield* press(shown, "Attach")
    yield* shop.end("Migrated.")
    expect(posts("Migrated.")).toMatchObject([{ route: "shop", text: "Migrated.", silent: false }])
    yield* shop.type("Private again")
    yield* shop.end("Unseen.")
    expect(posts("Unseen.")).toEqual([])
  }),
)

it.scoped("/away mirrors each terminal, across a restart, until someone types at it", () =>
  Effect.gen(function* () {
    const { terminal, command, posts, restart, press } = yield* makeAwayBroker()
    let [api, shop] = [yield* terminal("one", "/src/api"), yield* terminal("two", "/src/shop")]
    yield* api.attach("api")
    const [apiTurn, shopTurn] = [yield* api.type("Fix the login"), yield* shop.type("Price it")]
    expect(yield* command("/away", PLACES.general)).toMatch(/Away is on.*direct chat/s)
    yield* restart
    ;[api, shop] = [yield* terminal("one", "/src/api"), yield* terminal("two", "/src/shop")]
    yield* api.report({ _tag: "TurnStarted", origin: "keyboard", turnId: apiTurn })
    yield* shop.report({ _tag: "TurnStarted", origin: "keyboard", turnId: shopTurn })
    yield* api.finishTurn("Fixed.", { turnId: apiTurn })
    expect(posts("Fixed.")).toMatchObject([
      { route: "api", text: "🖥 Fix the login\n\nFixed.", silent: false },
    ])

    yield* api.report({ _tag: "TurnStarted", origin: "keyboard", turnId: "timer" })
    yield* api.finishTurn("A timer is no typing.", { turnId: "timer" })
    expect(posts("A timer is no typing.")).toHaveLength(1)
    yield* api.type("I am back")
    yield* api.end("Welcome.")
    expect(posts("Welcome.")).toEqual([])
    yield* shop.report({ _tag: "Said", text: "I will push.", turnId: shopTurn })
    yield* shop.askPermission("call-1")
    const [reason] = posts("I will push.")
    expect(reason).toMatchObject({ route: "dm", text: "shop · Agent\n\n🖥 Price it\n\nI will push." })
    expect(reason.id).toBeLessThan(posts("git push")[0].id)
    yield* press(posts("git push")[0], "✅ Allow")
    yield* shop.finishTurn("Priced.", { turnId: shopTurn })
    expect(posts("Priced.")).toMatchObject([
      { route: "dm", text: "shop · Agent\n\n🖥 Price it\n\nPriced.", silent: false },
    ])
    expect(labelsOf(posts("Priced.")[0])).toEqual(["🔗 Attach, to reply"])

    yield* shop.type("One more")
    yield* command("/away on")
    yield* command("/away off")
    yield* shop.end("Quiet.")
    expect(posts("Quiet.")).toEqual([])
    expect(yield* command("/away perhaps")).toContain("Send /away")
  }),
)

it.scoped("a long desk turn's end gets one notice with no content, once nobody has typed for a minute", () =>
  Effect.gen(function* () {
    const { terminal, channel, press, restart } = yield* makeAwayBroker()
    let shop = yield* terminal("one", "/src/shop")
    const blog = yield* terminal("two", "/src/blog")
    const work = (it, time, outcome?) =>
      Effect.all([it.type("Secret plan"), pass(time), Effect.suspend(() => it.end("Secret result", outcome))])
    yield* work(shop, "59 seconds")
    yield* work(blog, "2 minutes", "interrupted")
    yield* work(blog, "2 minutes")
    yield* blog.report({ _tag: "DeskUsed" })
    yield* work(shop, "61 seconds")
    yield* pass("50 seconds")
    yield* blog.report({ _tag: "DeskUsed" })
    yield* pass("59 seconds")
    expect(channel.posts).toEqual([])
    yield* restart
    shop = yield* terminal("one", "/src/shop")
    expect(channel.posts).toMatchObject([
      { route: "dm", text: "✅ shop has finished · Agent", silent: false },
    ])
    const [notice] = channel.posts
    expect(labelsOf(notice)).toEqual(["👀 Show", "🔗 Attach", "🔕 Mute"])

    yield* shop.report({ _tag: "TurnStarted", origin: "background", turnId: "timer" })
    yield* pass("2 minutes")
    yield* shop.finishTurn("Secret tick", { turnId: "timer" })
    yield* pass("1 hour")
    expect([channel.posts.length, channel.edits]).toEqual([1, []])
    expect((yield* press(notice, "Show"))[0].text).toContain("Secret tick")
    yield* shop.type("Back")
    expect([notice.text, labelsOf(notice)]).toEqual(["shop ended a turn. Someone has used it since.", []])
  }),
)

it.scoped("a dialog with no card gets one notice, which outlives a restart and ends with the wait", () =>
  Effect.gen(function* () {
    const { terminal, posts, press, restart, channel } = yield* makeAwayBroker()
    let shop = yield* terminal("one", "/src/shop")
    const api = yield* terminal("two", "/src/api")
    yield* api.attach("api")
    for (const it of [shop, api]) yield* Effect.zipRight(it.type("Deploy"), it.askPermission("call-1"))
    yield* shop.askPermission("call-2")
    yield* pass("5 minutes")
    expect(posts("is waiting for you")).toMatchObject([
      { route: "dm", text: "🔔 shop is waiting for you · Agent" },
    ])
    const [notice] = posts("is waiting for you")

    yield* restart
    shop = yield* terminal("one", "/src/shop")
    yield* shop.askPermission("call-1")
    yield* pass("2 minutes")
    expect(channel.edits.filter((text) => text.includes("shop"))).toEqual([])
    expect(posts("is waiting for you")).toHaveLength(1)
    yield* press(notice, "Attach")
    expect(posts("git push").at(-1).route).toBe("shop")
    expect([notice.text, labelsOf(notice)]).toEqual(["shop was waiting. Its request has been posted.", []])
    yield* Effect.zipRight(shop.connection.end, settle)
    expect(notice.text).toContain("closed")
  }),
)

it.scoped("notices are muted by a tap, in one topic or everywhere, and unmuting brings no old news", () =>
  Effect.gen(function* () {
    const { terminal, posts, press, command } = yield* makeAwayBroker()
    const api = yield* terminal("one", "/src/api")
    yield* api.attach("api")
    const longTurn = Effect.all([
      api.type("Go"),
      pass("2 minutes"),
      Effect.suspend(() => api.end("", "failed")),
      pass("1 minute"),
    ])
    const live = () => posts("stopped with an error")
    yield* longTurn
    expect(live()).toMatchObject([{ route: "api" }])
    const [muted] = yield* press(live()[0], "Mute")
    yield* longTurn
    yield* press(muted, "Unmute")
    yield* pass("5 minutes")
    expect(live()).toEqual([])
    yield* longTurn
    expect(live()).toHaveLength(1)
    yield* command("/notices off", PLACES.dm)
    yield* longTurn
    expect(live()).toEqual([])
    expect(yield* command("/notices")).toContain("muted in this topic")
  }),
)
