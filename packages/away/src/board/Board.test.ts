import { SendFailed } from "@c3/core/ports/Channel"
import { plainText } from "@c3/core/ports/Content"
import { Prompts } from "@c3/core/prompts/Prompts"
import { makeAwayBroker } from "@c3/testkit/rigs/AwayBroker"
import { pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { refuse } from "@c3/util/Refusal"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"

/** A channel that can pin, and records what is shown at the spare rate. */
const makeBoard = Effect.fnUntraced(function* (keys = {}) {
  const broker = yield* makeAwayBroker(keys)
  const chat = { messages: new Map(), calls: [], pinned: [], mayPin: true, freeAt: 0 }
  Object.assign(broker.channel, {
    pin: (_, id) => (chat.mayPin ? Effect.sync(() => void chat.pinned.push(id)) : refuse("No right to pin.")),
    progress: {
      delay: () =>
        Effect.clockWith((clock) =>
          Effect.succeed(Math.max(0, chat.freeAt - clock.unsafeCurrentTimeMillis())),
        ),
      show: (route, content, shown) =>
        Effect.suspend(() => {
          if (shown !== undefined && !chat.messages.has(shown))
            return new SendFailed({ kind: "rejected", message: "It is gone." })
          const id = shown ?? broker.channel.nextId++
          chat.calls.push(route.name)
          chat.messages.set(id, { route: route.name, content })
          return Effect.succeed(id)
        }),
      remove: (_, id) => Effect.sync(() => void chat.messages.delete(id)),
    },
  })
  const boards = () => [...chat.messages.values()].filter(({ route }) => route === "home")
  return { ...broker, chat, boards, texts: () => boards().map(({ content }) => plainText(content)) }
})

it.scoped("pins one board once there is something to show, and edits it only when that changes", () =>
  Effect.gen(function* () {
    const { terminal, chat, texts, boards, posts, say, restart, housekeep } = yield* makeBoard()
    const [api, shop] = [yield* terminal("one", "/src/api"), yield* terminal("two", "/src/shop")]
    yield* api.attach("api")
    yield* pass("1 minute")
    expect(chat.calls).toEqual([])

    yield* Effect.all([say("Secret one"), api.askPermission("call-1"), shop.type("Secret two")])
    yield* pass("30 seconds")
    expect(texts()).toEqual([
      "📌 1 waiting · 1 working\n\n🔔 Waiting for you\napi · Agent\n\n⚙️ Working\nshop · Agent · not attached\n\nTo reach one that is not attached, send /attach.",
    ])
    expect(boards()[0].content.spans.find(({ url }) => url).url).toBe(
      `https://chat.example/10/${posts("git push")[0].id}`,
    )
    expect([chat.pinned.length, new Set(chat.calls)]).toEqual([1, new Set(["home"])])

    yield* Effect.all([api.finishTurn("Secret"), shop.end("Secret", "failed"), pass("20 seconds")])
    expect(texts()[0]).toMatch(/^📌 2 finished.*shop · Agent · failed/s)
    const calls = chat.calls.length
    yield* restart
    yield* Effect.all([terminal("one", "/src/api"), terminal("two", "/src/shop"), pass("3 hours")])
    expect([chat.calls.length, chat.pinned.length]).toEqual([calls, 1])
    yield* Effect.all([pass("22 hours"), housekeep, pass("5 seconds")])
    expect(texts()).toEqual(["📌 Nothing is waiting or working."])
  }),
)

it.scoped("waits for spare rate, and for the outbox, and spends nothing on a short turn", () =>
  Effect.gen(function* () {
    const { terminal, chat, texts, channel, say } = yield* makeBoard()
    const api = yield* terminal("one", "/src/api")
    chat.freeAt = 60_000
    yield* Effect.all([api.type("Go"), pass("59 seconds")])
    yield* channel.sendGate.close
    yield* Effect.all([say("/help"), pass("10 seconds")])
    expect(chat.calls).toEqual([])
    yield* Effect.all([channel.sendGate.open, settle, pass("1 second")])
    expect(texts()[0]).toContain("1 working")
    yield* Effect.all([api.end("Done."), pass("1 minute"), api.type("Quick"), pass("3 seconds")])
    yield* Effect.all([api.end("Done."), pass("1 minute")])
    expect(chat.calls).toHaveLength(2)
  }),
)

it.scoped("comes back after it is deleted, says when it cannot pin, and can be turned off", () =>
  Effect.gen(function* () {
    const { command, project, say, script, chat, texts, restart } = yield* makeBoard()
    chat.mayPin = false
    yield* command(`/create pear ${project}`)
    yield* Effect.all([say("go"), pass("1 minute")])
    expect(texts()).toEqual([expect.stringMatching(/Working\napi · pear.*let the bot pin/s)])
    chat.messages.clear()
    chat.mayPin = true
    yield* Effect.all([script.last.finish("Done."), pass("1 minute")])
    expect([texts(), chat.pinned.length]).toEqual([["📌 1 finished\n\n✅ Finished\napi · pear"], 1])

    yield* command("/board off")
    yield* Effect.all([restart, pass("1 minute")])
    expect(texts()).toEqual([])
    expect(yield* command("/board")).toContain("api · pear")
    expect(yield* command("/board", PLACES.far)).not.toContain("pear")
    yield* Effect.all([command("/board on"), pass("1 second")])
    expect(texts()).toHaveLength(1)
  }),
)

it.scoped("the config turns it off for every chat that has not asked for it", () =>
  Effect.gen(function* () {
    const { terminal, chat } = yield* makeBoard({ board: false })
    yield* (yield* terminal("one", "/src/api")).type("Go")
    yield* pass("1 minute")
    expect(chat.calls).toEqual([])
  }),
)

it.scoped("a chat that never has spare rate gets its board a minute late", () =>
  Effect.gen(function* () {
    const { terminal, chat, texts } = yield* makeBoard()
    chat.freeAt = 3_600_000
    const shop = yield* terminal("one", "/src/shop")
    yield* shop.type("Go")
    yield* pass("1 minute")
    expect(texts()).toEqual([])
    yield* pass("20 seconds")
    expect(texts()).toEqual([expect.stringContaining("1 working")])
    yield* shop.end("Done")
    yield* pass("1 minute")
    expect(texts()).toEqual([expect.stringContaining("1 working")])
    yield* pass("10 seconds")
    expect(texts()).toEqual([expect.stringContaining("1 finished")])
  }),
)

it.scoped("a terminal waits while the card of its own question is open", () =>
  Effect.gen(function* () {
    const { terminal, texts, get, routeId } = yield* makeBoard()
    yield* (yield* terminal("one", "/src/api")).attach("api")
    const request = {
      kind: "questions",
      skippable: false,
      questions: [{ text: "Which?", options: [], multiple: false }],
    }
    yield* get(Prompts).open({ owner: "one", key: "call", route: routeId(PLACES.api), request }, () =>
      Effect.succeed(true),
    )
    yield* pass("30 seconds")
    expect(texts()).toEqual([expect.stringContaining("📌 1 waiting")])
    yield* get(Prompts).settle("one", () => true, "cancelled")
    yield* pass("30 seconds")
    expect(texts()).toEqual([expect.stringContaining("Nothing is waiting")])
  }),
)
