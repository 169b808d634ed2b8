import { labelsOf, makeControlsBroker } from "@c3/testkit/rigs/ControlsBroker"
import { MEMBER } from "@c3/testkit/rigs/CoreBroker"
import { refuse } from "@c3/util/Refusal"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"

it.scoped("changes a terminal's mode in place, and ticks only what the host has confirmed", () =>
  Effect.gen(function* () {
    const { terminal, ask, tap, posts, channel } = yield* makeControlsBroker()
    const one = yield* terminal()
    const list = yield* ask("/mode")
    expect([list.text.split("\n")[0], labelsOf(list)]).toEqual([
      "Term has not said which mode it is in.",
      ["Plan", "Ask", "Edits", "Auto", "‹ Panel"],
    ])
    const sent = channel.posts.length
    yield* tap(list, "Plan")
    expect([list.text.split("\n")[0], labelsOf(list)[0], channel.posts.length]).toEqual([
      "Term · plans only",
      "✓ Plan",
      sent,
    ])
    yield* tap(list, "Auto", MEMBER)
    expect(one.facts().mode).toBe("plan")

    one.abilities.setMode = () => Effect.succeed("It switches at its next tool call.")
    yield* tap(list, "Edits")
    expect([list.text.split("\n").slice(0, 2), labelsOf(list)[0]]).toEqual([
      ["Term · plans only", "It switches at its next tool call."],
      "✓ Plan",
    ])
    yield* one.tell({ mode: "edits" })
    expect([labelsOf(list)[2], list.text.includes("next tool call")]).toEqual(["✓ Edits", false])

    one.abilities.setMode = () => refuse("A dialog is open.")
    yield* tap(list, "Ask")
    expect([labelsOf(list)[2], posts("A dialog is open").length]).toEqual(["✓ Edits", 1])
  }),
)

it.scoped("reads a mode as people type it, and maps /auto in a terminal's topic", () =>
  Effect.gen(function* () {
    const { terminal, command } = yield* makeControlsBroker()
    expect(yield* command("/mode")).toContain("Send /attach")
    const one = yield* terminal()
    for (const [line, mode] of [
      ["/Mode PLAN.", "plan"],
      ["/auto off", "plan"],
      ["/mode acceptEdits", "edits"],
      ["/auto ON", "auto"],
      ["/mode “accept edits” mode", "edits"],
      ["/auto off", "ask"],
    ]) {
      yield* command(line)
      expect([line, one.facts().mode]).toEqual([line, mode])
    }
    expect(yield* command("/mode sandbox")).toContain(
      "has no sandbox mode. Choose from: plan, ask, edits, auto.",
    )
    expect(yield* command("/mode bypassPermissions")).toContain("never turns every check off")
    expect(yield* command("/mode fast")).toContain('"fast" is not a mode')
    one.abilities.setMode = undefined
    expect(yield* command("/auto on")).toContain("no way to change its mode. /panel")
  }),
)

it.scoped("a button acts only on the terminal that its message showed", () =>
  Effect.gen(function* () {
    const { terminal, ask, tap, posts } = yield* makeControlsBroker()
    const one = yield* terminal()
    const [modes, models, panel] = [yield* ask("/mode"), yield* ask("/model"), yield* ask("/panel")]
    yield* one.connection.end
    const two = yield* terminal("two")
    yield* tap(modes, "Auto")
    yield* tap(models, "Haiku")
    for (const label of ["Stop", "New", "Compact"]) yield* tap(panel, label)
    expect([two.facts(), two.controls, posts("another conversation").length]).toEqual([{}, [], 5])
  }),
)

it.scoped("sets a sleeping agent's mode without starting it, and /auto off takes that back", () =>
  Effect.gen(function* () {
    const { command, ask, tap, project, script, say } = yield* makeControlsBroker()
    yield* command(`/create pear ${project}`)
    const list = yield* ask("/mode")
    expect(labelsOf(list)).toContain("✓ Ask")
    yield* tap(list, "Auto")
    expect([labelsOf(list).includes("✓ Auto"), script.starts]).toEqual([true, 0])
    expect(yield* command("/auto")).toContain("this topic has its own mode, auto")
    expect(yield* command("/auto off")).toContain("asks before it changes anything")
    expect(yield* command("/panel")).toContain("pear · asks first")
    yield* say("hello")
    yield* tap(list, "Plan")
    expect([script.last.mode, labelsOf(list)[0]]).toEqual(["plan", "✓ Plan"])
  }),
)
