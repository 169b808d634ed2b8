import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { existsSync, mkdirSync, rmSync } from "node:fs"
import { join } from "node:path"

/** A broker whose task 1 has written these files. `before` runs before the task is given. */
const finished = Effect.fnUntraced(function* (files, before = (_repo) => {}) {
  const broker = yield* makeTaskBroker()
  before(broker.repo)
  yield* broker.ask("/dispatch pear change it")
  const session = yield* broker.work(files)
  return { ...broker, session, result: yield* broker.post(/#1 \(pear\) done/) }
})

it.scoped("merges beside uncommitted work, whatever the person's merge settings", () =>
  Effect.gen(function* () {
    const { repo, ask, session, result, until } = yield* finished({ "b.txt": "new\n" }, (it) => {
      const hooks = ["post-checkout", "post-merge", "post-commit"]
      const hook = `#!/bin/sh\ntouch ${it.path}/hooked; exit 1\n`
      it.write(Object.fromEntries(hooks.map((name) => [`.git/off/${name}`, hook])), 0o700)
    })
    repo.commit({ "c.txt": "meanwhile\n" })
    const before = repo.git("rev-parse", "HEAD")
    repo.write({ "a.txt": "edited\n", "staged.txt": "staged\n" })
    repo.git("add", "staged.txt")
    const settings = {
      "core.hooksPath": join(repo.path, ".git/off"),
      "merge.ff": "only",
      "branch.main.mergeOptions": "--squash",
      "status.showUntrackedFiles": "no",
    }
    for (const pair of Object.entries(settings)) repo.git("config", ...pair)
    session.write({ "late.txt": "by hand\n" })

    expect(yield* ask("/merge #1")).toBe("🔀 Merged Task #1 (pear). It is in main.")
    expect(["b.txt", "late.txt", "hooked"].map(repo.read)).toEqual(["new\n", "by hand\n", undefined])
    expect(repo.git("status", "--porcelain")).toBe(" M a.txt\nA  staged.txt")
    expect(repo.git("rev-parse", "HEAD^1")).toBe(before)
    expect(repo.git("log", "-1", "--format=%an", "HEAD^2")).toBe("c3")
    expect([repo.git("branch"), existsSync(session.path)]).toEqual(["* main", false])
    expect(repo.git("worktree", "list")).not.toContain("\n")
    yield* until(() => labels(result).length === 0)
    expect(yield* ask("/merge 1")).toContain("already merged")
  }),
)

it.scoped.each([
  ["a conflict", (repo) => repo.commit({ "a.txt": "mine\n" }), /conflict in:\na\.txt/],
  [
    "an edit",
    (repo) => (repo.git("config", "merge.autoStash", "true"), repo.write({ "a.txt": "mine\n" })),
    /a\.txt/,
  ],
  ["an untracked file", (repo) => repo.write({ "b.txt": "mine\n" }), /b\.txt/],
  ["an ignored file", (repo) => repo.write({ "b.txt": "mine\n", ".git/info/exclude": "b.txt" }), /b\.txt/],
])("%s in the way leaves everything as it was", ([, obstruct, message]) =>
  Effect.gen(function* () {
    const { repo, ask, session } = yield* finished({ "a.txt": "theirs\n", "b.txt": "theirs\n" })
    obstruct(repo)
    const state = () => [repo.snapshot(), session.snapshot(), repo.read("a.txt"), repo.read("b.txt")]
    const before = state()
    const answer = yield* ask("/merge 1")
    expect(answer).toContain("nothing was changed")
    expect(answer).toMatch(message)
    expect(state()).toEqual(before)
  }),
)

it.scoped("keeps a repository that the agent made inside the worktree", () =>
  Effect.gen(function* () {
    const { ask, session } = yield* finished({ "inner/b.txt": "new\n" })
    session.git("rm", "-rq", "--cached", "inner")
    repositoryAt(join(session.path, "inner"))
    expect(yield* ask("/merge 1")).toContain("inner is a repository of its own")
    expect(session.read("inner/b.txt")).toBe("new\n")
  }),
)

it.scoped("merges into the branch it started from, though the checkout has moved to another", () =>
  Effect.gen(function* () {
    const { repo, ask, session } = yield* finished({ "b.txt": "new\n" }, (it) => {
      it.git("config", "user.name", "Set")
      it.git("config", "user.email", "set@example.com")
    })
    repo.git("switch", "-qc", "other")
    rmSync(session.path, { recursive: true })
    expect(yield* ask("/merge 1")).toContain("was not touched")
    expect([repo.read("b.txt"), repo.git("show", "main:b.txt")]).toEqual([undefined, "new"])
    expect(repo.git("log", "-1", "--format=%an %s", "main")).toBe("Set Add b.txt")
  }),
)

it.scoped("merges into a detached HEAD only while that has the task's start", () =>
  Effect.gen(function* () {
    const { repo, ask } = yield* finished({ "b.txt": "new\n" }, (it) => {
      it.commit({ "c.txt": "later\n" })
      it.git("switch", "-q", "--detach")
    })
    repo.git("switch", "-q", "--detach", "main^")
    expect(yield* ask("/merge 1")).toContain("git merge c3-task-1")
    repo.git("switch", "-q", "--detach", "main")
    expect(yield* ask("/merge 1")).toContain("detached HEAD")
    expect(repo.read("b.txt")).toBe("new\n")
  }),
)

it.scoped("a diff leaves out what the agent merged in", () =>
  Effect.gen(function* () {
    const { repo, ask, session } = yield* finished({ "b.txt": "new\n" })
    repo.commit({ "c.txt": "meanwhile\n" })
    session.git("merge", "-q", "--no-edit", "main")
    const diff = yield* ask("/diff 1")
    expect([diff.includes("+new"), diff.includes("meanwhile")]).toEqual([true, false])
  }),
)

it.scoped("an agent in a subfolder works in that subfolder, and one in an uncommitted folder asks", () =>
  Effect.gen(function* () {
    const { repo, ask, addAgent, work, post } = yield* makeTaskBroker()
    repo.commit({ "my app/x.txt": "x\n" })
    mkdirSync(join(repo.path, "loose"))
    yield* addAgent("app", `"${repo.path}/my app"`)
    yield* addAgent("loose", `${repo.path}/loose`)
    yield* ask("/dispatch app go")
    expect((yield* work({ "y.txt": "y\n" })).path).toMatch(/worktrees\/c3-task-1-\w+\/my app$/)
    yield* post(/done/)
    yield* ask("/merge 1")
    expect(repo.read("my app/y.txt")).toBe("y\n")
    yield* ask("/dispatch loose go")
    yield* post(/in place\?[^]*Nothing in it is committed/)
  }),
)
