import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { slugOf, splitSubject } from "./CommitMessages.ts"

it.each([
  ["It pages.\n\nCommit: Add paging", "It pages.", "Add paging"],
  ["It pages.\r\n**Commit:** `feat: add paging`\r\n", "It pages.", "feat: add paging"],
  ["I've added paging to /users. It works.", undefined, "Add paging to /users"],
  ["Fixed it.", undefined, undefined],
  ["All done!", undefined, undefined],
])("finds the subject in %j", (text, summary, subject) => {
  expect(splitSubject(text)).toEqual({ summary: summary ?? text, subject })
})

it("names a branch with the first words of a goal", () => {
  const goals = ["Please fix the café’s menu!", "see https://example.com/x\nmore", "修复", "word ".repeat(30)]
  expect(goals.map(slugOf)).toEqual(["fix-cafes-menu", "see", "", Array(8).fill("word").join("-")])
})

it.scoped("commits and the merge say what changed, and a remote adds the Pull request button", () =>
  Effect.gen(function* () {
    const { ask, work, post, repo } = yield* makeTaskBroker()
    repo.git("remote", "add", "origin", "/nowhere")
    yield* ask("/dispatch pear can you page the users")
    const session = yield* work({ "page.js": "1\n" }, "It pages now.\nCommit: Add paging to /users")
    expect(session.launch.persona).toMatch(/c3 commits your changes[^]*"Commit: "/)
    const result = yield* post(/done/)
    expect(result.text).toMatch(/It pages now\.\n\n1 file[^]*Branch c3-task-1-can-you-page-users in/)
    expect(labels(result)).toEqual(["Diff", "Merge", "Discard", "Pull request"])
    yield* ask("/continue 1 more")
    yield* work({ "a.txt": "two\n" })
    yield* post(/done/)
    repo.commit({ "c.txt": "meanwhile\n" })
    yield* ask("/merge 1")
    expect(repo.git("log", "--format=%B", "-1")).toBe(
      "Merge: Add paging to /users\n\n- Add paging to /users\n- Update a.txt",
    )
  }),
)
