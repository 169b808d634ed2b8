import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { Effect } from "effect"
import { existsSync, mkdtempSync, realpathSync, rmSync, utimesSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { askGit, clearLocks, git } from "./Git.ts"
import { removeFolder } from "./Worktree.ts"

const project = (onTestFinished) => {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "c3-git-")))
  onTestFinished(() => rmSync(path, { recursive: true }))
  return repositoryAt(path)
}

/** An alias runs as a child of git, so this ends git as the system would. */
const script = (line) => ["-c", `alias.run=!${line}; :`, "run"]

describe.skipIf(process.platform === "win32").concurrent("a git that dies", () => {
  it("leaves no lock of its own, and takes none that is older", async ({ onTestFinished }) => {
    const repo = project(onTestFinished)
    repo.write({ ".git/config.lock": "" })
    utimesSync(join(repo.path, ".git/config.lock"), 1000, 1000)
    const locks = [".git/index.lock", ".git/ORIG_HEAD.lock", ".git/refs/heads/main.lock"]
    await Effect.runPromise(Effect.flip(git(repo.path, ...script(`touch ${locks.join(" ")}; kill -9 $PPID`))))
    expect([...locks, ".git/config.lock"].filter((name) => repo.read(name) === "")).toEqual([
      ".git/config.lock",
    ])
  })

  it("is asked again, and is not taken to have said no", async ({ onTestFinished }) => {
    const { path } = project(onTestFinished)
    const diesOnce = script("if [ -e asked ]; then echo yes; else touch asked; kill -9 $PPID; fi")
    expect(await Effect.runPromise(askGit(path, ...diesOnce))).toBe("yes")
  })

  it("is not blamed for the lock of an index that it never used", async ({ onTestFinished }) => {
    const repo = project(onTestFinished)
    repo.write({ ".git/index.lock": "", ".git/packed-refs.lock": "" })
    await Effect.runPromise(clearLocks(repo.path, { from: 0, to: Infinity, withIndex: false }))
    expect([repo.read(".git/index.lock"), repo.read(".git/packed-refs.lock")]).toEqual(["", undefined])
  })

  it("leaves no half of a worktree's entry, and another's of the same name stays", async ({
    onTestFinished,
  }) => {
    const repo = project(onTestFinished)
    repo.write({ ".git/worktrees/half/locked": "", ".git/worktrees/half/gitdir": "" })
    repo.git("worktree", "add", "-q", "theirs/same")
    for (const name of ["half", "same"])
      await Effect.runPromise(removeFolder(repo.path, join(repo.path, "ours", name)))
    expect(["half", "same"].map((name) => existsSync(join(repo.path, ".git/worktrees", name)))).toEqual([
      false,
      true,
    ])
  })
})
