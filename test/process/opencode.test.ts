import { Sandbox } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { connect } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { expect, onTestFinished, test } from "vitest"

test("c3's plugin joins the person's own, the doctor checks it, and uninstalling leaves the file as it was", async () => {
  const sandbox = new Sandbox()
  onTestFinished(() => sandbox.close())
  const file = join(sandbox.folder("home/.config/opencode"), "tui.json")
  const own = '{\n  "theme": "nord",\n  "plugin": ["mine", ["theirs", { "size": 1 }]]\n}\n'
  const read = () => readFileSync(file, "utf8")
  const output = async (...args) => (await sandbox.run(args)).stdout
  writeFileSync(file, own)
  expect(await output("doctor")).toMatch(/OpenCode.*c3 install opencode/)

  await output("install", "opencode")
  const installed = read()
  const [mine, , [plugin]] = JSON.parse(installed).plugin
  expect([mine, existsSync(new URL(plugin))]).toEqual(["mine", true])
  expect(await output("install", "OpenCode")).toContain("already")
  expect(await output("doctor")).toMatch(/✓.*OpenCode/)

  writeFileSync(file, installed.replace("/dist/opencode", "/moved/opencode"))
  expect(await output("doctor")).toMatch(/OpenCode.*out of date/)
  await output("install", "opencode")
  expect(JSON.parse(read())).toEqual(JSON.parse(installed))

  await output("uninstall", "opencode")
  expect(read()).toBe(own)
})

test("when c3 cannot read OpenCode's answers it says so, and recovers once it can", async () => {
  const world = await World.start()
  onTestFinished(() => world.close())
  const socket = connect(join(world.c3Home, "run/c3-mcp.sock")).on("error", () => {})
  onTestFinished(() => void socket.destroy())
  const send = (frame) => socket.write(`${JSON.stringify(frame)}\n`)
  const { pid } = process
  const client = { name: "c3-opencode-plugin" }
  const self = { instance: "one", pid, parentPid: pid, cwd: world.home, env: {}, args: [], reconnect: false }
  const answers = { view: { since: 0 }, "permission.list": { renamed: [] }, "question.list": [] }
  createInterface({ input: socket }).on("line", (line) => {
    const { method, params: job } = JSON.parse(line)
    if (method !== "c3/job") return
    const params = { name: "hook", arguments: { kind: "done", id: job.id, value: answers[job.method] } }
    send({ jsonrpc: "2.0", id: job.id, method: "tools/call", params })
  })
  send({ c3: "hello", version: 1, client, ...self })
  send({ jsonrpc: "2.0", method: "notifications/initialized" })
  const delivery = (pattern) =>
    eventually(async () => pattern.test((await world.json("sessions"))[0].delivery))

  await delivery(/cannot read this version of OpenCode \(permission\.list\)/)
  answers["permission.list"] = []
  await delivery(/^live/)
})
