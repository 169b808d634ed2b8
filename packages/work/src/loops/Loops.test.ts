import { isRunning } from "@c3/testkit/Processes"
import { pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { runnerError } from "@c3/testkit/rigs/ScriptedRunner"
import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { readVerdict } from "./Checks.ts"

const loops = ({ list }) =>
  Effect.map(list({ loops: true }), (all) => all.map(({ state, iterations }) => `${state} ${iterations}`))

it.scoped("only the check ends a loop, and each iteration gets its output", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker()
    const { ask, work, post } = broker
    expect(yield* ask('/loop pear count --done-when "command:cat n >&2; grep -q 3 n"')).toContain(
      "The check runs in a sandbox.",
    )
    const first = yield* work({ n: "at 1" }, "DONE. All tests pass.")
    const second = yield* work({ n: "at 2" })
    expect(second.told).toContain("did not pass:\nat 1\nThe check exited with code 1.")
    expect([second.path, second.conversation]).toEqual([first.path, first.conversation])
    yield* work({ n: "at 3" })
    expect(labels(yield* post(/Loop #1 \(pear\) done/))).toContain("Merge")
    expect(yield* loops(broker)).toEqual(["done 3"])
    expect(yield* ask("/loop-history 1")).toMatch(/1\. failed[^]*2\. failed[^]*3\. passed/)
  }),
)

it.scoped(
  "a loop that never passes stops at the default caps on iterations and cost, or on no progress",
  () =>
    Effect.gen(function* () {
      const broker = yield* makeTaskBroker()
      const { ask, work, post, reply, script } = broker
      yield* ask("/loop pear go until file never exists")
      for (let round = 0; round < 10; round++) yield* work({ n: `${round}` })
      yield* post(/stopped after 10 tries[^]*cap of 10 tries/)
      yield* ask("/loop pear go until file_contains:a.txt:two")
      for (const n of ["1", "2"]) yield* work({ n }, "Spent.", { usage: { costUsd: 6 } })
      const result = yield* post(/stopped after \d+ tr[^]*cost cap of \$10/)
      // The check's own files and times are no progress.
      yield* ask("/loop pear go until command:echo $$ > log; echo failed in 0.$$s; false")
      for (const text of ["One.", "Two.", "Three."]) yield* work({}, text)
      yield* post(/stopped after \d+ tr[^]*no progress/)
      expect([yield* loops(broker), script.starts]).toEqual([
        ["exhausted 10", "exhausted 2", "exhausted 3"],
        15,
      ])
      yield* reply(result, "write two")
      yield* work({ "a.txt": "two\r\n" })
      yield* post(/#2 \(pear\) done/)
    }),
)

it.scoped("the time cap counts across iterations, and a loop draws in no other session", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker({ max_minutes: 3 })
    const { ask, turn, post, project } = broker
    const desk = yield* broker.session("desk", { cwd: project })
    yield* desk.attach("api")
    yield* ask("/loop pear go until file_exists:never")
    const first = yield* turn()
    yield* desk.finishTurn("The desk is done.")
    yield* pass("2 minutes")
    expect(yield* loops(broker)).toEqual(["running 1"])
    yield* first.finish("Not yet.")
    yield* turn()
    yield* pass("1 minute")
    yield* post(/stopped after \d+ tr[^]*cap of 3 minutes/)
    expect(desk.batches).toEqual([])
  }),
)

it.scoped("a check has bounded output, no token, and a timeout that kills all it started", () =>
  Effect.gen(function* () {
    const { ask, work, until, turn } = yield* makeTaskBroker({ check_timeout_seconds: 30 })
    process.env.C3_TELEGRAM_TOKEN = "secret"
    yield* Effect.addFinalizer(() => Effect.sync(() => delete process.env.C3_TELEGRAM_TOKEN))
    // In the sandbox a process has another id.
    yield* ask("/auto pear on")
    yield* ask("/loop pear go until command:sh check")
    const check = "seq 200000; echo token=$C3_TELEGRAM_TOKEN.; sleep 600 & echo $! > pid; wait"
    const first = yield* work({ check })
    const pid = yield* until(() => Number(first.read("pid")))
    yield* pass("30 seconds")
    const { told } = yield* turn()
    expect(told).toMatch(/…[^]*\nThe check timed out after 30 seconds/)
    expect(told).not.toContain("secret")
    expect(told.length).toBeLessThan(7000)
    yield* until(() => !isRunning(pid))
  }),
)

it.scoped("the judge has no tools, sees the diff from outside the worktree, and must be readable", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker()
    const { ask, work, post } = broker
    yield* ask("/loop pear write until llm_judge:It rhymes")
    const first = yield* work({ poem: "pear, there\n" })
    const judge = yield* work({}, "Looks like it could pass.", { usage: { costUsd: 0.5 } })
    expect(judge.told).toMatch(/It rhymes[^]*\+pear, there/)
    expect([judge.launch.tools, judge.path === first.path]).toEqual([undefined, false])
    expect((yield* work()).told).toContain("could not be read")
    yield* work({}, "**PASS**\nIt does.")
    expect((yield* post(/\) done/)).text).toContain("$0.50")
    expect(yield* loops(broker)).toEqual(["done 2"])
  }),
)

