import { CHECKOUT, Sandbox } from "@c3/testkit/Sandbox"
import { expect, onTestFinished, test } from "vitest"

test.each([
  [
    "x86_64-linux",
    "linux-x64-gnu",
    { systemd: { user: { services: { c3: { Service: { ExecStart: "/store/c3/bin/c3 daemon" } } } } } },
  ],
  [
    "aarch64-darwin",
    "darwin-arm64",
    { launchd: { agents: { c3: { config: { ProgramArguments: ["/store/c3/bin/c3", "daemon"] } } } } },
  ],
])("the flake evaluates for %s", async (system, binding, service) => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  const expression = `import ./test/hosts/nix-stand-in.nix "${system}"`
  const args = ["--eval", "--strict", "--json", "--store", "dummy://", "--expr", expression]
  const { stdout, stderr } = await box.spawn("nix-instantiate", args, { cwd: CHECKOUT }).finished
  expect(stderr).not.toContain("error")
  const { recipe, shell, home } = JSON.parse(stdout)
  expect(recipe.buildPhase.match(/(?<=-C node_modules\/@rolldown\/binding-)\S+/g)).toEqual([binding])
  expect(recipe.buildPhase).toContain("-C node_modules/better-sqlite3 ")
  expect(recipe.buildPhase).not.toMatch(/claude-agent-sdk|node_modules\/vitest /)
  expect(shell.packages).toContain("/store/nodejs_24")
  expect(home).toMatchObject(service)
})
