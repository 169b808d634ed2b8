import { CHECKOUT, Sandbox } from "@c3/testkit/Sandbox"
import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { test } from "vitest"
import { bash, claudeWorld } from "../hosts/ClaudeCode.ts"

const npmPath = execFileSync("sh", ["-c", "command -v npm"], { encoding: "utf8" }).trim()
const npmSettings = JSON.parse(execFileSync(npmPath, ["config", "list", "--json"], { encoding: "utf8" }))

/** How to reach the registry and how to compile quickly; nothing else of the caller's set-up. */
const installing = {
  ...Object.fromEntries(
    ["registry", "cache", "cafile", "nodedir", "proxy", "https-proxy"].map((name) => [
      `npm_config_${name.replace("-", "_")}`,
      npmSettings[name] ?? undefined,
    ]),
  ),
  NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
  npm_config_build_from_source: "true",
  CFLAGS: "-O0",
  CXXFLAGS: "-O0",
  JOBS: "max",
}

const sources = {
  "the npm pack tarball": async (sandbox, run) => {
    const folder = sandbox.folder("packed")
    await run("npm", ["pack", CHECKOUT, "--pack-destination", folder], installing)
    return join(folder, readdirSync(folder)[0])
  },
  // A new repository of the files as they are now, so that uncommitted work is tested too.
  "a git URL": async (sandbox, run) => {
    const repository = sandbox.folder("c3.git")
    const git = (...args) => run("git", [`--git-dir=${repository}`, `--work-tree=${CHECKOUT}`, ...args])
    await run("git", ["init", "--bare", repository])
    await git("add", "--all")
    await git("-c", "user.name=c3", "-c", "user.email=c3@example.com", "commit", "--message=Snapshot")
    return `git+file://${repository}`
  },
}

test.concurrent.for(Object.keys(sources))(
  "%s installs in under 60 MB, and runs the demo and a managed Claude Code",
  async (source, { expect, onTestFinished }) => {
    const sandbox = new Sandbox()
    onTestFinished(() => sandbox.close())
    symlinkSync(npmPath, join(sandbox.bin, "npm"))
    const run = async (command, args, env) => {
      const { code, stdout, stderr } = await sandbox.spawn(command, args, { env }).finished
      expect(code, `${command} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0)
      // npm only warns of a file that it has lost.
      expect(stderr).not.toContain("TAR_ENTRY_ERROR")
      return stdout
    }

    const prefix = sandbox.folder("prefix")
    const spec = await sources[source](sandbox, run)
    await run(
      "npm",
      ["install", "--global", "--allow-scripts=better-sqlite3", "--prefix", prefix, spec],
      installing,
    )

    const installed = join(prefix, "lib/node_modules/c3-broker")
    expect(realpathSync(join(prefix, "bin/c3"))).toBe(join(installed, "bin/c3.cjs"))
    expect(await run(join(prefix, "bin/c3"), ["demo"])).toMatch(/Held.*Allowed/s)
    const { version } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"))
    expect(await run(join(prefix, "bin/c3-broker"), ["--version"])).toContain(version)
    const licences = readFileSync(join(installed, "dist/THIRD-PARTY-LICENSES.txt"), "utf8")
    for (const name of ["effect", "grammy", "@modelcontextprotocol/sdk"])
      expect(licences).toMatch(new RegExp(`^${name} \\d.*\\n\\n.*MIT License`, "m"))
    expect(licences).not.toContain("claude-agent-sdk")
    expect(parseInt(await run("du", ["-sk", prefix]))).toBeLessThan(60 * 1024)

    const { world, topic, plans, project, exists } = await claudeWorld({ install: false, daemon: false })
    onTestFinished(async () => {
      await world.killDaemon("SIGTERM")
      await world.close()
    })
    await world.spawn(join(prefix, "bin/c3"), ["daemon"]).waitFor(/^c3 is running/m)
    await topic.ask(`/create pear ${project} "Tends the pear trees"`, /Created pear/)
    const message = topic.say(plans.on("check the trees", bash("touch checked"), { text: "All ripe." }))
    await topic.waitForButton("Allow", { after: message })
    topic.tap("Allow")
    await topic.waitFor(/All ripe[^]*⏱/)
    expect(exists("checked")).toBe(true)
    expect((await topic.ask("/find all RIPE", /Tap one/)).buttons).toEqual(["1. check the trees"])
  },
)
