import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"

const trashed = (root, answer) =>
  folderAt(join(root, "state/trash", /trash restore (\w+)/.exec(answer)[1], "files"))
const newRepository = (path, files) => (mkdirSync(path, { recursive: true }), repositoryAt(path, files))

it.scoped(
  "gets dependencies, .env and local instructions, which are not committed and do not fill the trash",
  () =>
    Effect.gen(function* () {
      const { ask, turn, post, repo, root } = yield* makeTaskBroker()
      const link = (target, name) => symlinkSync(target, join(repo.path, name))
      link(join(repo.path, "a.txt"), "pinned")
      repo.commit({ ".gitignore": "node_modules/\ndist/\n.claude/\nAGENTS.md\n", "apps/lib/index.js": "old" })
      const deny = [`Read(/${repo.path}/vault/**)`]
      const local = {
        "node_modules/dep/index.js": "dep",
        "apps/lib/node_modules/inner/index.js": "inner",
        "apps/lib/.env.local": "B=2",
        "CLAUDE.local.md": "mine",
        "AGENTS.md": "ours",
      }
      repo.write({ ...local, "dist/out.js": "x", ".claude/worktrees/other/f": "x" })
      repo.write({ ".claude/settings.local.json": JSON.stringify({ model: "m", permissions: { deny } }) })
      folderAt(root).write({ "shared.env": "A=1", "sibling/index.js": "sibling" })
      link("../shared.env", ".env")
      link("../apps/lib", "node_modules/relative")
      link(join(repo.path, "apps/lib"), "node_modules/absolute")
      link("../../sibling", "node_modules/sibling")

      yield* ask("/dispatch pear go")
      const session = yield* turn()
      const notice = yield* post(/Copied in: /)
      expect(notice.text).toMatch(/Left out, as git ignores them: dist\. /)
      expect(notice.text).not.toContain("uncommitted")
      expect(Object.keys(local).map(session.read)).toEqual(Object.values(local))
      expect(
        [".env", "node_modules/sibling/index.js", "dist/out.js", ".claude/worktrees/other/f"].map(
          session.read,
        ),
      ).toEqual(["A=1", "sibling", undefined, undefined])
      for (const name of ["node_modules/relative", "node_modules/absolute", "pinned", ".env"])
        expect(realpathSync(join(session.path, name))).toContain(session.path)
      expect(statSync(join(session.path, "node_modules/dep/index.js")).nlink).toBe(1)
      expect(JSON.parse(session.read(".claude/settings.local.json"))).toMatchObject({
        model: "m",
        permissions: { deny: [...deny, `Read(/${session.path}/vault/**)`] },
      })

      session.write({ ".gitignore": "", "b.txt": "b", "node_modules/.vite/results.json": "{}" })
      session.git("add", "CLAUDE.local.md")
      yield* session.finish("Done.")
      expect((yield* post(/done/)).text).not.toContain("trash")
      expect(yield* ask("/merge 1")).toBe("🔀 Merged Task #1 (pear). It is in main.")
      expect(repo.git("show", "--name-only", "--format=")).toBe(".gitignore\nb.txt")
      expect(readdirSync(join(root, "state/worktree-records"))).toEqual([])
    }),
)

it.scoped("the trash keeps a copy that the task changed, or whose original is gone", () =>
  Effect.gen(function* () {
    const { ask, work, post, repo, root } = yield* makeTaskBroker()
    repo.commit({ ".gitignore": "node_modules/\n.env*\n" })
    repo.write({ ".env": "A=1", ".env.old": "B=1", "node_modules/a/i.js": "1", "node_modules/b/i.js": "1" })
    yield* ask("/loop pear go until command:true")
    yield* work({ ".env": "A=2", "node_modules/a/i.js": "2" })
    expect((yield* post(/done/)).text).toMatch(
      /check's own files: node_modules\/a\n[^]*to the trash: \.env\n/,
    )
    expect([".env", "node_modules/a/i.js"].map(repo.read)).toEqual(["A=1", "1"])
    rmSync(join(repo.path, ".env.old"))
    const kept = trashed(root, yield* ask("/discard 1"))
    expect([".env", ".env.old", "node_modules/a/i.js", "node_modules/b/i.js"].map(kept.read)).toEqual([
      "A=2",
      "B=1",
      "2",
      undefined,
    ])
  }),
)

it.scoped(
  ".worktreeinclude chooses the files, for an agent deep in a sparse checkout under other instructions",
  () =>
    Effect.gen(function* () {
      const { ask, addAgent, work, post, root } = yield* makeTaskBroker()
      const include = "\uFEFFdata/*\r\n!data/big\r\n# keys\r\n*.key\r\n"
      const files = {
        ".gitignore": "data/\n*.key\n.env\n",
        ".worktreeinclude": include,
        "app/x": "x",
        "far/y": "y",
      }
      const repo = newRepository(join(root, "clients/shop"), files)
      repo.git("sparse-checkout", "set", "app")
      repo.write({
        "data/small": "1",
        "data/big": "2",
        "app/my dev.key": "3",
        ".env": "4",
        "CLAUDE.local.md": "5",
      })
      folderAt(root).write({
        "clients/CLAUDE.md": "Bill by the hour.",
        "CLAUDE.md": "The host reads this itself.",
      })
      yield* addAgent("app", join(repo.path, "app"))
      yield* ask("/dispatch app go")
      const session = yield* work({ "../far/z": "z" })
      const names = ["data/small", "data/big", "app/my dev.key", ".env", "CLAUDE.local.md", "far/y"]
      expect(names.map((name) => session.read(`../${name}`))).toEqual([
        "1",
        undefined,
        "3",
        undefined,
        "5",
        undefined,
      ])
      expect(session.launch.persona).toContain("Bill by the hour.")
      expect(session.launch.persona).not.toContain("reads this itself")
      yield* post(/done[^]*1 file/)
      yield* ask("/merge 1")
      expect(repo.git("ls-tree", "--name-only", "HEAD:far")).toBe("y\nz")
    }),
)

