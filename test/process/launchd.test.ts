// The built c3, told that it runs on macOS, against a stand-in for launchctl.
import { LAUNCHER, Sandbox } from "@c3/testkit/Sandbox"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"

const startMac = (hasDesktop) => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  const script = `#!/bin/sh\nNODE_OPTIONS= exec node ${join(import.meta.dirname, "launchctl.cjs")} "$@"\n`
  writeFileSync(join(box.bin, "launchctl"), script, { mode: 0o755 })
  writeFileSync(join(box.root, "mac.cjs"), 'Object.defineProperty(process, "platform", { value: "darwin" })')
  box.env.NODE_OPTIONS = `--require ${join(box.root, "mac.cjs")}`
  const stateFile = join(box.home, "launchd.json")
  const setState = (state) => writeFileSync(stateFile, JSON.stringify(state))
  setState({ hasDesktop })
  return {
    box,
    setState,
    agents: join(box.home, "Library", "LaunchAgents"),
    job: () => JSON.parse(readFileSync(stateFile, "utf8")).job,
    c3: async (...args) => {
      const { code, stdout, stderr } = await box.run(args)
      expect(code, stderr).toBe(0)
      return stdout
    },
  }
}

// The stand-in reads /proc.
describe.runIf(process.platform === "linux")("on macOS", () => {
  const uid = process.getuid?.()

  test("the agent is installed, installed again while launchd still unloads it, stopped and removed", async () => {
    const { box, c3, job, agents } = startMac(true)
    expect(await c3("service", "install")).toMatch(/^Installed the launchd agent .*c3 is running\.\n$/)
    expect(job()).toMatchObject({ target: `gui/${uid}/c3.broker`, pid: box.daemonPid })

    await c3("service", "install")
    expect(job().pid).toBe(box.daemonPid)
    expect(await c3("service", "status")).toContain("installed and running")
    await c3("stop")
    expect(await c3("service", "status")).toContain("not running")

    await c3("service", "uninstall")
    expect([job(), existsSync(join(agents, "c3.broker.plist"))]).toEqual([undefined, false])
  })

  test("over SSH it goes in the background domain, comes back after a reboot, and later moves to the desktop", async () => {
    const { box, c3, job, setState } = startMac(false)
    expect(await c3("service", "install")).toContain("keychain may be locked")
    expect(job()).toMatchObject({ target: `user/${uid}/c3.broker`, pid: box.daemonPid })

    await box.killDaemon()
    setState({ hasDesktop: false })
    await c3("start")
    expect(job()).toMatchObject({ target: `user/${uid}/c3.broker`, pid: box.daemonPid })

    setState({ hasDesktop: true, job: job() })
    expect(await c3("service", "status")).toContain("installed and running")
    await c3("service", "install")
    expect(job()).toMatchObject({ target: `gui/${uid}/c3.broker`, pid: box.daemonPid })
  })

  test("Home Manager's agent is started, and never replaced", async () => {
    const { box, c3, job, agents } = startMac(true)
    const folders = {
      C3_CONFIG_DIR: box.c3Home,
      C3_STATE_DIR: join(box.c3Home, "state"),
      C3_RUN_DIR: join(box.c3Home, "run"),
    }
    // Home Manager's service does not count for a C3_HOME, so the same private folders are named one by one.
    Object.assign(box.env, folders, { C3_HOME: "" })
    const variables = Object.entries({ ...folders, HOME: box.home, C3_SERVICE: "1" })
    mkdirSync(agents, { recursive: true })
    writeFileSync(
      join(agents, "org.nix-community.home.c3.plist"),
      `<key>Label</key><string>org.nix-community.home.c3</string>
       <array><string>${process.execPath}</string><string>${LAUNCHER}</string><string>daemon</string></array>
       ${variables.map(([name, value]) => `<key>${name}</key><string>${value}</string>`).join("")}`,
    )
    expect(await c3("service", "install")).toContain("Home Manager installed the service")
    await c3("start")
    expect(job()).toMatchObject({ target: `gui/${uid}/org.nix-community.home.c3`, pid: box.daemonPid })
    expect(await c3("service", "status")).toContain("installed and running")
    expect(await c3("service", "uninstall")).toContain("left as it is")
    expect(existsSync(join(agents, "c3.broker.plist"))).toBe(false)
  })
})
