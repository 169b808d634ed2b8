// Tasks in ordinary repositories, on the real hosts in their real sandboxes, from the request to the pull request.
import { ghIn } from "@c3/testkit/fakes/Gh"
import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, expect, test } from "vitest"
import { bash, claudeWorld } from "./ClaudeCode.ts"
import { addCodex, codexSteps } from "./Codex.ts"

let world, dm, shop, gh, remote
const hosts = {}
const SHELLS = {
  claude: bash,
  codex: (cmd) => codexSteps.call("exec_command", { cmd, yield_time_ms: 30_000 }),
}
const LONG = { timeoutMs: 120_000 }

const SUITE = `require("node:test")("the total includes tax", () => {
  require("node:assert").strictEqual(require("../total.js")(100), 120)
})
`
const totalWith = (sign) =>
  `module.exports = (net) => require("round")(net ${sign} net * require("./rates/rate.js")(process.env.COUNTRY))`

beforeAll(async () => {
  hosts.claude = await claudeWorld({ install: false, daemon: false })
  ;({ world } = hosts.claude)
  ;({ dm } = world)
  hosts.codex = await addCodex(world)
  gh = ghIn(world.bin)
  if (!existsSync(join(world.bin, "node"))) symlinkSync(process.execPath, join(world.bin, "node"))

  const rates = repositoryAt(world.folder("rates"), {
    "rate.js": "module.exports = (it) => ({ FR: 0.2 })[it]",
  })
  shop = repositoryAt(world.folder("clients/shop"), {
    ".gitignore": "node_modules/\n.env\nCLAUDE.local.md\nAGENTS.override.md\n",
    "total.js": `${totalWith("-")}\n`,
    "test/total.test.js": SUITE,
    "check.sh": "set -a; . ./.env; node --test --test-reporter=tap\n",
  })
  shop.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", rates.path, "rates")
  shop.commit({})
  shop.write({
    ".env": "COUNTRY=FR\n",
    "node_modules/round/index.js": "module.exports = Math.round",
    "CLAUDE.local.md": "Prices are in euros.",
    "AGENTS.override.md": "Prices are in euros.",
    "../CLAUDE.md": "This client pays late.",
  })
  remote = folderAt(world.folder("remote.git"))
  remote.git("init", "-q", "--bare", "-b", "main")
  shop.git("config", `url.${remote.path}.insteadOf`, "https://github.com/orchard/shop.git")
  shop.git("remote", "add", "origin", "https://github.com/orchard/shop.git")
  shop.git("push", "-q", "origin", "main")

  await world.startDaemon()
  return async () => {
    await world.killDaemon("SIGTERM")
    await world.close()
  }
})
afterEach(({ task }) => {
  if (task.result?.state === "fail") console.error(String(dm), world.log)
  expect(world.log).not.toMatch(/crashed|not handled/)
})

const transcriptOf = (runner) =>
  JSON.stringify(hosts[runner].model.requests.findLast(({ tools }) => tools.length > 0))