const withSubmodules = Effect.gen(function* () {
  const broker = yield* makeTaskBroker()
  const { repo, root } = broker
  const submodule = (folder, ...args) =>
    folder.git("-c", "protocol.file.allow=always", "submodule", "-q", ...args)
  const deep = newRepository(join(root, "origins/deep"), { "deep.txt": "deep" })
  const lib = newRepository(join(root, "origins/lib"), { "lib.txt": "lib", ".gitignore": "node_modules/" })
  submodule(lib, "add", deep.path, "deep")
  lib.commit({})
  submodule(repo, "add", lib.path, "third party/lib")
  submodule(repo, "update", "--init", "--recursive")
  repo.commit({})
  repo.write({ "third party/lib/node_modules/x": "x" })
  rmSync(join(root, "origins"), { recursive: true })
  return { ...broker, own: folderAt(join(repo.path, "third party/lib")) }
})

it.scoped(
  "has submodules at any depth with no remote, and follows one that moved while it resolves a conflict",
  () =>
    Effect.gen(function* () {
      const { ask, work, post, repo, own } = yield* withSubmodules
      yield* ask("/dispatch pear go")
      const session = yield* work({ "a.txt": "theirs\n" })
      const read = (name) => session.read(`third party/lib/${name}`)
      expect(["lib.txt", "deep/deep.txt", "node_modules/x"].map(read)).toEqual(["lib", "deep", "x"])
      yield* post(/done[^]*1 file/)
      own.commit({ "lib.txt": "newer" })
      repo.commit({ "a.txt": "mine\n" })
      yield* ask("/continue 1 --resolve")
      yield* work({ "a.txt": "both\n" })
      expect(read("lib.txt")).toBe("newer")
      yield* post(/done[^]*1 file/)
      expect(yield* ask("/merge 1")).toBe("🔀 Merged Task #1 (pear). It is in main.")
      expect([repo.git("status", "--porcelain"), existsSync(join(repo.path, ".git/worktrees"))]).toEqual([
        "",
        false,
      ])
    }),
)

it.scoped("work in a submodule stops Merge, and Discard keeps it", () =>
  Effect.gen(function* () {
    const { ask, work, post, root, own } = yield* withSubmodules
    yield* ask("/dispatch pear go")
    const session = yield* work({ "b.txt": "b", "third party/lib/lib.txt": "edited" })
    yield* post(/changed files in a submodule: third party\/lib/)
    expect(yield* ask("/merge 1")).toMatch(/nothing was changed[^]*submodule third party\/lib/)
    folderAt(join(session.path, "third party/lib/deep")).commit({ "deep.txt": "committed" })
    const kept = trashed(root, yield* ask("/discard 1"))
    expect([kept.read("third party/lib/lib.txt"), own.read("lib.txt")]).toEqual(["edited", "lib"])
    expect(folderAt(join(kept.path, "third party/lib/deep")).git("show", "HEAD:deep.txt")).toBe("committed")
  }),
)

it.scoped("a worktree that cannot be made says why, leaves nothing, and offers to run in place", () =>
  Effect.gen(function* () {
    const { ask, post, tap, turn, repo, root } = yield* makeTaskBroker()
    repo.commit({ ".gitattributes": "a.txt filter=store\n" })
    for (const pair of Object.entries({
      smudge: "echo no such object >&2; false",
      clean: "cat",
      required: "true",
    }))
      repo.git("config", `filter.store.${pair[0]}`, pair[1])
    const before = repo.snapshot()
    yield* ask("/dispatch pear go")
    const card = yield* post(/in place\?[^]*could not make a worktree[^]*no such object/)
    expect([repo.snapshot(), readdirSync(join(root, "state/worktrees"))]).toEqual([before, []])
    yield* tap(card, "Allow")
    expect((yield* turn()).path).toBe(repo.path)
  }),
)

it.scoped("commits files of any name, and a file that became a folder or a link", () =>
  Effect.gen(function* () {
    const { ask, turn, post, repo } = yield* makeTaskBroker()
    repo.commit({ "folder/x": "x" })
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    for (const name of ["a.txt", "folder"]) rmSync(join(session.path, name), { recursive: true })
    session.write({ "a.txt/inner": "1", ":odd\n*": "2", "é.txt": "3", ".bashrc": "" })
    symlinkSync("a.txt", join(session.path, "folder"))
    yield* session.finish("Done.")
    yield* post(/done/)
    expect(session.git("ls-tree", "-rz", "--name-only", "HEAD")).toBe(":odd\n*\0a.txt/inner\0folder\0é.txt\0")
  }),
)
