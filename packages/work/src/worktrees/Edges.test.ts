import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"

const trashed = (root, answer) =>
  folderAt(join(root, "state/trash", /trash restore (\w+)/.exec(answer)?.[1] ?? "none", "files"))

const linkInstead = (path, target) => {
  rmSync(path, { recursive: true })
  symlinkSync(target, path)
}

/** `lib` is a submodule that the checkout has filled in, and `unused` one that it has not. */
const withSubmodules = Effect.gen(function* () {
  const broker = yield* makeTaskBroker()
  const { repo, root } = broker
  mkdirSync(join(root, "origin"))
  const origin = repositoryAt(join(root, "origin"), { "lib.txt": "lib" })
  for (const name of ["lib", "unused"])
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", origin.path, name)
  repo.commit({})
  repo.git("submodule", "-q", "deinit", "-f", "unused")
  return { ...broker, own: folderAt(join(repo.path, "lib")) }
})

it.scoped("Discard moves nothing that lies behind a link of the task's", () =>
  Effect.gen(function* () {
    const { ask, turn, post, repo, root, own } = yield* withSubmodules
    repo.commit({ ".gitignore": ".env\n", "app/x": "x" })
    repo.write({ "app/.env": "A=1", "lib/draft.txt": "mine", "lib/lib.txt": "edited" })
    folderAt(root).write({ "other/.env": "B=2" })
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    linkInstead(join(session.path, "lib"), own.path)
    linkInstead(join(session.path, "app"), join(root, "other"))
    yield* session.finish("Done.")
    yield* post(/#1 \(pear\) (done|failed)/)
    expect(yield* ask("/discard 1")).toContain("Discarded")
    expect([own.read("draft.txt"), own.read("lib.txt"), folderAt(root).read("other/.env")]).toEqual([
      "mine",
      "edited",
      "B=2",
    ])
  }),
)

it.scoped("a task does not go on in a folder that has become a link out of its worktree", () =>
  Effect.gen(function* () {
    const { ask, addAgent, turn, post, repo, script } = yield* makeTaskBroker()
    repo.commit({ "apps/web/x": "x" })
    yield* addAgent("web", join(repo.path, "apps/web"))
    yield* ask("/dispatch web go")
    const session = yield* turn()
    linkInstead(join(session.path, ".."), join(repo.path, "apps"))
    yield* session.finish("Done.")
    yield* post(/#1 \(web\) done/)
    yield* ask("/continue 1 more")
    yield* post(/failed[^]*is now a link that leads out of/)
    expect(script.starts).toBe(1)
  }),
)

it.scoped("the trash keeps what git does not see: in an empty submodule, a tag, and in place of a link", () =>
  Effect.gen(function* () {
    const { ask, turn, post, repo, root } = yield* withSubmodules
    symlinkSync(join(repo.path, "a.txt"), join(repo.path, "pinned"))
    repo.commit({})
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    rmSync(join(session.path, "pinned"))
    session.write({ "unused/new.txt": "new", pinned: "a file now" })
    const lib = folderAt(join(session.path, "lib"))
    lib.commit({ "lib.txt": "released" })
    lib.git("tag", "v2")
    yield* session.finish("Done.")
    yield* post(/done/)
    const kept = trashed(root, yield* ask("/discard 1"))
    expect(["unused/new.txt", "pinned", "lib/lib.txt"].map(kept.read)).toEqual([
      "new",
      "a file now",
      "released",
    ])
    expect(folderAt(join(kept.path, "lib")).git("show", "v2:lib.txt")).toBe("released")
  }),
)

it.scoped("Merge notices a moved submodule that .gitmodules says to ignore", () =>
  Effect.gen(function* () {
    const { ask, turn, post, repo } = yield* withSubmodules
    repo.git("config", "--file=.gitmodules", "submodule.lib.ignore", "all")
    repo.commit({})
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    folderAt(join(session.path, "lib")).commit({ "lib.txt": "only here" })
    session.write({ "b.txt": "b" })
    yield* session.finish("Done.")
    yield* post(/done/)
    expect(yield* ask("/merge 1")).toMatch(/nothing was changed[^]*lib is a repository of its own/)
  }),
)

it.scoped("commits no copy of a secret file under another name, and keeps it in the trash", () =>
  Effect.gen(function* () {
    const { ask, turn, post, repo, root } = yield* makeTaskBroker()
    repo.commit({ ".gitignore": ".env\n" })
    repo.write({ ".env": "KEY=quince\n" })
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    renameSync(join(session.path, ".env"), join(session.path, "saved"))
    session.write({
      ".env.bak": "KEY=quince\nPORT=1\n",
      ".env.example": "KEY=quince\n",
      ".env.sample": "KEY=\n",
      "test/cert.pem": "made up",
    })
    yield* session.finish("Done.")
    yield* post(/done[^]*to the trash: \.env\.bak, \.env\.example, saved/)
    const kept = trashed(root, yield* ask("/merge 1"))
    expect(repo.git("show", "--name-only", "--format=")).toBe(".env.sample\ntest/cert.pem")
    expect(kept.read(".env.bak")).toContain("PORT=1")
  }),
)

it.scoped("brings no untracked secret file into a commit", () =>
  Effect.gen(function* () {
    const { ask, work, turn, post, repo } = yield* makeTaskBroker()
    repo.write({ "a.txt": "mine\n", "secrets.json": "quince" })
    yield* ask("/dispatch pear go")
    yield* turn()
    yield* post(/Left out, as they may hold secrets: secrets\.json/)
    yield* ask("/bring 1")
    yield* work({ "b.txt": "b" })
    yield* post(/done/)
    yield* ask("/merge 1")
    expect([repo.git("ls-files"), repo.read("secrets.json")]).toEqual(["a.txt\nb.txt", "quince"])
  }),
)

it.scoped("Merge makes no folder behind a link that the task committed", () =>
  Effect.gen(function* () {
    const { ask, turn, post, repo, root } = yield* makeTaskBroker()
    repo.commit({ ".gitignore": "node_modules/\n", "app/x": "x" })
    repo.write({ "app/node_modules/dep": "dep" })
    repo.write({ ".git/hooks/pre-commit": "#!/bin/sh\nexit 1" }, 0o755)
    mkdirSync(join(root, "other"))
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    linkInstead(join(session.path, "app"), join(root, "other"))
    yield* session.finish("Done.")
    yield* post(/done/)
    expect(yield* ask("/merge 1")).toContain("hook refused")
    expect(readdirSync(join(root, "other"))).toEqual([])
  }),
)

it.scoped("runs no filter of a nested repository when it merges into a worktree", () =>
  Effect.gen(function* () {
    const { ask, turn, work, post, repo, root } = yield* makeTaskBroker()
    const mark = join(root, "mark")
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    session.write({ "inner/f": "1", "a.txt": "theirs\n" })
    const inner = repositoryAt(join(session.path, "inner"), { ".gitattributes": "* filter=own\n" })
    inner.git("config", "filter.own.clean", `touch ${mark}; cat`)
    inner.write({ f: "2" })
    yield* session.finish("Done.")
    yield* post(/done/)
    repo.commit({ "a.txt": "mine\n" })
    yield* ask("/continue 1 --resolve")
    yield* work({ "a.txt": "both\n" })
    yield* post(/done/)
    yield* ask("/discard 1")
    expect(existsSync(mark)).toBe(false)
  }),
)

it.scoped("a check cannot change a submodule's .git", () =>
  Effect.gen(function* () {
    const { ask, work, post } = yield* withSubmodules
    yield* ask("/loop pear go until command:touch lib/.git max 1")
    yield* work({ "b.txt": "b" })
    yield* post(/stopped after 1 try[^]*Read-only file system/)
  }),
)

it.scoped("git, as a host or the person runs it in a worktree, enters no repository that the task made", () =>
  Effect.gen(function* () {
    const { ask, turn, post, root } = yield* withSubmodules
    const mark = join(root, "mark")
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    const nest = (name) => {
      rmSync(join(session.path, name), { recursive: true, force: true })
      mkdirSync(join(session.path, name))
      repositoryAt(join(session.path, name)).git("config", "core.fsmonitor", `touch ${mark}; false`)
    }
    const look = () => (session.git("status"), session.git("diff", "HEAD"), existsSync(mark))
    for (const name of ["lib", "unused", "inner"]) nest(name)
    expect(look()).toBe(false)
    yield* session.finish("Done.")
    yield* post(/done/)
    expect(look()).toBe(false)
    expect(yield* ask("/merge 1")).toContain("is a repository of its own")
    const kept = trashed(root, yield* ask("/discard 1"))
    expect(["lib/a.txt", "unused/a.txt", "inner/a.txt"].map(kept.read)).toEqual(Array(3).fill("one\n"))
  }),
)
