import { attachAtDesk, detachAtDesk, statusAtDesk } from "@c3/core/turns/DeskAttach"
import { labelsOf, makeAwayBroker } from "@c3/testkit/rigs/AwayBroker"
import { MEMBER, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { refuse } from "@c3/util/Refusal"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"

it.scoped("finds two terminals that were left unattached, and gives each its project's topic", () =>
  Effect.gen(function* () {
    const { terminal, session, ask, press, posts, channel } = yield* makeAwayBroker()
    const shop = yield* terminal("one", "/src/shop")
    const api = yield* terminal("two", "/src/api")
    yield* session("script", { cwd: "/src/batch", interactive: false })
    yield* shop.type("Deploy it")
    yield* shop.speak("I will push first.")
    yield* shop.askPermission("call-1")
    yield* api.type("Refactor the parser")

    const status = yield* ask("/status", PLACES.general)
    expect(status.text).toMatch(/Not attached.*\n🔔 shop: waiting for you · Agent\n⚙️ api: working · Agent$/)
    const menu = yield* ask("/attach", PLACES.general)
    expect([labelsOf(status), labelsOf(menu)]).toEqual([
      ["🔔 shop", "⚙️ api"],
      ["🔔 shop", "⚙️ api"],
    ])
    expect(JSON.stringify(channel.posts)).not.toMatch(/batch|Deploy|push|Refactor/)

    expect(yield* press(menu, "shop", MEMBER)).toEqual([])
    const after = yield* press(menu, "shop")
    expect(after.filter(({ route }) => route === "shop").map(({ text }) => text)).toEqual([
      expect.stringMatching(/Attached.*middle of a turn/s),
      "I will push first.",
      expect.stringContaining("git push"),
    ])
    expect(after.find(({ route }) => route === "home").content.buttons).toMatchObject([
      [{ url: "https://chat.example/500/" }],
    ])
    expect(shop.shown).toEqual([
      [undefined, undefined],
      ["shop", 'Attached to "shop" from the chat.'],
    ])
    expect((yield* press(menu, "shop")).map(({ text }) => text)).toEqual([
      "🔗 shop is attached in the topic shop.",
    ])

    yield* press(menu, "api")
    expect([api.topic(), channel.nextThread]).toEqual(["api", 501])
    yield* api.end("The parser is split.")
    expect(posts("The parser is split.")).toMatchObject([{ route: "api", silent: false }])
    const [shown] = yield* press(posts("/src/api")[0], "last turn")
    expect(shown.text).toMatch(/At the desk.*Refactor the parser.*The parser is split/s)
    expect((yield* ask("/status", PLACES.far)).text).not.toContain("shop")
  }),
)

it.scoped("tells namesakes apart, and gives none of them another's topic", () =>
  Effect.gen(function* () {
    const { terminal, ask, press } = yield* makeAwayBroker()
    const work = yield* terminal("a", "/work/api")
    const oss = yield* terminal("b", "/oss/api")
    const twin = yield* terminal("c", "/oss/api")
    yield* terminal("d", "/oss/api", { label: "Codex" })
    const menu = yield* ask("/attach", PLACES.dm)
    expect(labelsOf(menu)).toEqual([
      "💤 work/api",
      "💤 oss/api (Agent 1)",
      "💤 oss/api (Agent 2)",
      "💤 oss/api (Codex)",
    ])
    yield* press(menu, "work/api")
    yield* Effect.zipRight(work.connection.end, settle)
    yield* press(menu, "Agent 2")
    yield* press(menu, "Agent 1")
    expect([twin.topic(), oss.topic()]).toEqual(["api 2", "api 3"])
    expect((yield* press(menu, "work/api"))[0].text).toContain("has closed")
  }),
)

it.scoped("displaces a terminal, or takes one from its topic, only by a button that said so", () =>
  Effect.gen(function* () {
    const { terminal, ask, press, restart } = yield* makeAwayBroker()
    yield* terminal("one", "/src/shop")
    yield* terminal("two", "/src/blog")
    const old = yield* ask("/attach")
    yield* restart
    const [blog, shop] = [yield* terminal("two", "/src/blog"), yield* terminal("one", "/src/shop")]
    yield* press(old, "blog")
    const [again] = yield* press(old, "shop")
    expect(again.text).toMatch(/out of date.*blog \(Agent\) is attached here/s)
    expect((yield* ask("/attach Shop")).text).toContain("put it here instead")
    expect([blog.topic(), shop.topic()]).toEqual(["api", undefined])

    const elsewhere = yield* ask("/attach", PLACES.web)
    yield* press(again, "shop")
    expect([blog.topic(), shop.topic()]).toEqual([undefined, "api"])
    expect(blog.shown.at(-1)).toEqual([undefined, expect.stringContaining("moved to another terminal")])
    expect((yield* press(elsewhere, "shop"))[0].text).toMatch(/out of date.*attached to api/s)
    expect(shop.topic()).toBe("api")
    expect((yield* ask("/attach nothing")).text).toContain('No open terminal is named exactly "nothing"')

    yield* restart
    expect((yield* terminal("one", "/src/shop")).shown).toEqual([["api", undefined]])
  }),
)

it.scoped("attaches to the chat itself where there can be no topic", () =>
  Effect.gen(function* () {
    const { terminal, ask, press, channel } = yield* makeAwayBroker()
    expect((yield* ask("/attach")).text).toContain("No terminal is open")
    const [shop, blog] = [yield* terminal("one", "/src/shop"), yield* terminal("two", "/src/blog")]
    channel.createTopic = () => refuse("The bot may not create topics.")
    const menu = yield* ask("/attach", PLACES.general)
    expect((yield* press(menu, "shop")).at(-1).text).toContain("may not create topics")
    expect((yield* press(menu, "blog"))[0].text).toContain("/attach here")
    channel.groups = Effect.succeed([])
    yield* press(yield* ask("/attach", PLACES.dm), "blog")
    expect([shop.topic(), blog.topic()]).toEqual(["home", "dm"])
  }),
)

it.scoped("a Held notice says why, and its button gets the message an answer", () =>
  Effect.gen(function* () {
    const { terminal, say, press, posts, ask } = yield* makeAwayBroker()
    yield* say("anyone?", { place: PLACES.web })
    expect(posts("Held")[0].text).toBe(
      "📨 Held — nothing lost. 1 message queued. Send /status to check.\nNo terminal or agent answers here.",
    )
    expect(labelsOf(posts("Held")[0])).toEqual(["➕ Create an agent"])

    yield* terminal("other", "/src/blog")
    const api = yield* terminal("one", "/src/api")
    yield* say("run the tests")
    const held = posts("Held")[1]
    expect([held.text.split("\n")[1], labelsOf(held)]).toEqual([
      "A terminal is open in this project, but it is not attached.",
      ["🔗 Attach api"],
    ])
    yield* press(held, "Attach")
    expect([api.texts(), labelsOf(held)]).toEqual([[["run the tests"]], []])
    expect(held.text).toMatch(/^📨 Held — nothing lost\. 1 message queued.*\n✔️ No longer held\.$/)

    api.behaviour = "fail"
    yield* say("and lint")
    api.behaviour = "receipt"
    expect(labelsOf(yield* ask("/status"))).toEqual(["🔄 Try again"])
    yield* press(posts("did not confirm")[0], "Try again")
    expect(api.texts().slice(1)).toEqual([["and lint"], ["and lint"]])
  }),
)

it.scoped("a person's own command at the desk attaches when the choice is plain", () =>
  Effect.gen(function* () {
    const { terminal, provide, posts } = yield* makeAwayBroker()
    const run = (it, command, words = "") => provide(command(it.connection.session, words))
    const shop = yield* terminal("one", "/src/shop")
    expect(yield* run(shop, attachAtDesk, "misspelt")).toBeUndefined()
    expect(yield* run(shop, statusAtDesk)).toContain("Not attached")
    expect(yield* run(shop, attachAtDesk)).toBe('Attached to "shop".')

    const second = yield* terminal("two", "/src/shop")
    expect(yield* run(second, attachAtDesk)).toBeUndefined()
    const answers = [false, true]
    second.control({ askAtDesk: () => Effect.sync(() => answers.shift()) })
    expect(yield* run(second, attachAtDesk)).toBe('The other terminal keeps "shop".')
    expect(yield* run(second, attachAtDesk, "Shop")).toBe('Attached to "shop".')
    expect([shop.topic(), second.topic(), posts("Hand shop")]).toEqual([undefined, "shop", []])

    expect(yield* run(second, attachAtDesk, "“web app”")).toBe('Attached to "web app".')
    expect(yield* run(shop, attachAtDesk)).toBeUndefined()
    expect(yield* run(second, detachAtDesk)).toContain('Detached from "web app"')
  }),
)

it.scoped("the phone confirms a move from another folder, or one that nobody at the desk answers", () =>
  Effect.gen(function* () {
    const { terminal, posts, press } = yield* makeAwayBroker()
    yield* (yield* terminal("one", "/src/api")).attach("api")
    const stranger = yield* terminal("two", "/src/blog")
    stranger.control({ askAtDesk: () => Effect.succeed(true) })
    yield* Effect.zipRight(Effect.fork(stranger.attach("api", { steal: true })), settle)
    expect([posts("Hand api").length, stranger.topic()]).toEqual([1, undefined])

    const twin = yield* terminal("three", "/src/api")
    twin.control({ askAtDesk: () => Effect.never })
    yield* Effect.zipRight(Effect.fork(twin.attach("api", { steal: true })), pass("119 seconds"))
    expect(posts("Hand api")).toHaveLength(1)
    yield* pass("1 second")
    yield* press(posts("Hand api")[1], "Allow")
    expect(twin.topic()).toBe("api")
  }),
)

it.scoped("reads the group from the words that were typed", () =>
  Effect.gen(function* () {
    const { terminal } = yield* makeAwayBroker()
    const shop = yield* terminal("one", "/src/shop")
    expect(yield* shop.attach("far In Group away")).toMatchObject({
      kind: "attached",
      route: { name: "far" },
    })
    expect(yield* shop.attach("create “2024” in group away")).toMatchObject({
      route: { name: "2024", chat: PLACES.far.chat },
    })
    expect(yield* shop.attach("“work in group away”")).toMatchObject({
      kind: "create",
      name: "work in group away",
    })
  }),
)
