import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { HostDrivers } from "@c3/core/runtime/HostDrivers"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Attach } from "@c3/core/turns/Attach"
import { Claims } from "@c3/core/turns/Claims"
import { linkLayer } from "@c3/ipc/link/Link"
import { CodexServer, REQUESTS } from "@c3/testkit/rigs/CodexServer"
import { makeBrokerWith, MEMBER, pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { eventually } from "@c3/testkit/Waiting"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { mkdtempSync, rmSync } from "node:fs"
import { expect, onTestFinished, vi } from "vitest"
import { combineHosts } from "../../shared/AttachedHost.ts"
import { HOME_VARIABLE } from "../protocol/Home.ts"
import { attachedCodex } from "./Driver.ts"

const until = (check) => Effect.promise(() => eventually(check, { timeoutMs: 10_000 }))

/** The real core and driver, with a stand-in for the shared server, which no terminal has used yet. */
const makeUnused = Effect.gen(function* () {
  const home = mkdtempSync("/tmp/c3-codex-")
  const server = new CodexServer(home)
  yield* Effect.addFinalizer(() =>
    Effect.promise(() => server.close().then(() => rmSync(home, { recursive: true }))),
  )
  yield* Effect.promise(() => server.listen())
  const broker = yield* makeBrokerWith([{ layer: linkLayer }, combineHosts([attachedCodex])])
  const events = []
  yield* broker.get(Hooks).on("sessionEvent", ({ event }) => Effect.sync(() => events.push(event)))
  const driver = broker.get(HostDrivers).find({ client: { name: "codex-mcp-client" } })
  const hello = { instance: "adapter", pid: 1, parentPid: 1, cwd: "/p", env: { [HOME_VARIABLE]: home } }
  const gateway = yield* driver.connect({ hello })
  const holder = () => broker.get(Sessions).holder(broker.routeId(PLACES.api))
  return { ...broker, server, events, holder, call: (threadId) => gateway.sessionFor({ meta: { threadId } }) }
})

const makeAttached = Effect.gen(function* () {
  const codex = yield* makeUnused
  const { server, get, call, say } = codex
  server.status("main", "idle")
  const { session } = yield* call("main")
  yield* get(Attach).attach(session, { expr: "api" }, "attach")
  yield* call("main")
  /** Sends a message, and has Codex start a turn on it. */
  const begin = Effect.fnUntraced(function* (text) {
    const { id } = yield* say(text)
    yield* until(() => server.queue.length === 1)
    server.startTurn()
    yield* until(() => codex.channel.marks.has(id))
  })
  /** Moves the clock once no call to the server is under way, since that would time out. */
  const idleFor = (time) => Effect.zipRight(call("main"), pass(time))
  return { ...codex, session, begin, idleFor, posted: (text) => until(() => codex.posts(text)[0]) }
})

it.scoped(
  "greets the server only after a terminal has, and lists each terminal without keeping it open",
  () =>
    Effect.gen(function* () {
      const { server, call, get, events } = yield* makeUnused
      const listed = () =>
        get(Sessions)
          .all()
          .map(({ conversation }) => conversation)
      yield* pass("5 minutes")
      expect(server.connections).toBe(0)
      server.status("main", "idle")
      yield* until(() => listed()[0] === "main")
      server.status("title", "active", [], { ephemeral: true })
      server.status("reviewer", "active", [], { source: { subAgent: "review" } })
      server.startTurn()
      yield* until(() => events.some(({ _tag }) => _tag === "TurnStarted"))
      const [session] = get(Sessions).all()
      server.status("main", "active", ["waitingOnApproval"])
      server.send({ ...REQUESTS.tool, params: { ...REQUESTS.tool.params, _meta: null } })
      yield* until(() => session.waitingSince !== undefined)
      server.status("main", "active")
      server.emit("serverRequest/resolved", { requestId: REQUESTS.tool.id })
      yield* until(() => session.waitingSince === undefined)
      expect(events.map(({ _tag }) => _tag)).toContain("DeskUsed")
      server.endTurn("Done")
      yield* until(() => !session.working && server.subscribed.size === 0)

      yield* call("main")
      const asked = server.frames.length
      yield* pass("10 minutes")
      expect([server.connections, server.frames.length, listed()]).toEqual([1, asked, ["main"]])
      expect(server.callsTo("thread/resume").filter(({ params }) => params.config)).toEqual([])
      server.status("main", "notLoaded")
      yield* until(() => listed().length === 0)
      expect((yield* Effect.flip(call(undefined))).message).toContain("Update Codex")
    }),
)

it.scoped("lets an idle thread close, holds messages then, and returns to the topic on resume", () =>
  Effect.gen(function* () {
    const { server, begin, call, say, posted, holder } = yield* makeAttached
    yield* begin("one")
    server.endTurn("An answer")
    yield* posted("An answer")
    yield* until(() => server.subscribed.size === 0)
    yield* call("main")
    const asked = server.frames.length
    yield* pass("60 seconds")
    expect(server.frames).toHaveLength(asked)

    server.status("main", "notLoaded")
    yield* until(() => !holder())
    yield* say("two")
    yield* posted("Held")
    expect(server.callsTo("thread/queue/add")).toHaveLength(1)
    server.status("main", "idle")
    yield* posted("Resumed")
    yield* until(() => server.queue[0]?.input[0].text.includes("two"))
  }),
)

it.scoped("survives frames it does not know, answers none of them, and says that a dialog waits", () =>
  Effect.gen(function* () {
    const { server, begin, idleFor, posts, posted } = yield* makeAttached
    yield* begin("one")
    const { params } = REQUESTS.command
    for (const frame of [
      "",
      "not JSON",
      "null",
      "[1]",
      "[".repeat(100_000),
      { id: 9999, result: {} },
      { id: 7, method: "item/future/requestApproval", params },
      { id: 8, method: REQUESTS.command.method, params: { ...params, command: ["not", "text"] } },
      { method: "turn/completed", params: { threadId: "main", turn: 3 } },
      { method: "thread/future", params },
    ])
      server.send(frame)
    server.item({ type: "hologram", text: 3 })
    server.status("main", "active", ["waitingOnApproval"])
    yield* idleFor("3 seconds")
    yield* posted("waiting at the desk")
    server.endTurn("Unharmed")
    yield* posted("Unharmed")
    expect(server.frames.filter(({ method }) => !method)).toEqual([])
    expect(posts("").filter(({ content }) => content.buttons?.length)).toEqual([])
  }),
)

it.scoped("reports tools, every passage and what the turn used", () =>
  Effect.gen(function* () {
    const { server, begin, events, posted } = yield* makeAttached
    const tokens = (n) => ({
      totalTokens: 11 * n,
      inputTokens: 10 * n,
      cachedInputTokens: 2 * n,
      outputTokens: n,
    })
    const use = (total, last) =>
      server.emit("thread/tokenUsage/updated", {
        tokenUsage: { total: tokens(total), last: tokens(last), modelContextWindow: 220 },
      })
    yield* begin("one")
    server.item({ type: "agentMessage", text: "Looking." })
    use(101, 1)
    server.item({ type: "commandExecution", command: "ls" })
    server.item({ type: "mcpToolCall", server: "c3", tool: "topics" })
    server.emit("item/agentMessage/delta", { itemId: "item-4", delta: "Fou" })
    use(103, 2)
    server.endTurn("Found it.")
    expect((yield* posted("Found")).text).toBe("Looking.\n\nFound it.")
    yield* until(() => events.at(-1)._tag === "TurnFinished")
    expect(events.slice(-6)).toMatchObject([
      { _tag: "ToolStarted", tool: "Shell", detail: "ls" },
      { _tag: "TextStreamed", delta: "Fou", fresh: true },
      { _tag: "FactsChanged", facts: { contextPercent: 10 } },
      { _tag: "Used", usage: { inputTokens: 30, outputTokens: 3 } },
      { _tag: "Said", text: "Found it.", turnId: "turn-001" },
      { usage: { inputTokens: 30, outputTokens: 3, cachedTokens: 6, contextPercent: 10 } },
    ])
  }),
)

it.scoped("queues again what an interrupted turn dropped, and holds what Codex never takes", () =>
  Effect.gen(function* () {
    const { server, begin, say, idleFor, posted, queued } = yield* makeAttached
    yield* begin("one")
    yield* say("two")
    yield* until(() => server.queue.length === 1)
    yield* idleFor("1 hour")
    server.item({ type: "commandExecution", command: "ls" })
    yield* until(() => server.callsTo("turn/steer")[0])
    expect(server.queue).toEqual([])
    server.endTurn("", "interrupted")
    yield* until(() => server.callsTo("thread/queue/start")[0])
    expect(server.queue).toHaveLength(1)

    yield* idleFor("30 seconds")
    yield* posted("Held")
    yield* until(() => server.queue.length === 0 && server.subscribed.size === 0)
    expect(yield* queued()).toEqual(["two"])
  }),
)

it.scoped("keeps a member's message from a thread whose approvals were turned off unseen", () =>
  Effect.gen(function* () {
    const { server, session, say, posted } = yield* makeAttached
    expect(session.autoApproves).toBe(false)
    server.settings = { ...server.settings, approvalPolicy: "never" }
    yield* say("rm everything", { sender: MEMBER })
    yield* posted("only operators")
    yield* say("from the operator")
    yield* until(() => server.queue.length === 1)
    expect(JSON.stringify(server.frames)).not.toContain("rm everything")
  }),
)

it.scoped("takes a member's message back from the queue when approvals are turned off in mid-turn", () =>
  Effect.gen(function* () {
    const { server, begin, say, posted } = yield* makeAttached
    yield* begin("one")
    yield* say("rm everything", { sender: MEMBER })
    yield* until(() => server.queue.length === 1)
    const threadSettings = { approvalPolicy: "never", sandboxPolicy: { type: "dangerFullAccess" } }
    server.send({ method: "thread/settings/updated", params: { threadId: "main", threadSettings } })
    yield* posted("only operators")
    yield* until(() => server.queue.length === 0)
  }),
)

it.scoped("after a lost connection, catches up and closes a card that the desk answered", () =>
  Effect.gen(function* () {
    const { server, begin, posted, holder, posts } = yield* makeAttached
    yield* begin("one")
    server.send(REQUESTS.command)
    const card = yield* posted("git push")
    server.hangUp()
    yield* until(() => !holder().port)
    server.endTurn("Done meanwhile")
    server.startTurn()
    server.endTurn("A private turn")
    yield* pass("1 second")
    yield* posted("Done meanwhile")
    yield* until(() => card.text.includes("Answered at the desk") && server.subscribed.size === 0)
    expect(posts("private")).toEqual([])
  }),
)

it.scoped("never posts what was said while the thread had no topic", () =>
  Effect.gen(function* () {
    const { server, get, session, call, command, posts, posted } = yield* makeAttached
    yield* command("/mirror on")
    yield* get(Claims).detach(session)
    yield* call("main")
    server.startTurn()
    server.endTurn("A private turn")
    server.startTurn()
    yield* get(Attach).attach(session, { expr: "api" }, "again")
    yield* call("main")
    server.endTurn("A mirrored turn")
    yield* posted("A mirrored turn")
    expect(posts("private")).toEqual([])
  }),
)

it.scoped("holds messages while the server refuses what c3 needs, and pushes once it relents", () =>
  Effect.gen(function* () {
    const { server, session, say, call, posted } = yield* makeAttached
    server.refused.add("thread/turns/list")
    yield* say("one")
    yield* posted("Held")
    expect(session.state.reason).toContain("unknown variant")
    yield* call("main")
    server.refused.clear()
    yield* pass("5 seconds")
    yield* until(() => server.queue.length === 1)
  }),
)

it.scoped("with no server and no codex on PATH, a thread can still fetch and reply", () =>
  Effect.gen(function* () {
    const { server, call } = yield* makeUnused
    vi.stubEnv("PATH", "")
    onTestFinished(() => void vi.unstubAllEnvs())
    yield* Effect.promise(() => server.close())
    const { session } = yield* call("main")
    expect(session).toMatchObject({ state: { _tag: "PullOnly" }, info: { reportsAnswers: false } })
    expect((yield* call("main")).session).toBe(session)
  }),
)

it.scoped("says once a day which part a changed Codex has stopped, and goes on with the rest", () =>
  Effect.gen(function* () {
    const { server, begin, posted, posts, idleFor, get } = yield* makeAttached
    const listed = () => get(Endpoints).call("hosts/changes", {})
    const changedPlan = () => server.emit("turn/plan/updated", { steps: ["private words"] })
    yield* begin("one")
    server.emit("thread/somethingNew", {})
    server.item({ type: "newKindOfItem" })
    changedPlan()
    changedPlan()
    server.endTurn("Still here.")
    yield* posted("Still here.")
    yield* posted("so its todo list may be missing")
    expect(posts("does not understand")).toHaveLength(1)
    expect(posts("private words")).toEqual([])
    expect(yield* listed()).toMatchObject([{ label: "Codex", part: "todos", name: "turn/plan/updated" }])

    yield* begin("two")
    server.item({ type: "agentMessage", parts: ["A new shape."] })
    yield* posted('"agentMessage" in this version of Codex, so its answers may not reach the chat')
    yield* idleFor("25 hours")
    expect(yield* listed()).toEqual([])
  }),
)
