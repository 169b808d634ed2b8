import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { MEMBER, OPERATOR, pass, PLACES, skip } from "@c3/testkit/rigs/CoreBroker"
import { runnerError } from "@c3/testkit/rigs/ScriptedRunner"
import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Clock, Effect, Fiber } from "effect"
import { existsSync } from "node:fs"

const states = (broker) => Effect.map(broker.list(), (all) => all.map(({ state }) => state))

it.scoped("runs in a worktree, where edits need no card, and a reply continues it even after Merge", () =>
  Effect.gen(function* () {
    const { ask, turn, post, repo, tap, reply, work } = yield* makeTaskBroker()
    expect(yield* ask("/dispatch Pear “add b”")).toBe("🚀 Task #1 (pear) is starting.")
    const first = yield* turn(/The task:\nadd b$/)
    expect(yield* Fiber.join(yield* first.use({ kind: "edit", paths: ["b.txt"] }))).toEqual({ allow: true })
    yield* first.use({ kind: "edit", paths: [`${repo.path}/a.txt`] }, "Outside")
    yield* first.use({ kind: "shell", command: "make" }, "Shell")
    expect([(yield* post(/Outside/)).route, (yield* post(/Shell/)).route]).toEqual(["api", "api"])
    first.write({ "b.txt": "1\n2\n", "a.txt": "", ".gitignore": "out/\n", "out/report": "x" })
    yield* first.finish("Added **b**.", { usage: { costUsd: 0.12 } })
    const result = yield* post(/done/)
    expect(result.text).toMatch(
      /Added \*\*b\*\*[^]*3 files \+3 −1, not merged · 0s · \$0\.12[^]*Not committed.*out\//,
    )
    expect(labels(result)).toEqual(["Diff", "Merge", "Discard"])
    expect([repo.read("b.txt"), repo.git("status", "--porcelain")]).toEqual([undefined, ""])

    yield* tap(result, "Merge", MEMBER)
    expect(repo.read("b.txt")).toBeUndefined()
    yield* tap(result, "Merge")
    yield* post(/Merged/)
    expect(yield* reply(result, "now c")).toContain("Continuing")
    const second = yield* work({ "c.txt": "c\n" }, "Added c.", { usage: { costUsd: 0.1 } })
    expect([second.told, second.path, second.conversation]).toEqual([
      "The user adds:\nnow c",
      first.path,
      first.conversation,
    ])
    expect((yield* post(/Added c/)).text).toContain("1 file +1 −0, not merged · 0s · $0.22")
    expect(yield* ask("/history pear")).toMatch(/#1 \(pear\) done.*\$0\.22: add b/)
  }),
)

it.scoped("under /auto on, shell commands in the worktree need no card though it lies in c3's folder", () =>
  Effect.gen(function* () {
    const { ask, turn, posts, root } = yield* makeTaskBroker()
    yield* ask("/auto pear on")
    yield* ask("/dispatch pear one")
    const session = yield* turn()
    const harmless = ["echo x > b.txt", `cd ${session.path} && npm test`, `git -C ${session.path} status`]
    for (const command of [...harmless, `cat ${root}/state/c3.db`])
      yield* session.use({ kind: "shell", command }, "Shell")
    expect(posts("Shell").map(({ text }) => text)).toEqual([expect.stringContaining("c3.db")])
  }),
)

it.scoped("queues behind a busy agent and the overall limit, and cancels and kills", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker({ max_concurrent: 2 })
    const { ask, addAgent, turn, post, say } = broker
    yield* Effect.forEach(["plum", "fig"], (name) => addAgent(name))
    yield* ask("/dispatch pear one")
    expect(yield* ask("/dispatch pear two")).toContain("queued behind #1")
    yield* ask("/dispatch plum three")
    expect(yield* ask("/dispatch fig four")).toContain("queued until another task ends")
    const [one] = yield* Effect.all([turn(/one$/), turn(/three$/)])
    expect(yield* states(broker)).toEqual(["running", "queued", "running", "queued"])
    expect(yield* ask("/queue pear")).toMatch(/#2 \(pear\) queued: two/)
    expect(yield* ask("/status plum")).toMatch(/#3 \(plum\) running: three$/)
    expect(yield* ask("/status", PLACES.web)).not.toContain("#1")
    expect(yield* ask("/status", PLACES.dm)).toContain("#1 (pear) running")
    expect(yield* ask("/merge 1")).toContain("has not ended")
    expect(yield* ask("/delete fig")).not.toContain("Deleted")

    yield* say("/cancel 2")
    yield* post(/#2 \(pear\) cancelled/)
    one.write({ "half.txt": "half\n" })
    expect(yield* ask("/kill pear")).toContain("Killed Task #1")
    expect(one.open).toBe(false)
    expect(labels(yield* post(/#1 \(pear\) cancelled[^]*1 file/))).toEqual([
      "Diff",
      "Merge",
      "Discard",
      "Continue",
    ])
    yield* turn(/four$/)
    expect(yield* states(broker)).toEqual(["cancelled", "cancelled", "running", "running"])
  }),
)

it.scoped("says when it left uncommitted changes out, and when its conversation is gone", () =>
  Effect.gen(function* () {
    const { ask, work, post, repo, script } = yield* makeTaskBroker()
    repo.write({ "a.txt": "edited\n" })
    yield* ask("/dispatch pear one")
    expect((yield* work()).read("a.txt")).toBe("one\n")
    yield* post(/without your uncommitted changes/)
    script.startFailures.push(runnerError("no-conversation"))
    yield* ask("/continue 1 two")
    yield* post(/cannot find its conversation/)
    expect((yield* work()).told).toMatch(/The task:\none[^]*two$/)
  }),
)

it.scoped("a follow-up to a running task is its next turn", () =>
  Effect.gen(function* () {
    const { ask, turn, post, reply } = yield* makeTaskBroker()
    yield* ask("/dispatch pear one")
    const first = yield* turn()
    expect(yield* reply(yield* post(/is starting/), "and two")).toContain("next turn")
    yield* first.finish("One.")
    yield* post(/One\./)
    expect((yield* turn()).told).toBe("The user adds:\nand two")
  }),
)

it.scoped("after a restart a running task is reported and not repeated, and a queued one starts", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker()
    const { ask, turn, post, tap, work, get, script } = broker
    yield* ask("/dispatch pear one")
    const first = yield* turn()
    first.write({ "half.txt": "half\n" })
    yield* get(Lifecycle).requestRestart
    yield* broker.addAgent("plum")
    expect(yield* ask("/dispatch plum two")).toContain("until c3 has restarted")
    expect(yield* states(broker)).toEqual(["running", "queued"])
    yield* broker.restart
    const result = yield* post(/#1 \(pear\) failed[^]*c3 restarted[^]*1 file/)
    expect((yield* work()).told).toMatch(/two$/)
    expect(script.starts).toBe(2)
    yield* tap(result, "Continue")
    expect((yield* turn(/^Carry on/)).conversation).toBe(first.conversation)
  }),
)

it.scoped("a usage limit gets one notice, and holds the agent's tasks until it resets", () =>
  Effect.gen(function* () {
    const { ask, turn, post, posts, script } = yield* makeTaskBroker()
    script.sendFailures.push(runnerError("usage-limit", (yield* Clock.currentTimeMillis) + 3_600_000))
    yield* ask("/dispatch pear one")
    yield* post(/usage limit[^]*It continues at/)
    yield* ask("/dispatch pear two")
    yield* pass("59 minutes")
    expect(script.starts).toBe(1)
    yield* pass("1 minute")
    yield* turn(/The task:\none$/)
    expect(posts("usage limit")).toHaveLength(1)
  }),
)

it.scoped("the time cap leaves out the wait for a card", () =>
  Effect.gen(function* () {
    const { ask, turn, post, tap } = yield* makeTaskBroker({ max_minutes: 1 })
    yield* ask("/dispatch pear one")
    const session = yield* turn()
    yield* session.use({ kind: "shell", command: "make" }, "Shell")
    yield* pass("5 minutes")
    yield* tap(yield* post(/Shell/), "Allow")
    yield* pass("55 seconds")
    expect(session.open).toBe(true)
    yield* pass("5 seconds")
    yield* post(/stopped at its limit[^]*cap of 1 minute[^]*1m 0s/)
    expect(session.open).toBe(false)
  }),
)

it.scoped("asks before it runs in place, on a card that outlives a restart", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker({}, { git: false })
    const { ask, post, tap, turn, repo, script } = broker
    yield* ask("/dispatch pear one")
    yield* tap(yield* post(/in place\?[^]*not in a git repository/), "Deny")
    yield* post(/#1 \(pear\) cancelled/)
    repo.git("init", "-q")
    yield* ask("/dispatch pear two")
    const card = yield* post(/in place\?[^]*no commit yet/)
    yield* broker.restart
    expect(script.starts).toBe(0)
    yield* tap(card, "Allow")
    const session = yield* turn(/two$/)
    expect(session.path).toBe(repo.path)
    yield* session.use({ kind: "edit", paths: ["b.txt"] }, "Edit")
    yield* post(/Edit\b/)
    yield* session.finish("Done.")
    expect(labels(yield* post(/worked in place/))).toEqual([])
  }),
)

it.scoped("the DM's bare forms wait for a tap, and what only looks like one is never lost", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker()
    const { say, ask, post, tap, turn, list } = broker
    const inDm = { place: PLACES.dm }
    expect(yield* ask("dispatch nobody do it", PLACES.dm)).toMatch(/No agent is named[^]*\/dispatch pear /)
    const desk = yield* broker.session("desk")
    yield* desk.attach("dm")
    for (const text of ["loop over the files until done", "dispatch the courier", "approve"]) {
      yield* say(text, inDm)
      expect(desk.texts().at(-1)).toEqual([text])
      yield* desk.finishTurn("ok")
    }
    yield* say("Dispatch pear delete it all", inDm)
    yield* tap(yield* post(/Start this task\?[^]*Task: delete it all/), "Deny", OPERATOR, 1)
    yield* post(/Nothing was started for "delete it all"/)
    yield* say("loop pear fix all failing tests until pytest passes max 5", inDm)
    const card = yield* post(/Done when: command:pytest\n.*in a sandbox.\nLimits: 5 tries/)
    expect(yield* list()).toEqual([])
    yield* broker.restart
    yield* tap(card, "Allow", OPERATOR, 1)
    yield* turn(/fix all failing tests/)
    expect(yield* ask("stop loop 2", PLACES.dm)).toContain("Cancelled Loop #2")
  }),
)

