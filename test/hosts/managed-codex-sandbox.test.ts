// A managed Codex in its real sandbox, in a linked worktree.
import { codex } from "@c3/hosts/codex/managed/Codex"
import { eventually } from "@c3/testkit/Waiting"
import { Effect } from "effect"
import { execSync } from "node:child_process"
import { once } from "node:events"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { codexSteps, codexWorld } from "./Codex.ts"
import { withCodex } from "./CodexRunner.ts"
import { runnerRig } from "./RunnerRig.ts"

const { call, escalated, patch } = codexSteps
const run = (cmd) => call("exec_command", { cmd })
const RULES =
  'prefix_rule(pattern=["touch"], decision="allow")\nprefix_rule(pattern=["mv"], decision="prompt")'
/** Needs child processes, a port of its own and a temp folder, as real test suites do. */
const SUITE = `const server = require("http").createServer((_, it) => it.end("served")).listen(0, "127.0.0.1", async () => {
  const answer = await (await fetch("http://127.0.0.1:" + server.address().port)).text()
  console.log(answer, String(require("child_process").execSync("mktemp")))
  process.exit()
})`

test("commands work inside with no card, and get out only when allowed", async () => {
  const it = await codexWorld()
  const { world, plans, model, project: checkout } = it
  onTestFinished(() => world.close())
  const worktree = join(world.root, "worktree")
  const git = "git -c user.name=A -c user.email=a@example.com"
  execSync(`git init -q && ${git} commit -q --allow-empty -m Start && git worktree add -q ${worktree}`, {
    cwd: checkout,
    env: world.env,
  })
  execSync("git init -q lib && mkdir .claude && echo {} > .claude/settings.json", {
    cwd: worktree,
    env: world.env,
  })
  writeFileSync(join(worktree, ".gitmodules"), '[submodule "lib"]\n\tpath = lib\n')
  const secrets = world.folder("secrets")
  writeFileSync(join(secrets, "token"), "quince")
  writeFileSync(join(worktree, "suite.js"), SUITE)
  writeFileSync(join(world.folder("home/.codex/rules"), "own.rules"), RULES)
  const socket = join(world.root, "outside.sock")
  const outside = createServer((peer) => peer.on("error", () => {}).end("the socket answers"))
  await once(outside.listen(socket), "listening")
  world.onClose(() => outside.close())
  const curl = `curl -s --noproxy '' -w 'status %{http_code}' ${model.url}`

  const asked = []
  let allow = true
  const launch = {
    sandbox: { writable: [worktree], temp: world.folder("own-temp") },
    deniedPaths: Effect.succeed({ c3: [secrets], keys: [] }),
    mustAsk: ({ action }) => action.command.startsWith("rm"),
    approve: (use) => Effect.sync(() => (asked.push(use), { allow, message: "Not that." })),
  }
  const id = await withCodex({ world, project: worktree }, launch, async ({ events, turn }) => {
    let count = 0
    const outputsOf = async (...steps) => {
      asked.length = 0
      const from = model.requests.length
      await turn(plans.on(`job ${++count}.`, ...steps, { text: "Done." }))
      return model.requests.slice(from + 1).map(({ results }) => results[0].text)
    }

    const targets = [
      ".git",
      "lib/.git/config",
      ".claude/settings.json",
      ...["hooks/pre-commit", "config", "refs/heads/new"].map((it) => `${checkout}/.git/${it}`),
    ]
    const [works, writes, reads] = await outputsOf(
      run("node suite.js; echo made > made; git status --short; git log --format=%s; git diff"),
      run([...targets, `${world.root}/shared`, "~/own"].map((it) => `echo x >> ${it}`).join("; ")),
      run(`cat ${secrets}/token; node -e 'net.connect("${socket}").pipe(process.stdout)'`),
    )
    expect(works).toMatch(/served \S*own-temp[^]*\?\? made[^]*Start/)
    expect(writes.match(/Read-only file system/g)).toHaveLength(8)
    expect(reads).toContain("Permission denied")
    expect(reads).not.toMatch(/quince|the socket answers/)
    // Even a command that the person's rule allows stays inside.
    const [blocked] = await outputsOf(run(curl), run(`touch ${checkout}/ruled`), run("unlink .git"))
    expect(blocked).toContain("was blocked")
    expect([it.exists("ruled"), existsSync(join(worktree, ".git")), asked]).toEqual([false, true, []])

    // Codex asks about both of these by itself, and neither leaves the sandbox for that.
    await outputsOf(run(`rm -rf made ${checkout}/.git`), run("mv suite.js moved.js"))
    expect(asked.map(({ action, askRule }) => [action.confinement, askRule !== undefined])).toEqual([
      ["inside", false],
      ["inside", true],
    ])
    expect([existsSync(join(worktree, "made")), it.exists(".git/HEAD")]).toEqual([false, true])

    await outputsOf(patch("*** Add File: patched.txt\n+pears"))
    expect(asked).toMatchObject([{ action: { kind: "edit", paths: [join(worktree, "patched.txt")] } }])
    expect(readFileSync(join(worktree, "patched.txt"), "utf8")).toBe("pears\n")

    const [out, after] = await outputsOf(
      escalated(`${curl}; echo > lib/.git/out && echo > ${checkout}/out; cat ${secrets}/token`),
      run(curl),
    )
    expect(asked).toMatchObject([{ action: { confinement: "leaving" }, description: "To test" }])
    // Codex reads stdout and stderr apart, so either may come first.
    for (const words of ["status 404", "Permission denied"]) expect(out).toContain(words)
    expect([it.exists("out"), after]).toEqual([true, expect.stringContaining("was blocked")])

    // A subagent is confined too, and the network closes again after its command.
    const seen = []
    const noting =
      (step) =>
      ({ results }) => (seen.push(results[0].text), step)
    plans.on(
      "the helper's errand",
      run(`echo > ${checkout}/helped; ${curl}`),
      noting(escalated(curl)),
      noting({ text: "Helped." }),
    )
    const afterHelper = async () => {
      await eventually(() => events.some(({ text }) => text?.includes("subagent has finished")))
      return run(curl)
    }
    asked.length = 0
    const delegate = call("multi_agent_v1.spawn_agent", { message: "the helper's errand" })
    await turn(plans.on("delegate it", delegate, afterHelper, noting({ text: "Done." })))
    expect(seen).toEqual(
      ["was blocked", "status 404", "was blocked"].map((words) => expect.stringContaining(words)),
    )
    expect([it.exists("helped"), asked]).toMatchObject([
      false,
      [{ asker: "subagent", action: { confinement: "leaving" } }],
    ])

    allow = false
    const [denied] = await outputsOf(escalated(`echo > ${checkout}/never`))
    expect([denied, it.exists("never")]).toEqual([expect.stringContaining("Not that"), false])
    return events.find(({ _tag }) => _tag === "Identified").conversation
  })

  // A terminal knows no profile of c3's, and must not inherit its network.
  await it.startServer()
  const { sandbox } = await it.ask("thread/resume", { threadId: id, excludeTurns: true })
  expect(sandbox.type).toBe("readOnly")

  const check = () => runnerRig(codex, it).withProgram((program) => Effect.merge(codex.checkSandbox(program)))
  expect(await check()).toBeUndefined()
  const broken =
    '#!/bin/sh\n[ "$1" = --help ] && exec /usr/bin/bwrap --help\necho "no namespaces" >&2; exit 1\n'
  writeFileSync(join(world.bin, "bwrap"), broken, { mode: 0o700 })
  expect((await check()).message).toMatch(/no namespaces.*Install bubblewrap/)
  await expect(withCodex(it, launch, async () => {})).rejects.toThrow("sandbox does not start")
})
