import { Effect } from "effect"
import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { checkOutgoing, MAX_UPLOAD, readOutgoing } from "./OutgoingFiles.ts"

const machine = () => {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "c3-outgoing-")))
  onTestFinished(() => fs.rmSync(root, { recursive: true }))
  const at = (path) => (fs.mkdirSync(dirname(join(root, path)), { recursive: true }), join(root, path))
  const write = (path) => (fs.writeFileSync(at(path), path), at(path))
  const folders = { config: at("tmp/c3"), state: at("home/.state/c3"), run: at("run") }
  const around = { folders, cwd: at("home/app"), home: at("home"), temp: [at("tmp")] }
  const check = (path, change = {}) => checkOutgoing(path, { ...around, ...change })
  const verdict = (path, change) =>
    Effect.runPromise(
      Effect.match(check(path, change), {
        onSuccess: ({ needsTap }) => (needsTap ? "tap" : "free"),
        onFailure: ({ message }) => (message.includes("never sent") ? "never" : message),
      }),
    )
  return { root, at, write, check, verdict }
}

it.each([
  ["home/app/out/a.png", "free"],
  ["home/app/..notes", "tap"],
  ["tmp/a.png", "free"],
  ["home/.state/c3/downloads/a.png", "free"],
  ["home/app/.env", "tap"],
  ["home/app/deep/.git/config", "tap"],
  ["tmp/.hidden/a", "tap"],
  ["home/app-secrets/key", "tap"],
  ["home/.ssh/id", "tap"],
  ["tmp/c3/mappings.json", "never"],
  ["tmp/c3/keys/a/b/c/speech.env", "never"],
  ["home/.state/c3/c3.db-wal", "never"],
  ["home/.state/c3/broker.log", "never"],
  ["home/.state/c3/backups/old.db", "never"],
])("%s: %s", async (path, expected) => {
  const { write, verdict } = machine()
  expect(await verdict(write(path))).toBe(expected)
})

it("judges a file by where it really is", async () => {
  const { at, write, verdict } = machine()
  fs.symlinkSync(dirname(write("home/.ssh/id")), at("home/app/keys"))
  expect(await verdict("keys/id")).toBe("tap")
  expect(await verdict("~/.ssh/id")).toBe("tap")
  fs.linkSync(at("home/.ssh/id"), at("home/app/id.txt"))
  expect(await verdict("id.txt")).toBe("tap")
  fs.symlinkSync(write("home/.state/c3/c3.db"), at("home/app/soft.png"))
  fs.linkSync(write("home/.state/c3/backups/old.db"), at("home/app/hard.png"))
  fs.symlinkSync(write("home/app/linked-config.json"), at("tmp/c3/mappings.json"))
  for (const name of ["soft.png", "hard.png", "linked-config.json"]) expect(await verdict(name)).toBe("never")
})

it("trusts no folder that holds the home folder, but trusts a task's worktree", async () => {
  const { root, at, write, verdict } = machine()
  const file = write("home/taxes.pdf")
  for (const change of [{ cwd: at("home") }, { cwd: root }, { temp: [root] }])
    expect(await verdict(file, change)).toBe("tap")
  const work = write("home/.state/c3/worktrees/one/a.png")
  expect(await verdict(work, { cwd: dirname(work) })).toBe("free")
  expect(await verdict(work)).toBe("tap")
})

it("refuses what is not a file that can be sent", async () => {
  const { at, write, verdict } = machine()
  execFileSync("mkfifo", [at("tmp/pipe")])
  fs.truncateSync(write("tmp/big"), MAX_UPLOAD + 1)
  fs.truncateSync(write("tmp/empty"))
  expect(await verdict(at("tmp/pipe"))).toContain("not a regular file")
  expect(await verdict(at("tmp"))).toContain("not a regular file")
  expect(await verdict(at("tmp/big"))).toContain("over 50 MB")
  expect(await verdict(at("tmp/empty"))).toContain("is empty")
  expect(await verdict(at("tmp/none"))).toContain("no file at")
})

it("reads only the file that it checked", async () => {
  const { at, write, check } = machine()
  const file = await Effect.runPromise(check(write("home/app/out/id")))
  fs.appendFileSync(file.path, " and more")
  expect(String(await Effect.runPromise(readOutgoing(file)))).toBe("home/app/out/id")
  fs.renameSync(at("home/app/out"), at("home/app/moved"))
  fs.symlinkSync(dirname(write("home/.ssh/id")), at("home/app/out"))
  await expect(Effect.runPromise(readOutgoing(file))).rejects.toThrow("was replaced")
})
