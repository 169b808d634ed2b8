// Merge, Discard and the trash on real git. No host is installed, so each task fails and the test plays its agent.
import { isRunning } from "@c3/testkit/Processes"
import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { LAUNCHER, Running } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { execFileSync, spawn } from "node:child_process"
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, expect, test } from "vitest"

const KEY = "SECRET_KEY=1234\n"
const NO_KEYS =
  "#!/bin/sh\nif git diff --cached | grep -q SECRET_KEY; then echo 'A key was found'; exit 1; fi\n"

let world, dm, gates
let agents = 0

/** Makes whoever runs `script` wait until `open`. */
const gate = (name) => {
  const path = join(gates, name)
  writeFileSync(path, "")
  return {
    script: `if [ -e ${path} ]; then echo $$ > ${path}.pid; while [ -e ${path} ]; do sleep 0.05; done; fi`,
    reached: () => eventually(() => existsSync(`${path}.pid`) && Number(readFileSync(`${path}.pid`, "utf8"))),
    open: () => rmSync(path, { force: true }),
  }
}

/** Makes git wait whenever it writes `slow.txt` in a folder that matches. */
const slowCheckout = (repo, name, folder) => {
  const it = gate(name)
  repo.write({ ".git/info/attributes": "slow.txt filter=slow\n" })
  repo.git("config", "filter.slow.smudge", `case "$PWD" in ${folder}) ${it.script};; esac; cat`)
  return it
}

const groupOf = (pid) => Number(execFileSync("ps", ["-o", "pgid=", "-p", `${pid}`], { encoding: "utf8" }))

const project = async (files = { "a.txt": "one\n" }) => {
  const agent = `pear${++agents}`
  const repo = repositoryAt(world.folder(agent), files)
  await dm.ask(`/create ${agent} ${repo.path} --runner claude`, /Created/)
  return { agent, repo }
}

const taskOf = async (agent, files = {}) => {
  const result = await dm.ask(`/dispatch ${agent} change it`, /\) failed/)
  const [, id, name] = /#(\d+)[^]*worktrees\/(\S+)/.exec(result.text)
  const tree = folderAt(join(world.c3Home, "state/worktrees", name))
  tree.write(files)
  return { id, result, tree, merge: () => dm.ask(`/merge ${id}`, /Merged|not merged, and/) }
}

const leftovers = (repo) => [
  repo.git("branch", "--list", "c3-*"),
  repo.git("worktree", "list").split("\n").length - 1,
]
const restore = ({ text }) => world.json("trash", "restore", /c3 trash restore (\w+)/.exec(text)[1])
const labels = ({ buttons }) => buttons.map((text) => text.replace(/^\S+ /, ""))

beforeAll(async () => {
  world = await World.start({ configure: (config) => void (config.channels.telegram.rate_limits = false) })
  ;({ dm } = world)
  gates = world.folder("gates")
  return () => world.close()
})
afterEach(async ({ task }) => {
  for (const name of readdirSync(gates)) rmSync(join(gates, name))
  rmSync(join(world.bin, "git"), { force: true })
  if (task.result?.state === "fail") console.error(String(dm).slice(-3000), world.log)
  if (!world.daemonPid) await world.startDaemon()
})

test("conflict markers never reach main, whether or not they were committed", async () => {
  const { agent, repo } = await project()
  const { tree, merge } = await taskOf(agent)
  tree.commit({ "a.txt": "theirs\n" })
  repo.commit({ "a.txt": "mine\n" })
  expect(() => tree.git("merge", "main")).toThrow()
  for (const then of [() => tree.git("commit", "-qam", "Half done"), () => {}]) {
    const refusal = await merge()
    expect(refusal.text).toMatch(/not merged[^]*conflict markers in:\na\.txt/)
    expect([labels(refusal), repo.read("a.txt")]).toEqual([["Resolve"], "mine\n"])
    then()
  }
  tree.write({ "a.txt": "both\n", "notes.md": "Heading\n=======\n" })
  expect((await merge()).text).toContain("Merged")
  expect([repo.read("a.txt"), repo.git("log", "-p", "-m", "main").includes("<<<")]).toEqual(["both\n", false])
})

