import { labelsOf, makeControlsBroker } from "@c3/testkit/rigs/ControlsBroker"
import { pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"

const HOUR = 3_600_000
const limits = (percent, resetsAt = 3 * HOUR) => ({
  limits: [
    { window: "5-hour", percent, resetsAt },
    { window: "weekly", percent: 20, resetsAt: 100 * HOUR },
  ],
})

it.scoped("shows a topic's fresh figures in the person's zone, and every host's outside a topic", () =>
  Effect.gen(function* () {
    const { terminal, command, ask, restart } = yield* makeControlsBroker({ timezone: "UTC+2" })
    expect(yield* command("/usage", PLACES.dm)).toContain("No figures yet")
    const one = yield* terminal()
    one.abilities.refreshFacts = one.connection.report({
      _tag: "FactsChanged",
      facts: { ...limits(62), contextPercent: 55 },
    })
    const shown = yield* ask("/usage")
    expect(shown.text).toMatch(
      /▰{6}▱{4} 62% of the 5-hour limit\nresets Thu,? 05:00 UTC\+2\n.*20% of the weekly[^]*55% of this conversation/,
    )
    expect(labelsOf(shown)).toContain("🗜 Compact")

    const far = yield* terminal("far", null, { host: "other", label: "Other" })
    yield* far.attach("far", { group: "away" })
    yield* far.tell({ contextPercent: 10 })
    expect(yield* command("/usage", PLACES.dm)).toMatch(
      /62%[^]*Other\nIt has reported no plan limits[^]*55% in api\n.*10% in far/,
    )
    expect(yield* command("/usage", PLACES.general)).not.toContain("in far")

    yield* Effect.all([one.connection.end, far.connection.end])
    yield* restart
    yield* pass("4 hours")
    expect(yield* command("/usage", PLACES.dm)).toMatch(
      /5-hour limit has reset[^]*20% of the weekly limit\n.*as of 4h ago/,
    )
  }),
)

it.scoped("warns once for each host and window, across sessions and restarts", () =>
  Effect.gen(function* () {
    const { terminal, posts, restart } = yield* makeControlsBroker()
    const warnings = () => posts("of your plan's").map(({ route, text }) => [route, /\d+%/.exec(text)[0]])
    const one = yield* terminal()
    for (const percent of [89, 91, 95]) yield* one.tell(limits(percent))
    yield* restart
    const two = yield* terminal("two", null)
    yield* two.tell(limits(97, 3 * HOUR + 2000))
    yield* pass(3 * HOUR + 1000)
    yield* two.tell(limits(99, 3 * HOUR + 2000))
    yield* two.tell(limits(99))
    expect(warnings()).toEqual([["api", "91%"]])
    yield* two.tell(limits(92, 8 * HOUR))
    yield* (yield* terminal("three", null, { host: "other" })).tell(limits(93, 8 * HOUR))
    expect(warnings().slice(1)).toEqual([
      ["dm", "92%"],
      ["dm", "93%"],
    ])
  }),
)

it.scoped("an overflow in a terminal offers Compact and New, for that conversation alone", () =>
  Effect.gen(function* () {
    const { terminal, posts, say, tap } = yield* makeControlsBroker()
    const one = yield* terminal()
    yield* one.report({ _tag: "Identified", conversation: "first" })
    yield* say("go")
    yield* one.finishTurn("Prompt is too long", { outcome: "failed", overflow: true })
    const [notice] = posts("too long for the model")
    yield* tap(notice, "Compact")
    yield* tap(notice, "New")
    yield* one.report({ _tag: "Identified", conversation: "second" })
    yield* tap(notice, "New")
    expect([one.controls, posts("another conversation").length]).toEqual([["compact", "newConversation"], 1])
  }),
)

it.scoped("so does an agent's, with one Compact", () =>
  Effect.gen(function* () {
    const { command, project, posts, say, tap, script } = yield* makeControlsBroker()
    yield* command(`/create pear ${project}`)
    yield* say("go")
    yield* script.last.finish("Too long", {
      outcome: "failed",
      overflow: true,
      usage: { contextPercent: 100 },
    })
    const [notice] = posts("too long for the model")
    expect(labelsOf(notice)).toEqual(["🗜 Compact", "🆕 New"])
    yield* tap(notice, "Compact")
    yield* tap(notice, "New")
    yield* say("again")
    yield* tap(notice, "New")
    expect(["is compacted", "starts a fresh", "another conversation"].map((it) => posts(it).length)).toEqual([
      1, 1, 1,
    ])
  }),
)