it("reads a verdict only from the first line", () => {
  const passes = ["PASS", "pass.", "## Verdict: PASS", "PASS - it rhymes", "\r\nPASS\r\nGood."]
  const fails = [
    "",
    "FAIL",
    "Pass rate is low",
    "It does not PASS",
    "Hm.\nPASS",
    "PASS or FAIL",
    "PASS\nFAIL: no",
  ]
  expect([...passes, ...fails].filter((it) => readVerdict(it).passed)).toEqual(passes)
})

it.scoped("a manual loop waits for a verdict across a restart, and an old button judges nothing", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker()
    const { ask, work, post, tap, reply } = broker
    yield* ask("/loop pear write until manual:read the spec", PLACES.dm)
    yield* work({ spec: "1" })
    const first = { ...(yield* post(/waiting for you[^]*read the spec/)) }
    expect(labels(first)).toEqual(["Approve", "Reject", "Diff", "Cancel"])
    yield* broker.restart
    expect(yield* loops(broker)).toEqual(["waiting 1"])
    yield* ask("Reject: 3 tests still fail", PLACES.dm)
    expect((yield* work({ spec: "2" })).told).toContain("The user rejected it. 3 tests still fail")
    const second = yield* post(/Try 2 is ready/)
    yield* tap(first, "Approve", undefined, 1)
    yield* post(/That was for try 1/)
    yield* reply(second, "shorter", PLACES.dm)
    expect((yield* work()).told).toContain("shorter")
    yield* post(/Try 3 is ready/)
    expect(yield* ask("approve", PLACES.dm)).toContain("Approved")
    expect(yield* loops(broker)).toEqual(["done 3"])
  }),
)

it.scoped("an agent loop is one turn that c3 still checks, and auto picks by condition and cap", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker()
    const { ask, work, post } = broker
    expect(yield* ask("/loop pear go until file_exists:b max 5 --type auto")).toContain("retries by itself")
    expect((yield* work({}, "It exists now.")).told).toContain("up to 5 attempts")
    yield* post(/stopped after \d+ tr[^]*b does not exist/)
    expect(yield* ask("/loop pear go until file_exists:b max 6 --type auto")).not.toContain(
      "retries by itself",
    )
    expect(yield* ask("/loop pear go until manual max 2 --type auto")).not.toContain("retries by itself")
    expect(yield* loops(broker)).toEqual(["exhausted 1", expect.stringMatching(/^running/), "running 0"])
  }),
)

it.scoped(
  "a loop goes on after a restart and says so, but not for ever, and fails on a logged-out agent",
  () =>
    Effect.gen(function* () {
      const broker = yield* makeTaskBroker()
      const { ask, turn, post, script } = broker
      yield* ask("/loop pear go until file_exists:b max 1")
      for (let restarts = 0; restarts < 3; restarts++) {
        expect((yield* turn(/Iteration 1\./)).told.includes("A restart may have cut")).toBe(restarts > 0)
        yield* broker.restart
        yield* post(/c3 restarted.*try 1\. It continues/)
      }
      yield* turn()
      yield* broker.restart
      yield* post(/failed[^]*Interrupted/)
      script.sendFailures.push(runnerError("logged-out"))
      yield* ask("/loop pear go until file_exists:b")
      yield* post(/failed[^]*logged-out/)
      expect(yield* loops(broker)).toEqual(["failed 1", "failed 1"])
    }),
)

it.scoped("bad input gets a correct example, and starts nothing", () =>
  Effect.gen(function* () {
    const { ask, list } = yield* makeTaskBroker()
    const bad = [
      "plum go until manual",
      "pear go",
      "pear go until it is nice",
      "pear go until file_contains:a",
    ]
    for (const args of bad)
      expect(yield* ask(`/loop ${args}`)).toContain("/loop pear fix the tests until command:")
    for (const cap of ["max 0", "--max 101", "--max 1.5", "--max-cost lots", "--type fast"])
      expect(yield* ask(`/loop pear go until manual ${cap}`)).toMatch(/^⚠️ --.*as in --/)
    expect(yield* list()).toEqual([])
  }),
)
