import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { branchOf } from "./GitBranch.ts"

test("reads the branch of a repository, a folder in it, a worktree and a detached HEAD", () => {
  const root = mkdtempSync(join(tmpdir(), "c3-branch-"))
  onTestFinished(() => rmSync(root, { recursive: true }))
  const git = (...args) =>
    execFileSync(
      "git",
      ["-C", join(root, "repo"), "-c", "user.name=T", "-c", "user.email=t@example.com", ...args],
      {
        env: { PATH: process.env.PATH, HOME: root },
        encoding: "utf8",
      },
    )
  for (const name of ["repo/src", "odd/.git"]) mkdirSync(join(root, name), { recursive: true })
  git("init", "-q", "-b", "main")
  git("commit", "-q", "--allow-empty", "-m", "First")
  git("worktree", "add", "-q", "-b", "fix/login", "../tree")
  git("worktree", "add", "-q", "--detach", "../loose")
  execFileSync("mkfifo", [join(root, "odd/.git/HEAD")])
  expect(["repo", "repo/src", "tree", "loose", "odd"].map((name) => branchOf(join(root, name)))).toEqual([
    "main",
    "main",
    "fix/login",
    git("rev-parse", "HEAD").slice(0, 7),
    undefined,
  ])
})
