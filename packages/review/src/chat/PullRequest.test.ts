import { ghIn } from "@c3/testkit/fakes/Gh"
import { makeReviewBroker } from "@c3/testkit/rigs/ReviewBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"
import { forgeAt } from "../git/Forge.ts"

const commit = (repo, message, files) => {
  repo.write(files)
  repo.git("add", ".")
  repo.git("commit", "-qm", message)
}

it.scoped("on the default branch it makes a branch, opens one pull request, and never forces", () =>
  Effect.gen(function* () {
    const { repo, ask, send, turnTo, addRemote, gh, channel } = yield* makeReviewBroker()
    expect(yield* ask("/pr")).toContain("no remote")
    const remote = addRemote("https://me:hunter2pass@github.com/orchard/api.git")
    const main = remote.git("rev-parse", "main")
    expect(yield* ask("/pr")).toContain("no commit that origin/main lacks")
    ghIn(gh.folder, [{ head: "stranger:fix-cafes-login", url: "https://github.com/orchard/api/pull/1" }])
    commit(repo, "Fix the café’s login\n\nIt timed out.", { "a.txt": "two\n" })
    repo.write({ "draft.txt": "x\n" })
    repo.write({ ".git/hooks/pre-push": '#!/bin/sh\ntest "$(git branch --show-current)" != main\n' }, 0o755)

    const preview = yield* send("/pr")
    expect(preview.text).toMatch(
      /Branch fix-cafes-login on github\.com\/orchard\/api\nInto main\n[^]*uncommitted changes in 1 file/,
    )
    expect(remote.git("branch", "--format=%(refname:short)")).toBe("main")
    yield* turnTo(
      preview,
      "Push",
      /now on fix-cafes-login\.\n.*\nhttps:\/\/github\.com\/orchard\/api\/pull\/2$/,
    )
    expect(gh.pulls()[1]).toMatchObject({
      base: "main",
      head: "fix-cafes-login",
      title: "Fix the café’s login",
      body: "It timed out.",
    })
    expect(repo.git("status", "-sb")).toBe("## fix-cafes-login...origin/fix-cafes-login\n?? draft.txt")
    expect(remote.git("rev-parse", "main")).toBe(main)

    const again = yield* send("/pr")
    commit(repo, "Add a key", { "server.pem": "x\n" })
    yield* turnTo(again, "Push", /nothing was pushed[^]*Push 2 commits[^]*may hold secrets: server\.pem/)
    yield* turnTo(again, "Push", /open already:\n.*pull\/2/)
    const pushed = repo.git("rev-parse", "HEAD")
    repo.git("commit", "-q", "--amend", "-m", "Rewritten")
    yield* turnTo(yield* send("/pr"), "Push", "never forces")
    expect([remote.git("rev-parse", "fix-cafes-login"), gh.pulls().length]).toEqual([pushed, 2])
    expect(JSON.stringify(channel.posts)).not.toContain("hunter2pass")
  }),
)

it.scoped("without gh or a login it gives the compare link", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo, addRemote, gh, removeGh } = yield* makeReviewBroker()
    addRemote("git@github.com:me/api.git")
    addRemote("https://github.com/orchard/api", "upstream")
    repo.git("switch", "-qc", "fix/#12")
    commit(repo, "Fix it", { "a.txt": "two\n" })
    const push = (pattern) => Effect.flatMap(send("/pr"), (preview) => turnTo(preview, "Push", pattern))
    yield* push("github.com/orchard/api/pull/1")
    expect(gh.pulls()[0]).toMatchObject({ repo: "github.com/orchard/api", head: "me:fix/#12" })
    gh.logOut()
    expect(yield* push("gh is not logged in")).toContain(
      "https://github.com/orchard/api/compare/main...me:fix/%2312?expand=1",
    )
    repo.git("remote", "remove", "upstream")
    removeGh()
    expect(yield* push("gh is not installed")).toContain(
      "https://github.com/me/api/compare/main...fix/%2312?expand=1",
    )
  }),
)

it.scoped("a task's work is pushed under the person's hook, and never under its agent's", () =>
  Effect.gen(function* () {
    const { repo, root, ask, turn, post, send, turnTo, follow, addRemote } = yield* makeReviewBroker()
    const hook = (script) => ({ ".husky/pre-push": `#!/bin/sh\n${script}\n` })
    repo.write(hook(`test -e ${root}/ready || { echo "tests failed"; exit 1; }`), 0o755)
    repo.commit({})
    repo.git("config", "core.hooksPath", ".husky")
    repo.write({ "../ready": "" })
    const remote = addRemote("ssh://git@gitlab.com:22/orchard/fruit/api.git")
    rmSync(join(root, "ready"))
    commit(repo, "Mine", { "mine.txt": "x\n" })

    yield* ask("/dispatch pear add pagination")
    const session = yield* turn()
    expect(yield* ask("/pr 1")).toContain("has not ended")
    session.write({ ...hook(`touch ${root}/agent-ran`), "page.ts": "x\n" })
    yield* session.finish("Done.\nCommit: Page the list")
    yield* post(/\) done/)
    const preview = yield* send("/pr #1")
    expect(preview.text).toMatch(/\?\nPage the list\n[^]*1 unpushed commit of yours/)
    yield* turnTo(preview, "Push", /Nothing was pushed[^]*tests failed/)
    repo.write({ "../ready": "" })
    const text = yield* turnTo(yield* follow(preview, "Try again"), "Push", "merge request")
    const [, branch] = /Pushed (\S+) to origin/.exec(text)
    expect(branch).toMatch(/^add-pagination-1$/)
    expect(text).toContain(
      `https://gitlab.com/orchard/fruit/api/-/merge_requests/new?merge_request%5Bsource_branch%5D=${branch}&`,
    )
    expect(remote.git("show", `${branch}:page.ts`)).toBe("x")
    expect([existsSync(join(root, "agent-ran")), repo.git("branch", "--show-current")]).toEqual([
      false,
      "main",
    ])
  }),
)

it.each([
  ["git@github.com-work:o/r.git", "github github.com o/r"],
  ["ssh://git@ssh.github.com:443/o/r.git", "github github.com o/r"],
  ["https://oauth2:p@ss@gitlab.example.com:8443/g/s/r.git/", "gitlab gitlab.example.com:8443 g/s/r"],
  ["https://git.example.com/o/r?token=x", "other git.example.com o/r"],
  ["work:o/r.git", ""],
  ["/srv/git/r.git", ""],
])("reads %s", (address, expected) => expect(Object.values(forgeAt(address) ?? {}).join(" ")).toBe(expected))