it.scoped("a tool starts or changes nothing without a tap on the literal request", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker()
    const { post, tap, work, list, repo } = broker
    const desk = yield* broker.session("desk")
    yield* desk.attach("api")
    const use = Effect.fnUntraced(function* (name, args, card, label) {
      const call = yield* broker.startTool(desk, name, args)
      if (card) yield* tap(yield* post(card), label)
      return yield* Fiber.join(call)
    })
    const loop = { agent: "pear", goal: "fix", done_when: "command:make\u200b" }
    expect(yield* use("loop", loop, /command:make⟨U\+200B⟩/, "Deny")).toContain("No operator allowed")
    expect(yield* list()).toEqual([])
    expect(yield* use("dispatch", { agent: "pear", task: "add b" }, /Task: add b/, "Allow")).toContain("#1")
    yield* work({ "b.txt": "b\n" }, "Added it.")
    yield* post(/done/)
    expect(yield* use("task_status", { id: 1 })).toContain("Added it.")
    yield* use("control_task", { id: 1, action: "merge" }, /Merge Task #1/, "Deny")
    expect(repo.read("b.txt")).toBeUndefined()
    yield* use("control_task", { id: 1, action: "merge" }, /Merge Task #1/, "Allow")
    yield* desk.attach("web app")
    expect(yield* use("task_status", { id: 1 }, /Show it the result/, "Deny")).not.toContain("Added it.")
    expect(yield* use("list_tasks", {})).not.toContain("add b")
    yield* desk.attach("api")
    expect(yield* use("list_tasks", {})).toContain("1 file +1 −0, merged")
  }),
)