test("a reply to Merge's conflict message goes to the task", async () => {
  const { agent, repo } = await project()
  const { id, merge } = await taskOf(agent, { "a.txt": "theirs\n" })
  repo.commit({ "a.txt": "mine\n" })
  const after = dm.reply(await merge(), "keep both")
  await dm.waitFor(new RegExp(`#${id} .* failed[^]*1 follow-up`), { after })
})

test("Merge and Discard put ignored files in the trash, and a discarded branch comes back with no broker", async () => {
  const { agent, repo } = await project({ ".gitignore": "*.log\nout/\n" })
  const logs = Object.fromEntries("abcdefgh".split("").map((name) => [`${name}.log`, name]))
  const merged = await (await taskOf(agent, { "b.txt": "b\n", "out/report.md": "findings", ...logs })).merge()
  expect(merged.text).toMatch(/In the trash: a\.log.* and 3 more/)

  const { id, tree } = await taskOf(agent)
  tree.commit({ "c.txt": "committed\n" })
  tree.write({ "d.txt": "uncommitted\n", "x.log": "ignored" })
  repositoryAt(world.folder(`${tree.path.slice(world.root.length)}/inner`))
  const discarded = await dm.ask(`/discard ${id}`, /Discarded/)
  expect(leftovers(repo)).toEqual(["", 0])
  repo.git("reflog", "expire", "--expire=now", "--all")
  repo.git("gc", "-q", "--prune=now")

  await world.killDaemon("SIGTERM")
  expect((await world.run(["trash"])).stdout).toMatch(
    /discarded: change it +commits, inner, x\.log\n.*merged/,
  )
  const first = folderAt((await restore(merged)).folder)
  expect([first.read("out/report.md"), first.read("h.log")]).toEqual(["findings", "h"])
  const { branch, folder } = await restore(discarded)
  expect(["c.txt", "d.txt"].map((name) => repo.git("show", `${branch}:${name}`))).toEqual([
    "committed",
    "uncommitted",
  ])
  expect([folderAt(folder).read("x.log"), folderAt(join(folder, "inner")).git("show", "HEAD:a.txt")]).toEqual(
    ["ignored", "one"],
  )

  const [{ id: entry }] = await world.json("trash")
  expect((await world.run(["trash", "delete", entry])).stderr).toContain("--yes")
  await world.run(["trash", "delete", entry, "--yes"])
  expect((await world.run(["trash", "restore", entry])).stderr).toContain("has no entry")
  expect(world.daemonPid).toBeUndefined()
})

test("the checkout's own hooks judge the merge, and a key that was taken out again is in no commit", async () => {
  const { agent, repo } = await project({ ".gitignore": "node_modules/\n" })
  repo.write(
    { "node_modules/.bin/scan": NO_KEYS, ".hooks/pre-commit": "#!/bin/sh\nnode_modules/.bin/scan\n" },
    0o700,
  )
  repo.commit({ "a.txt": "one\n" })
  repo.write({ ".hooks/commit-msg": "#!/bin/sh\ngrep -q '^feat:' \"$1\"\n" }, 0o700)
  repo.git("config", "core.hooksPath", ".hooks")
  const edited = `#!/bin/sh\ntouch ${repo.path}/edited-hook-ran\n`
  const { id, tree, merge } = await taskOf(agent, { "keys.txt": KEY, ".hooks/pre-commit": edited })
  const before = repo.snapshot()
  const refusal = await merge()
  expect(refusal.text).toMatch(/pre-commit hook refused it:\nA key was found/)
  expect([labels(refusal), repo.read("keys.txt"), repo.snapshot().slice(1, 3)]).toEqual([
    ["Resolve"],
    undefined,
    before.slice(1, 3),
  ])

  tree.write({ "keys.txt": "none\n" })
  expect((await merge()).text).toMatch(/commit-msg hook refused it[^]*add a message/)
  await dm.ask(`/merge ${id} feat: list no keys`, /Merged.*as one commit/)
  expect(repo.git("log", "-1", "--format=%s")).toBe("feat: list no keys")
  expect(repo.git("log", "-p", "--all")).not.toContain(KEY.trim())
  expect([repo.read("edited-hook-ran"), repo.read("node_modules/.bin/scan")]).toEqual([undefined, NO_KEYS])
})

