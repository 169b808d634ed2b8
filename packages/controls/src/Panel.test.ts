import { Routes } from "@c3/core/routes/Routes"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { labelsOf, makeControlsBroker } from "@c3/testkit/rigs/ControlsBroker"
import { PLACES } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { runIfHostHas } from "./HostCommands.ts"
import { folderOf } from "./Target.ts"

it.scoped("a terminal's panel has its line and only the buttons that work", () =>
  Effect.gen(function* () {
    const { terminal, ask, tap, project, command } = yield* makeControlsBroker()
    mkdirSync(join(project, ".git"))
    writeFileSync(join(project, ".git/HEAD"), "ref: refs/heads/main\n")
    const one = yield* terminal()
    one.abilities.compact = undefined
    yield* one.tell({ mode: "ask", model: { id: "opus", label: "Opus" }, contextPercent: 31.2 })
    const panel = yield* ask("/panel")
    expect(panel.text).toBe("Ready\nTerm · Opus · asks first · main · 31% of context")
    expect(labelsOf(panel)).toEqual(["⏹ Stop", "🆕 New", "🎚 Mode", "🧠 Model", "📊 Usage"])
    yield* tap(panel, "Mode")
    yield* tap(panel, "Edits")
    yield* tap(panel, "Panel")
    yield* tap(panel, "New")
    expect([panel.text.includes("edits freely"), one.controls]).toEqual([true, ["newConversation"]])
    expect(yield* command("/queue on")).toContain("decides itself")
    expect(yield* command("/memory")).toContain("/panel shows what works here")
  }),
)

it.scoped("an agent's panel turns its queue on, and stops its turn", () =>
  Effect.gen(function* () {
    const { ask, tap, project, command, say, script, posts } = yield* makeControlsBroker()
    script.canJoin = true
    yield* command(`/create pear ${project}`)
    const panel = yield* ask("/panel")
    yield* tap(panel, "Queue: off")
    expect([labelsOf(panel).at(-1), script.starts]).toEqual(["⏳ Queue: on", 0])
    yield* say("one")
    yield* say("two")
    expect(script.last.joins).toEqual([])
    expect(yield* command("/queue OFF")).toContain("joins the running turn")
    expect(script.last.joins).toHaveLength(1)
    yield* script.last.joins[0].take
    yield* tap(panel, "Stop")
    expect(posts("Stopped")).toHaveLength(1)
  }),
)

it.scoped("every one of a host's commands is on some page, and runs from its button", () =>
  Effect.gen(function* () {
    const { terminal, ask, tap, unanswered } = yield* makeControlsBroker()
    const one = yield* terminal()
    const long = `plugin:${"z".repeat(50)}`
    const names = [...Array.from({ length: 70 }, (_, at) => `c${at}`), long]
    one.abilities.hostCommands = Effect.succeed(names)
    const list = yield* ask("/commands")
    const seen = [...labelsOf(list)]
    while (labelsOf(list).includes("More ›")) {
      yield* tap(list, "More")
      seen.push(...labelsOf(list))
    }
    expect(seen.filter((it) => it.startsWith("/")).toSorted()).toEqual(names.map((it) => `/${it}`).toSorted())
    yield* tap(list, "plugin")
    yield* unanswered("/commands cost today")
    expect(one.texts()).toEqual([[`/${long}`], ["/cost today"]])
  }),
)

it.scoped("a sleeping agent's folder and commands are found", () =>
  Effect.gen(function* () {
    const { command, project, provide, routeId, get, say, script } = yield* makeControlsBroker()
    const route = get(Routes).get(routeId(PLACES.api))
    const invocation = { route, args: "", message: yield* say("/help") }
    expect([
      yield* provide(folderOf(route.id)),
      yield* provide(runIfHostHas(invocation, "review", "")),
    ]).toEqual([undefined, false])
    yield* command(`/create pear ${project}`)
    expect(yield* provide(folderOf(route.id))).toBe(project)
    expect(yield* provide(runIfHostHas(invocation, "commit", ""))).toBe(false)
    expect(yield* provide(runIfHostHas(invocation, "fix_issue", "12"))).toBe(true)
    yield* command("/help")
    expect(script.last.inputs).toMatchObject([{ isCommand: true, text: "/fix-issue 12" }])
  }),
)

it.scoped("the web page reads the choices, and changes only the session that it showed", () =>
  Effect.gen(function* () {
    const { terminal, get, routeId } = yield* makeControlsBroker()
    const route = routeId(PLACES.api)
    const call = (name, input = {}) => get(Endpoints).call(`web/controls/${name}`, { route, ...input })
    expect(yield* call("read")).toBeNull()
    const one = yield* terminal()
    const { version, modes, models } = yield* call("read", { choices: true })
    expect([modes.length, models[1]]).toEqual([
      4,
      { id: "sonnet", label: "Sonnet 4.5", efforts: ["low", "high"] },
    ])
    const { steering } = yield* call("change", { version, mode: "plan", model: "opus", effort: "low" })
    expect(steering.line).toBe("Term · Opus 4.5 · low effort · plans only")
    expect(yield* Effect.isFailure(call("change", { version: "other", mode: "auto" }))).toBe(true)
    expect(one.facts().mode).toBe("plan")
  }),
)
