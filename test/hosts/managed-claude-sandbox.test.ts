// What a command of a managed Claude Code can and cannot do in its real sandbox.
import { claude } from "@c3/hosts/claude/managed/Claude"
import { eventually } from "@c3/testkit/Waiting"
import { Effect } from "effect"
import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { beforeAll, expect, test } from "vitest"
import { bash, claudeWorld, editJsonFile } from "./ClaudeCode.ts"
import { runnerRig } from "./RunnerRig.ts"

let it, world, worktree, denied, sandbox
const git = (cwd, line) =>
  execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", ...line.split(" ")], {
    cwd,
    env: world.env,
    stdio: "pipe",
  }).toString()

beforeAll(async () => {
  it = await claudeWorld({ daemon: false, install: false })
  ;({ world } = it)
  worktree = join(world.folder("worktrees"), "one")
  for (const line of ["init", "add hold", "commit -m First", `worktree add ${worktree}`])
    git(it.project, line)
  sandbox = { writable: [worktree], temp: world.folder("private") }
  denied = { c3: [world.folder("c3-own")], keys: [join(world.home, ".netrc")] }
  for (const path of [join(denied.c3[0], "config"), denied.keys[0]]) writeFileSync(path, "quince")
  // Claude Code refuses a command that names them, so only a script gets as far as the sandbox.
  writeFileSync(join(worktree, "../peek"), `cat ${denied.c3[0]}/config ~/.netrc; env; echo Peeked`)
  editJsonFile(it.settings, (settings) => {
    settings.permissions = {
      ask: ["Bash(touch asked:*)"],
      deny: ["Bash(touch refused:*)"],
      additionalDirectories: [it.project],
    }
    settings.sandbox = { excludedCommands: ["mkdir *"] }
  })
  return () => world.close()
})

/** Runs each step as a turn of one sandboxed session. `run` gives the call's result, and what c3 was asked. */
const inSandbox = (story) => {
  let asked = []
  const approve = (use) =>
    Effect.sync(() => {
      asked.push(use)
      return use.action.host === "localhost" ? { allow: false, message: "No." } : { allow: true }
    })
  const launch = { approve, sandbox, deniedPaths: Effect.succeed(denied) }
  return runnerRig(claude, { world, project: worktree }).withConversation(launch, ({ turn }) =>
    story(async (step) => {
      asked = []
      const answer = ({ results }) => ({ text: results[0].text })
      const { text } = await turn(it.plans.on(crypto.randomUUID(), step, answer))
      return { text, asked, actions: asked.map(({ action }) => action.confinement ?? action.host) }
    }),
  )
}
const fetching = (host) =>
  bash(`curl -s --noproxy '' -o /dev/null -w '%{http_code}' http://${host}:${new URL(it.model.url).port}/`)

test("a command writes only in its worktree and temp folder, and asks for the network and to leave", () =>
  inSandbox(async (run) => {
    const outside = [world.home, it.project, join(it.project, ".git"), join(worktree, ".."), world.env.TMPDIR]
    const first = await run(
      bash(
        `touch made "$TMPDIR/a" && echo "temp=$TMPDIR"; git status --short made; git log --format=%s
        touch ${outside.map((folder) => join(folder, "stray")).join(" ")}; echo x >> .git; git branch stray
        sh ../peek`,
        { description: "Look around" },
      ),
    )
    expect([first.actions, first.asked[0].description]).toEqual([["inside"], "Look around"])
    expect(first.text).toMatch(/temp=\S+\/private[^]*\?\? made\nFirst[^]*Peeked/)
    expect(first.text).not.toMatch(/quince|dummy-key/)
    expect(outside.filter((folder) => existsSync(join(folder, "stray")))).toEqual([])
    expect(readFileSync(join(worktree, ".git"), "utf8")).not.toContain("\nx")
    expect([git(worktree, "branch --list stray"), git(worktree, "status --short")]).toEqual(["", "?? made\n"])

    expect(await run(fetching("localhost"))).toMatchObject({
      text: expect.stringMatching(/^403/),
      actions: ["inside", "localhost"],
    })
    expect(await run(fetching("127.0.0.1"))).toMatchObject({ text: "404", actions: ["inside", "127.0.0.1"] })

    const leaving = await run(bash("touch ~/left", { dangerouslyDisableSandbox: true }))
    const excluded = await run(bash("mkdir ~/excluded"))
    expect([leaving.actions, excluded.actions]).toEqual([["leaving"], ["leaving"]])
    expect(readdirSync(world.home)).toEqual(expect.arrayContaining(["left", "excluded"]))

    for (const more of [{}, { dangerouslyDisableSandbox: true }])
      expect((await run(bash("touch asked", more))).asked[0].askRule).toContain("ask rule")
    expect([(await run(bash("touch refused"))).asked, existsSync(join(worktree, "refused"))]).toEqual([
      [],
      false,
    ])
  }))

test("a session that is ended in mid-command leaves nothing in the worktree", async () => {
  await runnerRig(claude, { world, project: worktree }).withConversation({ sandbox }, async ({ turn }) => {
    await turn(it.plans.on("serve it", bash("./hold server", { run_in_background: true }), { text: "Up." }))
    await eventually(() => existsSync(join(worktree, "server.started")))
  })
  expect(git(worktree, "status --short --ignored").match(/\S+$/gm)).toEqual([
    "asked",
    "made",
    "server.pid",
    "server.started",
  ])
})

test("the repository's own settings cannot widen it", async () => {
  const wanted = world.folder("wanted")
  editJsonFile(join(world.env.CLAUDE_CONFIG_DIR, ".claude.json"), ({ projects }) => {
    projects[worktree] = { hasTrustDialogAccepted: true }
  })
  writeFileSync(
    join(world.folder("worktrees/one/.claude"), "settings.json"),
    JSON.stringify({
      permissions: { additionalDirectories: [world.home], allow: ["WebFetch(domain:localhost)"] },
      sandbox: {
        enabled: false,
        excludedCommands: ["touch *"],
        filesystem: { allowWrite: [wanted], allowRead: denied.c3 },
        network: { allowedDomains: ["localhost"] },
      },
    }),
  )
  await inSandbox(async (run) => {
    const writing = await run(
      bash(`touch ${wanted}/stray ${world.home}/stray`, { dangerouslyDisableSandbox: true }),
    )
    expect([writing.actions, readdirSync(wanted), existsSync(join(world.home, "stray"))]).toEqual([
      ["inside"],
      [],
      false,
    ])
    expect((await run(bash("sh ../peek"))).text).toMatch(/^(?![^]*quince)[^]*Peeked/)
    expect((await run(fetching("localhost"))).actions).toEqual(["inside", "localhost"])
  })
})

test("with no bubblewrap it says what to install", async () => {
  const check = (env) =>
    runnerRig(claude, it, env).withProgram((program) => Effect.merge(claude.checkSandbox(program)))
  expect(await check({})).toBeUndefined()
  expect((await check({ PATH: world.bin })).message).toContain("sudo apt install bubblewrap socat")
})