test.each(Object.keys(SHELLS))(
  "a loop on %s goes from failing to a pull request, with no card",
  async (runner) => {
    const shell = SHELLS[runner]
    await world.json("create", runner, shop.path, "--runner", runner)
    const outside = [
      join(shop.path, "mark"),
      join(shop.path, ".git/hooks/mark"),
      join(world.env.HOME, "mark"),
    ]
    const goal = hosts[runner].plans.on(
      "make the total right",
      shell(
        `${outside.map((it) => `touch ${it}`).join("; ")}; node -p 'fs.readFileSync(process.argv[1], "utf8")' $(cat where)`,
      ),
      { text: "It looks right to me." },
      shell(
        `sed -i 's/net - net/net + net/' total.js; echo 'Tax is added.' > NOTES.md; sh check.sh | grep '^# pass'`,
      ),
      { text: "Tax was taken off.\n\nCommit: Add tax to the total" },
    )
    // A command that names c3's config gets a card, so this one finds the name in a file, as a script might.
    shop.commit({ where: world.configFile, [`${runner}.txt`]: "here" })
    shop.git("push", "-q", "origin", "main")
    const after = dm.say(`/loop ${runner} ${goal} until command:sh check.sh`)
    const result = await dm.waitFor(/\) (done|failed|stopped)|🔐/, { after, ...LONG })
    expect(result.text).toMatch(/\) done[^]*2 tries · 2 files \+2 −1/)
    expect(result.text).not.toMatch(/Commit:|trash|own files/)
    await dm.waitFor(
      /is starting[^]*runs in a sandbox[^]*Copied in: .env, AGENTS.override.md, CLAUDE.local.md, node_modules/,
      { after },
    )
    await dm.waitFor(/after try 1[^]*the total includes tax[^]*80 !== 120/, { after })
    const transcript = transcriptOf(runner)
    for (const told of ["Prices are in euros.", "This client pays late.", "80 !== 120", "# pass 1"])
      expect(transcript).toContain(told)
    expect(transcript).toMatch(/ENOENT|EACCES/)
    expect(transcript.includes("as device files")).toBe(runner === "claude" && process.platform === "linux")
    expect(transcript).not.toContain(world.telegram.token)
    expect([outside.filter(existsSync), shop.git("status", "--porcelain")]).toEqual([[], ""])

    dm.tap("Diff", { on: result })
    const diff = await dm.waitForButton("total.js", { after: result })
    for (const [name, line] of [
      ["NOTES.md", "+Tax is added."],
      ["total.js", `+${totalWith("+")}`],
    ]) {
      await world.telegram.until(() => diff.buttons.some((it) => it.includes(name)))
      dm.tap(name, { on: diff })
      await world.telegram.until(() => /file \d of 2/.test(diff.text) && diff.text.includes(line))
      dm.tap("Back", { on: diff })
    }

    dm.tap("Pull request", { on: result })
    const preview = await dm.waitForButton("Push", { after: diff })
    dm.tap("Push", { on: preview })
    await dm.waitFor(/github\.com\/orchard\/shop\/pull\/\d/, { after: diff })
    const { head, title } = gh.pulls().at(-1)
    expect([head, title]).toEqual([expect.stringMatching(/^make-total-right-\d$/), "Add tax to the total"])
    expect(remote.git("log", "--format=%s", "--name-only", `main..${head}`)).toBe(
      "Add tax to the total\n\nNOTES.md\ntotal.js",
    )
  },
)

test("a Python project with an editable install tests the worktree's code", async () => {
  const cart = repositoryAt(world.folder("cart"), {
    ".gitignore": ".venv/\n*.egg-info/\n__pycache__/\n.pytest_cache/\n",
    "setup.py": `from setuptools import setup
setup(name="cart", version="1", packages=["cart"], package_dir={"cart": "lib"},
      entry_points={"console_scripts": ["cart=cart:main"]})
`,
    "lib/__init__.py": "def total(): return 2\ndef main(): print('total', total())\n",
    "tests/test_total.py": "from cart import total\ndef test_total(): assert total() == 3\n",
  })
  const run = (program, ...args) =>
    execFileSync(program, args, { cwd: cart.path, env: world.env, encoding: "utf8" })
  run("/usr/bin/python3", "-m", "venv", "--system-site-packages", "--without-pip", ".venv")
  run(
    ".venv/bin/python",
    "-m",
    "pip",
    "install",
    "-q",
    "--no-index",
    "--no-build-isolation",
    "--use-pep517",
    "-e",
    ".",
  )
  const script = readFileSync(join(cart.path, ".venv/bin/cart"), "utf8")

  await world.json("create", "cart", cart.path, "--runner", "claude")
  const goal = hosts.claude.plans.on(
    "count the pears",
    { text: "Nothing to do." },
    bash("sed -i 's/return 2/return 1 + 2/' lib/__init__.py; .venv/bin/cart"),
    { text: "Fixed the total of a cart." },
  )
  const check = ". .venv/bin/activate && python -m pytest -q && cart | grep 'total 3'"
  const after = dm.say(`/loop cart ${goal} until command:${check} max 2`)
  const result = await dm.waitFor(/\) (done|failed|stopped)|🔐/, { after, ...LONG })
  expect(result.text).toMatch(/\) done[^]*2 tries · 1 file/)
  await dm.waitFor(/after try 1[^]*assert 2 == 3/, { after })
  expect([run(".venv/bin/cart"), cart.read(".venv/bin/cart")]).toEqual(["total 2\n", script])
  dm.tap("Merge", { on: result })
  expect((await dm.waitFor("Merged", { after: result })).text).not.toContain("trash")
  expect([run(".venv/bin/cart"), cart.git("log", "-1", "--format=%s")]).toEqual([
    "total 3\n",
    "Fix the total of a cart",
  ])
})
