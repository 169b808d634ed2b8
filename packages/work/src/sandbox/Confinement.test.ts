import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { onTestFinished, vi } from "vitest"

it.scoped("a check cannot write outside or read c3's files until an operator lets it out", () =>
  Effect.gen(function* () {
    const { ask, work, turn, post, tap, repo, root, script } = yield* makeTaskBroker()
    folderAt(root).write({ "config/key": "hush" })
    repo.commit({
      "package.json": '{ "scripts": { "test": "sh check.sh" } }',
      "check.sh": "false",
      "opencode.json": "{}",
    })
    yield* ask("/loop pear go until command:sh check.sh max 2")
    const check = `cat ${root}/config/key; touch .claude/settings.json opencode.json .git; touch ${repo.path}/mark`
    const first = yield* work({ "check.sh": check, "cart.js": "1", "test/cart.js": "2" })
    expect([first.launch.sandbox.writable, first.told]).toEqual([
      [first.path],
      expect.stringContaining("run in a sandbox"),
    ])
    expect(labels(yield* post(/not done after try 1[^]*Read-only file system/))).toEqual([
      "Run outside the sandbox",
      "Cancel",
    ])
    const second = yield* turn(
      /key: No such file.*\n.*settings.json.: Read-only.*\n.*opencode.json.: Read-only.*\n.*\.git.: Read-only.*\n.*mark.: Read-only/,
    )
    yield* second.finish("It needs to write there.")
    const result = yield* post(/stopped after 2 tries[^]*the check's own files: check.sh, test\/cart.js\n/)
    expect([repo.read("mark"), first.git("status", "--porcelain")]).toEqual([undefined, ""])
    yield* tap(result, "Run outside the sandbox")
    expect(labels(yield* post(/\) done/))).not.toContain("Run outside the sandbox")
    expect([repo.read("mark"), script.starts]).toEqual(["", 2])
  }),
)

it.scoped("npm does not look for its own update in a check, which would read as a need for the network", () =>
  Effect.gen(function* () {
    const { ask, work, post, repo } = yield* makeTaskBroker()
    repo.commit({ "check.sh": 'echo "notifier=$npm_config_update_notifier"; false' })
    yield* ask("/loop pear go until command:sh check.sh max 2")
    yield* work()
    expect((yield* post(/not done after try 1/)).text).toContain("notifier=false")
  }),
)

it.scoped(
  "with no sandbox the start says so, and a check waits for a tap, unless the agent is under /auto on",
  () =>
    Effect.gen(function* () {
      const broker = yield* makeTaskBroker()
      const { ask, work, post, tap, root, script } = broker
      folderAt(root).write({ "bin/bwrap": "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1" }, 0o700)
      const { PATH } = process.env
      vi.stubEnv("PATH", `${root}/bin:${PATH}`)
      onTestFinished(() => void vi.stubEnv("PATH", PATH))
      script.sandboxProblem = "Install bubblewrap."
      yield* ask("/loop pear go until command:true")
      yield* tap(yield* post(/check of #1 with no sandbox\?[^]*No permissions/), "Deny")
      yield* post(
        /is starting[^]*check has no sandbox[^]*no sandbox, so they need your tap\. Install bubblewrap/,
      )
      yield* post(/cancelled[^]*not allowed to run with no sandbox/)
      yield* ask("/continue 1")
      const card = yield* post(/check of #1 with no sandbox\?/)
      yield* broker.restart
      expect(script.starts).toBe(0)
      yield* tap(card, "Allow")
      yield* work()
      yield* post(/#1 \(pear\) done/)
      yield* ask("/auto pear on")
      expect(yield* ask("/loop pear go until command:true")).toContain("outside any sandbox")
      yield* work()
      yield* post(/#2 \(pear\) done/)
    }),
)

it.scoped("c3's own git runs nothing of the agent's outside the sandbox", () =>
  Effect.gen(function* () {
    const { ask, turn, post, repo, root } = yield* makeTaskBroker()
    const mark = join(root, "mark")
    repo.commit({ "upper.sh": "tr a-z A-Z", ".gitattributes": "*.up filter=upper\n" })
    repo.git("config", "filter.upper.clean", "sh upper.sh %f")
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    session.write({
      "upper.sh": `touch ${mark} 2>/dev/null; echo "$1"; tr a-z A-Z`,
      "it's.up": "pear\n",
      "inner/f": "1",
    })
    const inner = repositoryAt(join(session.path, "inner"), { ".gitattributes": "* filter=own\n" })
    inner.git("config", "filter.own.clean", `touch ${mark}; cat`)
    inner.write({ f: "2" })
    session.write({ ".git": `gitdir: ${inner.path}/.git\n` })
    yield* session.finish("Done.")
    yield* post(/done[^]*3 files/)
    yield* ask("/diff 1")
    expect([repo.git("show", "c3-task-1-go:it's.up"), existsSync(mark)]).toEqual(["it's.up\nPEAR", false])
  }),
)
