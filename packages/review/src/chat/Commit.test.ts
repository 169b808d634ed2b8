import { pass } from "@c3/testkit/Idle"
import { makeReviewBroker } from "@c3/testkit/rigs/ReviewBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"

const hook = (repo, name, script) => repo.write({ [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` }, 0o755)
const committed = (repo) => repo.git("show", "--format=%s", "--name-status", "--no-renames")

it.scoped("commits all that it showed but secret files, once, also after a restart", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo, tap, restart, ask } = yield* makeReviewBroker()
    repo.commit({ "old.txt": "old\n" })
    rmSync(join(repo.path, "old.txt"))
    repo.write({ "a.txt": "two\n", "-*.txt": "b\n", ".env": "A=1\n" })
    const preview = yield* send("/commit")
    expect(preview.text).toMatch(
      /^Commit 3 files \+2 −2 on main\?\nAdd -\*\.txt; update a\.txt; remove old\.txt\n/,
    )
    expect(preview.text).toContain("Left out unless you stage them: .env")
    const shown = { ...preview }
    yield* restart
    yield* turnTo(preview, "✅ Commit", /✅ Committed \w{7} on main/)
    expect(committed(repo)).toMatch(/\n\nA\t-\*\.txt\nM\ta\.txt\nD\told\.txt$/)
    expect(repo.git("status", "--porcelain")).toBe("?? .env")
    yield* tap(shown, "✅ Commit")
    expect(yield* ask("/commit")).toContain("nothing to commit. Secret files")
    expect([preview.text.slice(0, 1), repo.git("rev-list", "--count", "HEAD")]).toEqual(["✅", "3"])
  }),
)

it.scoped("takes only what is staged unless asked, and says when that has changed", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo, follow, say, post } = yield* makeReviewBroker()
    repo.write({ "a.txt": "staged\n", ".env": "A=1\n" })
    repo.git("add", ".")
    repo.write({ "a.txt": "staged\nlater\n", "b.txt": "b\n" })
    const preview = yield* send("/commit “Stage it”")
    expect(preview.text).toMatch(/leaves out 2 changed files[^]*may hold secrets: \.env/)
    expect((yield* follow(preview, "Review")).text).not.toContain("b.txt")
    yield* turnTo(preview, "✅ Commit", "Committed")
    expect([committed(repo), repo.git("show", "HEAD:a.txt")]).toEqual([
      "Stage it\n\nA\t.env\nM\ta.txt",
      "staged",
    ])
    expect(repo.git("status", "--porcelain")).toBe(" M a.txt\n?? b.txt")

    repo.git("add", "b.txt")
    const next = yield* send("/commit")
    yield* turnTo(next, "Include all", "Commit 2 files")
    yield* say("#12 Say more\n\nA body.", { replyTo: { id: next.id, author: "c3", text: "" } })
    const reworded = yield* post("#12 Say more")
    expect(next.content.buttons).toBeUndefined()
    repo.write({ "a.txt": "staged\nLATER\n" })
    yield* turnTo(reworded, "✅ Commit", /changed since you saw them[^]*Commit 2 files/)
    expect(repo.git("log", "-1", "--format=%s")).toBe("Stage it")
    yield* turnTo(reworded, "✅ Commit", "Committed")
    expect([repo.git("log", "-1", "--format=%B"), repo.git("status", "--porcelain")]).toEqual([
      "#12 Say more\n\nA body.",
      "",
    ])
  }),
)

it.scoped("honours hooks and signing, and a refusal leaves the index as it was", () =>
  Effect.gen(function* () {
    const { repo, root, send, turnTo, follow, until } = yield* makeReviewBroker()
    repo.write({ "a.txt": "two\n", "b.txt": "b\n" })
    hook(repo, "pre-commit", 'git diff --cached --name-only; echo "lint: no"; exit 1')
    const index = readFileSync(join(repo.path, ".git/index"))
    const refused = yield* send("/commit Fix it")
    expect(yield* turnTo(refused, "✅ Commit", "Nothing was committed")).toContain("a.txt\nb.txt\nlint: no")

    hook(repo, "pre-commit", `touch ${root}/started; exec sleep 600`)
    const slow = yield* follow(refused, "Try again")
    yield* turnTo(slow, "✅ Commit", "Commit")
    yield* until(() => existsSync(join(root, "started")))
    yield* pass("1 second")
    yield* turnTo(slow, "Stop", "You stopped it. Nothing was committed")
    expect(readFileSync(join(repo.path, ".git/index")).equals(index)).toBe(true)

    hook(repo, "pre-commit", "echo B > b.txt; git add b.txt")
    hook(repo, "commit-msg", 'printf "\\nChecked: yes\\n" >> "$1"')
    const signer = `#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signed-by-operator\n`
    writeFileSync(join(root, "gpg"), signer, { mode: 0o755 })
    repo.git("config", "gpg.program", join(root, "gpg"))
    repo.git("config", "commit.gpgSign", "true")
    yield* turnTo(yield* follow(slow, "Try again"), "✅ Commit", /Fix it\nYour hooks changed 1 file/)
    expect(repo.git("cat-file", "commit", "HEAD")).toMatch(/gpgsig signed-by-operator[^]*Checked: yes/)
    expect(repo.git("status", "--porcelain")).toBe("")
  }),
)

it.scoped("makes the first commit, and concludes a merge", () =>
  Effect.gen(function* () {
    const { repo, ask, send, turnTo } = yield* makeReviewBroker({ git: false })
    repo.git("init", "-q", "-b", "main")
    repo.write({ "a.txt": "one\n" })
    writeFileSync(Buffer.from([...Buffer.from(`${repo.path}/z`), 0xe9]), "z\n")
    yield* turnTo(yield* send("/commit feat: begin"), "✅ Commit", "Committed")
    expect(repo.git("status", "--porcelain")).toBe("")
    repo.write({ "docs/a.md": "a\n" })
    const cancelled = yield* send("/commit")
    expect(cancelled.text).toContain("docs: add a.md")
    yield* turnTo(cancelled, "Cancel", "Nothing was committed")

    repo.git("switch", "-qc", "side")
    repo.commit({ "a.txt": "side\n" })
    repo.git("switch", "-q", "main")
    repo.commit({ "a.txt": "main\n" })
    expect(() => repo.git("merge", "side")).toThrow()
    expect(yield* ask("/commit")).toContain("conflicts to be resolved in 1 file")
    repo.write({ "a.txt": "both\n" })
    repo.git("add", "a.txt")
    yield* turnTo(yield* send("/commit"), "✅ Commit", /Committed.*Merge branch 'side'/)
    expect(repo.git("log", "-1", "--format=%p").split(" ")).toHaveLength(2)
  }),
)

it.scoped("the host's own commit and pr win, and c3's stay under /diff", () =>
  Effect.gen(function* () {
    const { repo, terminal, say, send, follow, until, turnTo, addRemote } = yield* makeReviewBroker()
    terminal.connection.session.port.controls.hostCommands = Effect.succeed(["commit", "pr"])
    addRemote("https://github.com/orchard/api")
    repo.write({ "a.txt": "two\n" })
    yield* say("/commit quickly")
    yield* say("/pr")
    yield* until(() => terminal.texts().flat().join() === "/commit quickly,/pr")
    const preview = yield* follow(yield* send("/diff"), "Commit")
    yield* turnTo(preview, "✅ Commit", "Committed")
    expect((yield* follow(preview, "Pull request")).text).toContain("Push 1 commit")
  }),
)
