import { Paths } from "@c3/core/runtime/Paths"
import { openDatabase } from "@c3/core/store/Database"
import { listTrash } from "@c3/core/store/Trash"
import { makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { removeWorktrees, unmergedWork } from "./Purge.ts"

it.scoped.each([true, false])(
  "a purge lists what exists nowhere else, and keeps it as branches (database: %s)",
  (hasDatabase) =>
    Effect.gen(function* () {
      const broker = yield* makeTaskBroker()
      const { ask, work, post, repo } = broker
      repo.commit({ ".gitignore": "*.log\n" })
      const trees = []
      for (const files of [{ "b.txt": "b\n" }, {}, { "x.log": "x" }]) {
        yield* ask("/dispatch pear go")
        trees.push(yield* work(files))
        yield* post(/done/)
      }
      trees[0].write({ "late.txt": "by hand\n" })
      const folders = broker.get(Paths)
      const run = hasDatabase ? (yield* openDatabase(join(broker.folder, "c3.db"))).run : undefined
      expect(yield* unmergedWork(folders, run)).toEqual([
        { id: 1, line: expect.stringMatching(/1 unmerged commit on c3-task-1.*; uncommitted changes$/) },
        { id: 3, line: expect.stringMatching(/ignored files .*\(x\.log\)$/) },
      ])
      const [kept, ...rest] = yield* removeWorktrees(folders, run)
      const branch = repo.git("branch", "--list", "c3-*", "--format=%(refname:short)")
      expect([kept, rest]).toEqual([expect.stringContaining(`branch ${branch} in`), []])
      expect(yield* listTrash(folders)).toMatchObject([{ names: ["x.log"] }])
      expect(repo.git("show", `${branch}:late.txt`)).toBe("by hand")
      expect([
        readdirSync(join(folders.state, "worktrees")),
        repo.git("worktree", "list").includes("\n"),
      ]).toEqual([[], false])
    }),
)