test("a checkout that signs gets only signed commits, or nothing", async () => {
  const { agent, repo } = await project()
  const key = join(world.folder("keys"), "signing")
  const settings = { "commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key }
  for (const pair of Object.entries(settings)) repo.git("config", ...pair)
  const before = repo.git("rev-parse", "HEAD")
  const { merge } = await taskOf(agent, { "b.txt": "b\n" })
  expect((await merge()).text).toContain("could not sign")
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key], { env: world.env })
  expect((await merge()).text).toContain("Merged")
  expect([repo.read("b.txt"), repo.git("rev-list", "--count", `${before}..`)]).toEqual(["b\n", "1"])
  expect(repo.git("cat-file", "commit", "HEAD")).toContain("BEGIN SSH SIGNATURE")
})

test("a button merges only what its message showed", async () => {
  const { agent, repo } = await project()
  const { id, tree } = await taskOf(agent, { "b.txt": "b\n" })
  const first = await dm.ask(`/continue ${id}`, /failed[^]*1 file/)
  const onSlowPhone = first.wire
  tree.write({ "c.txt": "unseen\n" })
  const second = await dm.ask(`/continue ${id}`, /failed[^]*2 files/)
  dm.tap("Merge", { on: onSlowPhone })
  expect((await dm.waitFor(/out of date|Merged/, { after: second })).text).toMatch(/out of date[^]*2 files/)
  await dm.until(() => first.buttons.length === 0)

  tree.write({ "d.txt": "by hand\n" })
  dm.tap("Merge", { on: second })
  const third = await dm.waitFor(/out of date[^]*3 files/, { after: second })
  expect(repo.read("b.txt")).toBeUndefined()
  dm.tap("Merge", { on: third })
  await dm.waitFor("Merged", { after: third })
  await dm.until(() => second.buttons.length + third.buttons.length === 0)
})

test("/stop answers during a slow Merge, and ends a hook but never a checkout", async () => {
  const { agent, repo } = await project()
  const { id, tree } = await taskOf(agent, { "slow.txt": "slow\n" })
  const writing = slowCheckout(repo, "writing", repo.path)
  const after = dm.say(`/merge ${id}`)
  await writing.reached()
  await dm.ask("/stop", /cannot be stopped now/)
  writing.open()
  await dm.waitFor("Merged", { after })

  const hook = gate("hook")
  repo.write({ ".git/hooks/pre-commit": `#!/bin/sh\n${hook.script}\n` }, 0o700)
  const next = await taskOf(agent, { "b.txt": "b\n" })
  const refusal = next.merge()
  const pid = await hook.reached()
  await dm.ask("/stop", /Stopping the merge/)
  expect((await refusal).text).toContain("You stopped the merge")
  await eventually(() => !isRunning(pid))
  expect([repo.read("b.txt"), next.tree.read("b.txt"), existsSync(tree.path)]).toEqual([
    undefined,
    "b\n",
    false,
  ])
})

test("Ctrl-C on a foreground broker lets a Merge finish", async () => {
  const { agent, repo } = await project()
  const { id } = await taskOf(agent, { "b.txt": "b\n", "slow.txt": "slow\n", "z.txt": "z\n" })
  await world.killDaemon("SIGTERM")
  const daemon = new Running(
    spawn(process.execPath, [LAUNCHER, "daemon"], { env: world.env, detached: true }),
  )
  await daemon.waitFor(/^c3 is running/m)
  const writing = slowCheckout(repo, "interrupted", repo.path)
  const after = dm.say(`/merge ${id}`)
  await writing.reached()
  process.kill(-Number(daemon.child.pid), "SIGINT")
  writing.open()
  await daemon.finished
  expect([repo.read("z.txt"), repo.git("status", "--porcelain")]).toEqual(["z\n", ""])
  await world.startDaemon()
  await dm.waitFor("Merged", { after })
})