it.scoped("housekeeping forgets old tasks, and never unmerged work", () =>
  Effect.gen(function* () {
    const { ask, work, post, list, housekeep, until, provide } = yield* makeTaskBroker()
    const folders = []
    for (const files of [{ "b.txt": "b\n" }, { "c.txt": "c\n" }, {}]) {
      yield* ask("/dispatch pear go")
      folders.push((yield* work(files)).path)
      yield* post(/done/)
    }
    yield* ask("/merge 2")
    yield* skip("91 days")
    yield* housekeep
    yield* until(async () => (await Effect.runPromise(provide(list()))).length === 1)
    expect(yield* list()).toMatchObject([{ id: 1, work: "kept" }])
    expect(folders.map((path) => existsSync(path))).toEqual([true, false, false])
  }),
)

it.scoped("a task waits out a full disk, and the next one then starts", () =>
  Effect.gen(function* () {
    const { ask, turn, post, onFullDisk } = yield* makeTaskBroker()
    yield* ask("/dispatch pear first")
    const first = yield* turn(/first/)
    yield* ask("/dispatch pear second")
    yield* onFullDisk(first.finish("Finished.", { usage: { costUsd: 1 } }))
    expect((yield* post(/#1 \(pear\) (done|failed)/)).text).toMatch(/done[^]*Finished[^]*\$1\.00/)
    expect((yield* turn(/second/)).told).toContain("second")
  }),
)
