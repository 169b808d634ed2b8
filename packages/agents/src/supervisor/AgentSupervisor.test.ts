import { Config } from "@c3/core/runtime/Config"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { makeAgentBroker, makeBound } from "@c3/testkit/rigs/AgentBroker"
import { MEMBER, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { runnerError } from "@c3/testkit/rigs/ScriptedRunner"
import { it } from "@effect/vitest"
import { Clock, Effect } from "effect"
import { expect } from "vitest"
import { LendConversation } from "../Api.ts"
import { Runners } from "../Runners.ts"

it.scoped("starts on a message, stops when idle, and resumes across a restart", () =>
  Effect.gen(function* () {
    const { say, script, posts, restart, queued, command } = yield* makeBound()
    expect(script.starts).toBe(0)
    yield* say("one")
    yield* pass("3 seconds")
    yield* script.last.finish("Ripe.", { usage: { inputTokens: 1200, outputTokens: 30, contextPercent: 71 } })
    expect(posts("Ripe.")[0].text).toBe("Ripe.\n\n⏱ 3s · 1.2K→30 tokens · ⚠️ 71% context")
    expect(posts("Ripe.")[0].content.buttons.flat()).toMatchObject([{ text: "🗜 Compact now" }])
    yield* pass("899 seconds")
    expect(script.last.open).toBe(true)
    yield* pass("1 second")
    expect(script.last.open).toBe(false)

    yield* restart
    yield* say("two")
    expect(script.last.launch.resume).toEqual({ conversation: "conversation-1", fork: false })
    yield* command("/bind pear", PLACES.web)
    yield* say("three", { place: PLACES.web })
    expect(script.last.launch.resume).toBeUndefined()
    expect([yield* queued(), posts("Held")]).toEqual([[], []])
  }),
)

it.scoped("queues behind a turn, warns once at ten minutes, and clears the queue on a tap", () =>
  Effect.gen(function* () {
    const { say, script, posts, tap, queued } = yield* makeBound()
    for (const text of ["one", "two", "three"]) yield* say(text)
    expect(posts("Position").map(({ text }) => text)).toEqual([
      "⏳ Position 2 in the queue, behind the running turn.",
    ])
    yield* pass("599 seconds")
    expect(posts("on this turn")).toHaveLength(0)
    yield* pass("1 hour")
    expect([posts("on this turn for 10m").length, posts("on this turn").length, script.last.open]).toEqual([
      1,
      1,
      true,
    ])
    yield* tap(posts("Position")[0], "Clear")
    expect([yield* queued(), posts("set aside").length, posts("Position"), posts("Held")]).toEqual([
      [],
      1,
      [],
      [],
    ])
    yield* say("four")
    yield* script.last.finish("done")
    expect(script.last.inputs.map(({ text }) => /\n(\w+)\n/.exec(text)[1])).toEqual(["one", "four"])
  }),
)

it.scoped("runs only an operator's own slash command, and that alone", () =>
  Effect.gen(function* () {
    const { say, script, command, posts, tap } = yield* makeBound()
    yield* say("first")
    yield* say("/review mine", { sender: MEMBER })
    yield* say("/review forwarded", { forwardedFrom: "Someone" })
    yield* say("/review now")
    yield* say("/tmp/notes is full")
    yield* command("/commands")
    yield* tap(posts("The commands of")[0], "/status")
    for (let turn = 0; turn < 4; turn++) yield* script.last.finish("ok")
    expect(script.last.inputs.slice(1)).toMatchObject([
      { isCommand: false, verbatim: true, text: expect.stringMatching(/^<c3-message[^]*mine[^]*forwarded/) },
      { isCommand: true, text: "/review now" },
      { isCommand: false, verbatim: false },
      { isCommand: true, text: "/status" },
    ])
  }),
)

it.scoped("backs off after a crash, starts afresh after three, and rests after six", () =>
  Effect.gen(function* () {
    const { say, script, posts, queued } = yield* makeBound()
    yield* say("one")
    yield* script.last.use({ kind: "other" })
    yield* script.last.crash
    expect(posts("stopped unexpectedly")).toHaveLength(1)
    expect(posts("Permission")[0].text).toContain("Closed")

    script.startFailures.push(...Array.from({ length: 5 }, () => runnerError("crashed")))
    yield* say("two")
    for (const [index, seconds] of [1, 2, 4, 8, 16].entries()) {
      yield* pass(seconds * 1000 - 1)
      expect([script.starts, posts("fresh one").length]).toEqual([index + 1, index < 2 ? 0 : 1])
      yield* pass(1)
    }
    yield* pass("1 day")
    expect([script.starts, posts("cannot run").length, yield* queued()]).toEqual([6, 1, ["two"]])
    yield* say("three")
    expect(script.last.launch.resume).toBeUndefined()
    expect(script.last.inputs[0].text).toMatch(/two[^]*three/)
  }),
)

it.scoped("keeps the message when the CLI is logged out or the conversation is gone", () =>
  Effect.gen(function* () {
    const { say, script, posts, queued, tap, command } = yield* makeBound()
    script.sendFailures.push(runnerError("logged-out"))
    yield* say("one")
    yield* pass("1 day")
    expect([script.starts, script.last.open, yield* queued(), posts("Held")]).toEqual([1, false, ["one"], []])
    expect(yield* command("/status", PLACES.dm)).toContain("pear cannot run. It is logged-out.")
    yield* tap(posts("It is logged-out")[0], "Try again")
    expect(yield* queued()).toEqual([])

    yield* command("/kill")
    expect(posts("The agent was killed")).toHaveLength(1)
    script.startFailures.push(runnerError("no-conversation"))
    yield* say("two")
    expect([
      posts("cannot find its conversation").length,
      script.last.launch.resume,
      yield* queued(),
    ]).toEqual([1, undefined, []])
  }),
)

it.scoped("a usage limit gives one notice, outlasts a restart, and work resumes at the reset", () =>
  Effect.gen(function* () {
    const { say, script, posts, restart, channel, get } = yield* makeBound()
    yield* get(Config).update(() => [[["timezone"], "Asia/Tokyo"]])
    yield* say("one")
    const before = channel.posts.length
    const problem = runnerError("usage-limit", (yield* Clock.currentTimeMillis) + 3_600_000)
    yield* script.last.finish("No more.", { outcome: "failed", problem })
    yield* say("two")
    yield* restart
    yield* pass(3_599_999)
    expect([script.starts, channel.posts.length - before]).toEqual([1, 1])
    expect(posts("usage limit")[0].text).toMatch(/work resumes at Thu,? 10:00 GMT\+9/)
    yield* pass(1)
    expect(script.last.inputs[0].text).toMatch(/Carry on[^]*two/)

    yield* script.last.finish("done")
    script.sendFailures.push(runnerError("usage-limit"), runnerError("usage-limit"))
    yield* say("three")
    for (const _ of [1, 2]) yield* pass("15 minutes")
    expect([posts("every 15 minutes").length, script.last.inputs.length]).toEqual([1, 1])
  }),
)

it.scoped("a new model or persona waits for the turn's end, and a new directory starts afresh", () =>
  Effect.gen(function* () {
    const { say, script, command, root } = yield* makeBound()
    yield* say("one")
    yield* command("/Set-Model PEAR Opus")
    yield* command("/persona Be brief.")
    yield* say("two")
    expect([script.starts, script.last.open]).toEqual([1, true])
    yield* script.last.finish("done")
    expect(script.last.launch).toMatchObject({
      model: "opus",
      persona: "Be brief.",
      resume: { conversation: "conversation-1" },
    })
    yield* script.last.finish("done")
    yield* command("/cwd ..")
    yield* say("three")
    expect(script.last.launch).toMatchObject({ program: { cwd: root }, resume: undefined })
  }),
)

it.scoped("forks, and resumes from the list", () =>
  Effect.gen(function* () {
    const { say, script, posts, tap, command } = yield* makeBound()
    yield* say("one")
    yield* script.last.finish("ok")
    yield* command("/fork")
    yield* say("in the copy")
    expect(script.last.launch.resume).toEqual({ conversation: "conversation-1", fork: true })
    yield* script.last.finish("ok")
    yield* command("/sessions")
    yield* tap(posts("Tap one")[0], "conversation-1")
    yield* say("in the original")
    expect(script.last.launch.resume).toEqual({ conversation: "conversation-1", fork: false })

    yield* command("/bind pear", PLACES.web)
    expect(yield* command("/resume conversation-1", PLACES.web)).toContain("a copy of")
    yield* command("/new")
    yield* say("afresh")
    expect(script.last.launch.resume).toBeUndefined()
  }),
)

it.scoped("a closed terminal's conversation continues on a tap, and returns with the terminal", () =>
  Effect.gen(function* () {
    const { say, script, posts, tap, command, session, project, queued } = yield* makeAgentBroker()
    const identified = [{ _tag: "Identified", conversation: "desk" }]
    const first = yield* session("first", { cwd: project }, identified)
    yield* first.attach("api")
    expect(yield* command("/wake")).toContain("is attached here")
    yield* first.connection.end
    yield* say("one")
    expect(script.starts).toBe(0)
    yield* tap(posts("Held")[0], "Continue here")
    expect(script.last.launch).toMatchObject({ program: { cwd: project }, resume: { conversation: "desk" } })
    expect(posts("Held")[0].content.buttons ?? []).toEqual([])

    yield* say("two")
    const second = yield* session("second", { cwd: project }, identified)
    expect([
      script.last.open,
      posts("took over this conversation").length,
      posts("before it answered"),
    ]).toEqual([false, 1, []])
    expect(second.texts().flat()).toEqual(["two", expect.stringContaining("cut short")])
    yield* second.finishTurn("fine")

    yield* command("/wake auto")
    yield* second.connection.end
    yield* settle
    yield* say("three")
    expect([script.starts, script.last.launch.resume.conversation, yield* queued()]).toEqual([2, "desk", []])
  }),
)

it.scoped("never writes to a conversation that a terminal has open", () =>
  Effect.gen(function* () {
    const { say, script, session, queued } = yield* makeBound()
    yield* say("one")
    yield* script.last.finish("ok")
    const printing = yield* session("print", { interactive: false }, [
      { _tag: "Identified", conversation: "conversation-1" },
    ])
    yield* say("two")
    expect([script.starts, script.last.open, yield* queued()]).toEqual([1, false, ["two"]])
    yield* Effect.zipRight(printing.connection.end, settle)
    expect([script.starts, yield* queued()]).toEqual([2, []])
  }),
)

it.scoped("a message during a handover is called held only if no terminal comes", () =>
  Effect.gen(function* () {
    const { say, script, get, posts, queued } = yield* makeBound()
    get(Runners).find("test").deskArguments = (id) => [id]
    yield* say("one")
    yield* script.last.finish("ok")
    yield* get(Endpoints).call(LendConversation.name, { topic: "api", pid: process.pid })
    yield* say("two")
    yield* pass("29 seconds")
    expect([script.starts, posts("Held"), yield* queued()]).toEqual([1, [], ["two"]])
    yield* pass("2 seconds")
    expect(posts("Held")).toHaveLength(1)
  }),
)

it.scoped("a new persona waits for background work to end", () =>
  Effect.gen(function* () {
    const { say, command, script } = yield* makeBound()
    yield* say("migrate")
    const first = script.last
    yield* first.finish("A subagent is at it.", { backgroundWork: true })
    yield* command("/persona Be brief")
    expect(first.open).toBe(true)
    yield* first.report({ _tag: "TurnStarted", origin: "background" })
    yield* first.finish("Migrated.")
    yield* say("thanks")
    expect([first.open, script.last.launch.persona]).toEqual([false, "Be brief"])
  }),
)

it.scoped.each([true, false])(
  "the latest conversation goes on after a terminal has left (it had a turn: %s)",
  (hadTurn) =>
    Effect.gen(function* () {
      const { say, script, posts, session, project } = yield* makeBound()
      yield* say("one")
      yield* script.last.finish("ok")
      const terminal = yield* session("desk", { cwd: project }, [
        { _tag: "Identified", conversation: "desk" },
      ])
      yield* terminal.attach("api")
      if (hadTurn) yield* terminal.finishTurn("Worked at the desk.")
      yield* Effect.zipRight(terminal.connection.end, settle)
      yield* say("two")
      expect([script.last.launch.resume.conversation, posts("continues here").length]).toEqual(
        hadTurn ? ["desk", 1] : ["conversation-1", 0],
      )
    }),
)

it.scoped("/new after a terminal has left starts afresh", () =>
  Effect.gen(function* () {
    const { say, script, command, session, project } = yield* makeBound()
    const terminal = yield* session("desk", { cwd: project }, [{ _tag: "Identified", conversation: "desk" }])
    yield* terminal.attach("api")
    yield* terminal.finishTurn("Worked at the desk.")
    yield* Effect.zipRight(terminal.connection.end, settle)
    yield* command("/new")
    yield* say("two")
    expect([script.starts, script.last.launch.resume]).toEqual([1, undefined])
  }),
)