test.each(["outlives it", "dies with it"])(
  "SIGKILL while Merge writes the checkout, when git %s",
  async (fate) => {
    const { agent, repo } = await project({ "a.txt": "one\n", "mine.txt": "one\n", "old.txt": "old\n" })
    const { id, tree } = await taskOf(agent, {
      "a.txt": "two\n",
      "b.txt": "b\n",
      "slow.txt": "s\n",
      "z.txt": "z\n",
    })
    rmSync(join(tree.path, "old.txt"))
    repo.write({ "mine.txt": "edited\n" })
    const writing = slowCheckout(repo, `killed-${agent}`, repo.path)
    const after = dm.say(`/merge ${id}`)
    const [pid, own] = [await writing.reached(), groupOf(process.pid)]
    await world.killDaemon()
    if (fate === "dies with it") {
      expect(groupOf(pid)).not.toBe(own)
      process.kill(-groupOf(pid), "SIGKILL")
      writing.open()
      expect([repo.read("b.txt"), repo.read("z.txt")]).toEqual(["b\n", undefined])
    }
    await world.startDaemon()
    writing.open()
    await dm.waitFor(`Merged Task #${id}`, { after })
    expect([repo.read("z.txt"), repo.git("status", "--porcelain")]).toEqual(["z\n", " M mine.txt"])
    expect([(await world.json("task", id)).work, ...leftovers(repo)]).toEqual(["merged", "", 0])
  },
)

test("SIGKILL during a Merge's hook leaves the task unmerged, and says so", async () => {
  const { agent, repo } = await project()
  const { id, merge } = await taskOf(agent, { "b.txt": "b\n" })
  const hook = gate("killed-hook")
  repo.write({ ".git/hooks/pre-commit": `#!/bin/sh\n${hook.script}\n` }, 0o700)
  const after = dm.say(`/merge ${id}`)
  const pid = await hook.reached()
  await world.restartDaemon()
  await dm.waitFor(/which is not merged\. Nothing was changed/, { after })
  await eventually(() => !isRunning(pid))
  expect([repo.read("b.txt"), leftovers(repo)[1]]).toEqual([undefined, 1])
  hook.open()
  expect((await merge()).text).toContain("Merged")
})

test("SIGKILL while a worktree is made leaves nothing behind", async () => {
  const { agent, repo } = await project({ "slow.txt": "slow\n" })
  const writing = slowCheckout(repo, "adding", "*/worktrees/*")
  const after = dm.say(`/dispatch ${agent} change it`)
  const pid = await writing.reached()
  await world.restartDaemon()
  await eventually(() => !isRunning(pid))
  writing.open()
  const [, id] = /#(\d+)/.exec((await dm.waitFor(/failed[^]*not installed[^]*no changes/, { after })).text)
  await dm.ask(`/discard ${id}`, /Discarded/)
  expect(leftovers(repo)).toEqual(["", 0])
})

test.each(["bundle create", "worktree remove"])("SIGKILL in Discard, at git %s", async (step) => {
  const { agent, repo } = await project({ ".gitignore": "*.log\n" })
  const { id, tree } = await taskOf(agent, { "b.txt": "b\n", "x.log": "ignored" })
  const slow = gate(agent)
  const shim = `#!/bin/sh\ncase "$*" in *"${step}"*) ${slow.script};; esac\nPATH=/usr/bin:/bin exec git "$@"\n`
  writeFileSync(join(world.bin, "git"), shim, { mode: 0o700 })
  const after = dm.say(`/discard ${id}`)
  const pid = await slow.reached()
  await world.killDaemon()
  process.kill(pid, "SIGKILL")
  slow.open()
  await world.startDaemon()
  const { branch, folder } = await restore(await dm.waitFor(`Discarded Task #${id}`, { after }))
  expect([repo.git("show", `${branch}:b.txt`), folderAt(folder).read("x.log")]).toEqual(["b", "ignored"])
  expect([existsSync(tree.path), ...leftovers(repo)]).toEqual([false, "", 0])
})

test("work that the branch has already is never called unmerged or discarded", async () => {
  const { agent, repo } = await project()
  const mergeByHand = async (name) => {
    const { id, tree } = await taskOf(agent, { [name]: "new\n" })
    await dm.ask(`/diff ${id}`, /\+new/)
    repo.git("merge", "-q", tree.git("rev-parse", "HEAD"))
    return id
  }
  await dm.ask(`/discard ${await mergeByHand("b.txt")}`, /is merged already/)
  const id = await mergeByHand("c.txt")
  await world.restartDaemon()
  await dm.waitFor(`Merged Task #${id}`)
  expect(leftovers(repo)).toEqual(["", 0])
})
