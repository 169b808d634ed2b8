import { makeControlsBroker } from "@c3/testkit/rigs/ControlsBroker"
import { pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { SETTLE_MS } from "./Checklists.ts"

/** The first `done` items are done, and the next is under way. */
const list = (done, ...texts) => ({
  todos: texts.map((text, at) => ({ text, state: at < done ? "done" : at === done ? "doing" : "open" })),
})

it.scoped("one silent message merges its edits, survives a restart and stays", () =>
  Effect.gen(function* () {
    const { terminal, say, posts, channel, restart } = yield* makeControlsBroker()
    const one = yield* terminal()
    yield* say("go")
    yield* one.tell(list(0, "Read"))
    yield* one.tell(list(0, "Read", "Fix", "Test"))
    yield* pass(SETTLE_MS)
    const [shown] = posts("To do")
    expect([shown.text, shown.silent]).toEqual(["📝 To do · 0 of 3 done\n▶️ Read\n⬜ Fix\n⬜ Test", true])
    yield* one.tell(list(1, "Read", "Fix", "Test"))
    yield* pass("5 seconds")
    yield* one.tell(list(2, "Read", "Fix", "Test"))
    yield* restart
    const again = yield* terminal("one", null)
    yield* pass("10 seconds")
    expect(channel.edits).toEqual([expect.stringContaining("2 of 3")])

    yield* again.tell(list(3, "Read", "Fix", "Test"))
    yield* again.tell({ todos: [] })
    yield* again.finishTurn("Done")
    expect([posts("To do").length, shown.text]).toEqual([1, expect.stringContaining("3 of 3")])

    yield* say("more")
    yield* again.tell(list(0, "Ship"))
    yield* pass(SETTLE_MS)
    yield* again.tell(list(1, "Ship"))
    yield* again.tell(list(0, "Celebrate"))
    yield* pass(SETTLE_MS)
    expect(posts("To do").map(({ text }) => text.split("\n").at(-1))).toEqual([
      "✅ Test",
      "✅ Ship",
      "▶️ Celebrate",
    ])
  }),
)

it.scoped("a private desk turn adds no word to the chat, then or later", () =>
  Effect.gen(function* () {
    const { terminal, say, posts, command } = yield* makeControlsBroker()
    const one = yield* terminal()
    yield* say("go")
    yield* one.tell(list(0, "Read", "Fix"))
    yield* one.finishTurn("Begun")
    yield* one.report({ _tag: "TurnStarted", origin: "keyboard" })
    yield* one.tell(list(1, "Read", "Fix"))
    yield* one.tell(list(1, "Read", "Fix", "Secret"))
    yield* one.finishTurn("Private")
    yield* say("next")
    yield* one.tell({ ...list(1, "Read", "Fix", "Secret"), contextPercent: 5 })
    yield* one.finishTurn("Next")
    yield* pass("1 minute")
    expect([posts("Secret"), posts("1 of 2 done").length]).toEqual([[], 1])

    yield* command("/mirror on")
    yield* one.report({ _tag: "TurnStarted", origin: "keyboard" })
    yield* one.tell(list(0, "Mirrored"))
    yield* pass(SETTLE_MS)
    expect(posts("Mirrored")).toHaveLength(1)
  }),
)

it.scoped("a task's list is labelled and bounded, and quick work or /verbose off costs no message", () =>
  Effect.gen(function* () {
    const { terminal, say, posts, command, routeId } = yield* makeControlsBroker()
    const task = yield* terminal("task", null, { reportsTo: routeId(PLACES.api), subject: "Task #6" })
    yield* task.report({ _tag: "TurnStarted", origin: "chat" })
    yield* task.tell(list(500, ...Array.from({ length: 5000 }, (_, at) => `Step ${at} ${"x".repeat(500)}`)))
    const one = yield* terminal()
    yield* say("quick")
    yield* one.tell(list(0, "Quick"))
    yield* one.tell(list(1, "Quick"))
    yield* pass(SETTLE_MS)
    yield* command("/verbose off")
    yield* one.tell(list(0, "Unwanted"))
    yield* pass("1 minute")
    const [{ text }, ...others] = posts("📝")
    expect(text).toMatch(
      /^📝 Task #6: to do · 500 of 5000 done\n✅ … 498 earlier[^]*▶️ Step 500[^]*and 4477 more$/,
    )
    expect([text.length < 4000, others]).toEqual([true, []])
  }),
)

it.scoped(
  "in a busy chat a list waits a minute for room, and is left out if its work is mostly done by then",
  () =>
    Effect.gen(function* () {
      const { terminal, say, posts, channel } = yield* makeControlsBroker()
      channel.delay = (_chat, _call, priority) => Effect.succeed(priority === "progress" ? 20_000 : 0)
      const one = yield* terminal()
      yield* say("go")
      yield* one.tell(list(0, "Read", "Fix"))
      yield* pass("30 seconds")
      yield* one.tell(list(1, "Read", "Fix"))
      yield* pass("2 minutes")
      yield* one.tell(list(2, "Read", "Fix"))
      yield* one.finishTurn("Done")

      yield* say("more")
      yield* one.tell(list(0, "Plan", "Ship"))
      yield* pass("59 seconds")
      expect(posts("To do")).toEqual([])
      yield* pass("1 second")
      channel.delay = () => Effect.succeed(0)
      yield* pass("1 minute")
      expect(posts("To do").map(({ text }) => text)).toEqual(["📝 To do · 0 of 2 done\n▶️ Plan\n⬜ Ship"])
    }),
)
