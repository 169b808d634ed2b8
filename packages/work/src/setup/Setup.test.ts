import { isRunning } from "@c3/testkit/Processes"
import { pass } from "@c3/testkit/rigs/CoreBroker"
import { folderAt } from "@c3/testkit/rigs/Repository"
import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"

it.scoped(
  "it runs once before the agent, and only in the sandbox once the agent has edited the worktree",
  () =>
    Effect.gen(function* () {
      const { ask, work, post, tap, repo, root } = yield* makeTaskBroker()
      const mark = join(root, "mark")
      repo.commit({ ".gitignore": "lib/\n", "setup.sh": "mkdir -p lib; echo made >> lib/x" })
      expect(yield* ask("/task_setup pear “sh setup.sh”")).toContain("command is sh setup.sh\n")
      yield* ask("/dispatch pear go")
      const first = yield* work({ "setup.sh": `touch ${mark}` })
      yield* post(/Set up with: sh setup.sh/)
      expect((yield* post(/done/)).text).not.toContain("lib/")
      yield* ask("/continue 1 more")
      expect((yield* work()).read("lib/x")).toBe("made\n")
      yield* post(/done/)

      rmSync(first.path, { recursive: true })
      yield* ask("/continue 1 again")
      const failed = yield* post(/failed[^]*in the sandbox[^]*Read-only file system/)
      expect(existsSync(mark)).toBe(false)
      yield* tap(failed, "Run outside the sandbox")
      yield* work()
      expect(existsSync(mark)).toBe(true)
    }),
)

it.scoped("it shows progress, and says why when it fails, times out or is stopped", () =>
  Effect.gen(function* () {
    const { ask, post, tap, until, list, script, work } = yield* makeTaskBroker({ setup_timeout_seconds: 60 })
    yield* ask("/task_setup pear echo 'Error: no lock file'; seq 5000; exit 2")
    yield* ask("/dispatch pear go")
    yield* post(/failed[^]*exited with code 2, so the agent did not start\.\nError: no lock file/)
    const notice = yield* post(/is starting[^]*Setup failed/)
    const folder = folderAt((yield* list())[0].worktree)

    yield* ask("/task_setup pear echo $$ > pid; sleep 600")
    yield* ask("/continue 1")
    yield* until(() => folder.read("pid"))
    yield* pass("15 seconds")
    yield* until(() => /Setting up: .* · 15s/.test(notice.text))
    yield* pass("45 seconds")
    yield* post(/failed[^]*timed out after 60 seconds/)

    folder.write({ pid: "" })
    yield* ask("/continue 1")
    const pid = yield* until(() => labels(notice).includes("Stop") && Number(folder.read("pid")))
    yield* tap(notice, "Stop")
    yield* post(/cancelled/)
    yield* until(() => !isRunning(pid) && notice.text.includes("Setup stopped"))
    expect(script.starts).toBe(0)
    expect(yield* ask("/task_setup pear Off")).toContain("has no setup command")
    yield* ask("/continue 1")
    expect((yield* work()).told).toContain("The task:\ngo")
  }),
)

it.scoped("a tool sets it only after a tap, and it goes with its agent", () =>
  Effect.gen(function* () {
    const { ask, post, tap, session, startTool, addAgent, cli } = yield* makeTaskBroker()
    const desk = yield* session("desk")
    yield* desk.attach("api")
    for (const [label, command] of [
      ["Deny", null],
      ["Allow", "make"],
    ]) {
      const call = yield* startTool(desk, "task_setup", { agent: "pear", command: "make" })
      yield* tap(yield* post(/Set the setup command of pear\?[^]*Command: make/), label)
      yield* Fiber.join(call)
      expect(JSON.parse(yield* cli("task-setup", { agent: "pear", json: true }))).toEqual({
        agent: "pear",
        command,
      })
    }
    yield* cli("delete", { name: "pear", agent: "pear" })
    yield* addAgent("pear")
    expect(yield* ask("/task_setup pear")).toContain("has no setup command")
  }),
)
