import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { makeReviewBroker } from "@c3/testkit/rigs/ReviewBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { vi } from "vitest"

it.scoped("/commit refuses a submodule that moved after the preview", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo } = yield* makeReviewBroker()
    repo.write({ "lib/x": "1" })
    const lib = repositoryAt(join(repo.path, "lib"))
    repo.commit({})
    lib.commit({ x: "2" })
    const preview = yield* send("/commit")
    lib.commit({ x: "3" })
    expect(yield* turnTo(preview, "✅ Commit", /Committed|changed since/)).toContain("changed since")
    yield* turnTo(preview, "✅ Commit", "Committed")
    expect(repo.git("rev-parse", "HEAD:lib")).toBe(lib.git("rev-parse", "HEAD"))
  }),
)

it.scoped("/commit leaves out keys and logins in a repository of dotfiles", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo } = yield* makeReviewBroker()
    vi.stubEnv("HOME", repo.path)
    vi.stubEnv("CODEX_HOME", "")
    repo.write({ ".codex/auth.json": "{}", ".ssh/work": "key", ".ssh/config": "Host a" })
    const preview = yield* send("/commit")
    expect(preview.text).toContain("Left out unless you stage them: .codex/auth.json, .ssh/work")
    yield* turnTo(preview, "✅ Commit", "Committed")
    expect(repo.git("show", "--name-only", "--format=")).toBe(".ssh/config")
  }),
)

it.scoped("/pr warns of a secret file that came in with a merge or as a copy", () =>
  Effect.gen(function* () {
    const { repo, ask, addRemote } = yield* makeReviewBroker()
    addRemote("https://github.com/orchard/api.git")
    repo.git("config", "diff.renames", "copies")
    repo.git("switch", "-qc", "side")
    repo.commit({ "a.txt": "two\n", "copy.pem": "one\n" })
    repo.git("switch", "-q", "main")
    repo.git("merge", "--no-ff", "--no-commit", "side")
    repo.commit({ "prod.env": "A=1\n" })
    expect(yield* ask("/pr")).toContain("may hold secrets: prod.env, copy.pem")
  }),
)

it.scoped("/pr names every address that the push goes to", () =>
  Effect.gen(function* () {
    const { repo, ask, addRemote } = yield* makeReviewBroker()
    addRemote("https://github.com/orchard/api.git")
    for (const owner of ["mirror", "orchard"])
      repo.git("config", "--add", "remote.origin.pushurl", `https://github.com/${owner}/api.git`)
    repo.commit({ "a.txt": "two\n" })
    expect(yield* ask("/pr")).toMatch(/on github\.com\/orchard\/api, and on github\.com\/mirror\/api\n/)
  }),
)

it.scoped("/sh hides a secret file however the command names it", () =>
  Effect.gen(function* () {
    const { repo, ask } = yield* makeReviewBroker()
    repo.write({ ".env": "A=quince\n" })
    const late = `: ${"x".repeat(2100)}; cat .env`
    for (const command of [
      "cat .env|head",
      "cat <.env",
      "cat .env*",
      "echo $(cat .env)",
      "cat .env; :",
      late,
    ])
      expect(yield* ask(`/sh ${command}`)).toContain("1 line hidden")
  }),
)

it.scoped("/diff reads no file behind a folder that has become a link", () =>
  Effect.gen(function* () {
    const { repo, root, send, turnTo } = yield* makeReviewBroker()
    repo.write({ "new/notes": "line\n".repeat(50) })
    folderAt(root).write({ "other/notes": "quince\n" })
    const list = yield* send("/diff")
    rmSync(join(repo.path, "new"), { recursive: true })
    symlinkSync(join(root, "other"), join(repo.path, "new"))
    expect(yield* turnTo(list, "notes", "file 1 of 1")).not.toContain("quince")
  }),
)
