import { PLACES } from "@c3/testkit/rigs/CoreBroker"
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { mkdirSync } from "node:fs"
import { join } from "node:path"

it.scoped("a topic's agent needs no name, and a name with a slip in it waits for a tap", () =>
  Effect.gen(function* () {
    const { ask, say, work, post, tap, list } = yield* makeTaskBroker()
    expect(yield* ask("/dispatch add a footer")).toContain('No agent is named "add"')
    yield* ask("/bind pear")
    expect(yield* ask("/dispatch “add a footer”")).toContain("Task #1 (pear)")
    expect((yield* work()).told).toMatch(/The task:\nadd a footer$/)
    expect(yield* ask("/loop —in-place write it until file_exists:b max 1")).toMatch(
      /Loop #2 \(pear\)[^]*in place/,
    )
    expect((yield* work()).told).toContain("The task:\nwrite it\n")
    expect(yield* ask("/dispatch pear")).toContain("Say what to do")
    expect(yield* ask("/dispatch @fig go")).toContain("No agent is named")
    yield* say("/dispatch paer add a header")
    yield* tap(yield* post(/Start this task\?[^]*Did you mean pear\?/), "Deny")
    yield* post(/Nothing was started/)
    expect(yield* list()).toHaveLength(2)
  }),
)

it.scoped("a terminal's topic gets one agent for its folder, and another agent's name still wins", () =>
  Effect.gen(function* () {
    const { ask, work, post, session, root } = yield* makeTaskBroker()
    const cwd = join(root, "Web Shop")
    mkdirSync(cwd)
    repositoryAt(cwd, { "shop.txt": "open\n" })
    const desk = yield* session("desk", { cwd })
    yield* desk.attach("api")
    expect(yield* ask("/loop make it nice")).toContain("Say when the loop is done")
    expect(yield* ask("/agents", PLACES.general)).not.toContain("web-shop")
    expect(yield* ask("/dispatch add a cart")).toMatch(/#1 \(web-shop\)[^]*new agent/)
    expect((yield* work()).read("shop.txt")).toBe("open\n")
    expect(yield* ask("/dispatch add a till")).toContain("#2 (web-shop)")
    yield* work()
    yield* ask("/dispatch pear trees need water")
    expect(labels(yield* post(/#3 \(pear\)[^]*"pear" is an agent's name/))).toEqual(["Stop"])
    expect(desk.batches).toEqual([])
  }),
)
