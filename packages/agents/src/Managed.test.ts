import { makeBound } from "@c3/testkit/rigs/AgentBroker"
import { MEMBER, pass, PLACES, settle, skip } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { mkdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { Agents } from "./Agents.ts"
import { Managed } from "./Managed.ts"

const edit = (path) => ({ kind: "edit", paths: [path] })
const read = (path) => ({ kind: "read", paths: [path] })

/** Whether the call passes, or else the buttons of its card, which is then withdrawn. */
const outcomeOf = ({ script, posts }, action) =>
  Effect.gen(function* () {
    const fiber = yield* script.last.use(action)
    const done = fiber.unsafePoll()
    if (done) return done.value.allow ? "passes" : "denied"
    const buttons = posts("Permission").at(-1).content.buttons.flat()
    yield* Fiber.interrupt(fiber)
    return buttons.some(({ text }) => text.includes("Always")) ? "asks, with Always" : "asks"
  })

it.scoped("asks by default, remembers Always per agent, and forgets it when revoked", () =>
  Effect.gen(function* () {
    const broker = yield* makeBound()
    const { say, script, posts, tap, command, project, root, restart } = broker
    symlinkSync(join(root, "nowhere"), join(project, "dangling"))
    symlinkSync(root, join(project, "up"))
    yield* say("one")
    for (const action of [read("src/a.ts"), { kind: "c3" }])
      expect(yield* outcomeOf(broker, action)).toBe("passes")
    for (const path of ["../.ssh/id_rsa", root])
      expect(yield* outcomeOf(broker, read(path)), path).toBe("asks")
    expect(yield* outcomeOf(broker, read("/usr/include/stdio.h"))).toBe("asks, with Always")
    expect(yield* outcomeOf(broker, read("up/config/mappings.json"))).toBe("denied")

    const first = yield* script.last.use(edit("a.txt"))
    expect(posts("Permission").at(-1).text).toContain(
      `Always: Let pear edit files inside ${project} without asking`,
    )
    yield* tap(posts("Permission").at(-1), "Always")
    expect(yield* first).toEqual({ allow: true })
    yield* restart
    yield* say("two")
    expect(yield* outcomeOf(broker, edit("new/folder/b.txt"))).toBe("passes")
    for (const path of [
      "../b.txt",
      "up/b.txt",
      "up/../b.txt",
      "dangling",
      ".git/hooks/pre-commit",
      ".claude/settings.json",
    ])
      expect(yield* outcomeOf(broker, edit(path)), path).toBe("asks")
    expect(yield* command("/audit")).toMatch(
      /a\.txt allowed always by Operator[^]*b\.txt allowed by an earlier Always[^]*not answered/,
    )

    yield* command("/always")
    yield* tap(posts("may do these")[0], "Revoke 1")
    expect(yield* outcomeOf(broker, edit("a.txt"))).toBe("asks, with Always")
  }),
)

it.scoped("under /auto on, only danger asks, and a member's text gets no benefit of it", () =>
  Effect.gen(function* () {
    const broker = yield* makeBound({ danger_patterns: ["^deploy"] })
    const { say, script, command, posts } = broker
    yield* say("from a member", { sender: MEMBER })
    yield* command("/auto ON")
    expect(yield* outcomeOf(broker, edit("a.txt"))).toBe("asks, with Always")
    yield* script.last.finish("ok")
    yield* say("again", { sender: MEMBER })
    expect([script.last.inputs.length, posts("only operators may write").length]).toEqual([1, 1])

    yield* say("from the operator")
    expect(yield* outcomeOf(broker, edit("a.txt"))).toBe("passes")
    for (const line of ["rm -rf /", "c3 auto pear on", "deploy now"])
      expect(yield* outcomeOf(broker, { kind: "shell", command: line }), line).toBe("asks")
    expect(yield* outcomeOf(broker, edit("../config/mappings.json"))).toBe("denied")
    yield* command("/auto off")
    expect(yield* outcomeOf(broker, edit("a.txt"))).toBe("asks, with Always")
  }),
)

it.scoped("a session with no route edits its own directory, and gives back its result", () =>
  Effect.gen(function* () {
    const broker = yield* makeBound()
    const { get, script, posts, routeId, command } = broker
    const agent = get(Agents).find("pear")
    const worktree = join(broker.root, "state/worktrees/one")
    const cwd = join(worktree, "api")
    mkdirSync(cwd, { recursive: true })
    yield* Effect.scoped(
      Effect.gen(function* () {
        const task = yield* get(Managed).open({
          agent,
          cwd,
          access: { owns: worktree },
          reportsTo: routeId(PLACES.web),
        })
        const result = yield* Effect.zipLeft(Effect.fork(task.prompt("/etc is not a command")), settle)
        expect(script.last.inputs[0].text).toBe("Message: /etc is not a command")
        expect(yield* outcomeOf(broker, edit("a.txt"))).toBe("passes")
        expect(yield* outcomeOf(broker, edit("../web/a.txt"))).toBe("passes")
        expect(yield* outcomeOf(broker, { kind: "read", paths: ["../../two/a.txt"] })).toBe("passes")
        for (const path of ["../../two/a.txt", "../.git"])
          expect(yield* outcomeOf(broker, edit(path))).toBe("asks")
        expect(yield* outcomeOf(broker, edit("../../../c3.db"))).toBe("denied")
        expect(posts("Permission")[0].route).toBe("web app")
        yield* script.last.finish("Started.", { usage: { outputTokens: 5 }, backgroundWork: true })
        yield* script.last.report({ _tag: "TurnStarted", origin: "background" })
        yield* script.last.finish("All done.", { usage: { outputTokens: 7 } })
        expect(yield* result).toMatchObject({
          outcome: "answered",
          text: "All done.",
          usage: { outputTokens: 12, costUsd: undefined },
        })

        const second = yield* Effect.zipLeft(Effect.fork(task.prompt("more")), settle)
        yield* script.last.crash
        expect(yield* second).toMatchObject({ outcome: "failed", text: expect.stringContaining("code 1") })
      }),
    )
    expect([script.last.open, posts("All done.")]).toEqual([false, []])
    expect(yield* command("/cost pear all")).toBe("All time\npear: 2 turns · 12 tokens · no cost reported")

    yield* get(Managed).open({ agent, access: "none" })
    expect([script.last.launch.tools, yield* outcomeOf(broker, read("a.txt"))]).toEqual([undefined, "denied"])
  }),
)

it.scoped("alerts once at half, four fifths and all of each month's budget", () =>
  Effect.gen(function* () {
    const { say, script, posts, restart, command } = yield* makeBound({ monthly_budget_usd: 10 })
    yield* pass("2 days")
    const spend = (costUsd) =>
      Effect.zipRight(
        say("work"),
        Effect.suspend(() => script.last.finish("ok", { usage: { costUsd } })),
      )
    const alerts = () => posts("budget").map(({ text, route }) => `${route} ${/\d+%/.exec(text)?.[0]}`)
    for (const cost of [4.99, 0.01, 1]) yield* spend(cost)
    yield* restart
    for (const cost of [1, 1, 2, 5]) yield* spend(cost)
    expect(alerts()).toEqual(["dm 50%", "dm 80%", "dm 100%"])
    yield* skip("31 days")
    yield* spend(9)
    expect(alerts().slice(3)).toEqual(["dm 80%"])
    expect(yield* command("/cost")).toMatch(/This month\npear: 1 turn · \$9\.00\n\nAll agents have used 90%/)
  }),
)

it.scoped("a turn that ends while the disk is full is posted once there is room", () =>
  Effect.gen(function* () {
    const { say, script, posts, onFullDisk } = yield* makeBound()
    yield* say("one")
    const { report, finish } = script.last
    yield* onFullDisk(Effect.zipRight(report({ _tag: "Identified", conversation: "other" }), finish("Done.")))
    expect(posts("Done.")).toHaveLength(1)
  }),
)
