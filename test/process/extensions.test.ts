import { Sandbox } from "@c3/testkit/Sandbox"
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const start = () => {
  const sandbox = new Sandbox()
  onTestFinished(() => sandbox.close())
  const output = async (...args) => {
    const { stdout, stderr } = await sandbox.run(args)
    return stdout + stderr
  }
  return { sandbox, output }
}

test("Pi's extension is installed beside the person's own, checked by the doctor, and removed", async () => {
  const { sandbox, output } = start()
  const folder = sandbox.folder("home/.pi/agent/extensions")
  const file = join(folder, "c3.js")
  writeFileSync(join(folder, "mine.ts"), "")
  expect(await output("doctor")).toMatch(/Pi.*c3 install pi/)

  await output("install", "Pi")
  const installed = readFileSync(file, "utf8")
  expect(existsSync(new URL(/file:[^"]+/.exec(installed)[0]))).toBe(true)
  expect(await output("doctor")).toMatch(/✓.*Pi/)
  writeFileSync(file, installed.replace("/dist/pi", "/moved/pi"))
  expect(await output("doctor")).toMatch(/Pi.*out of date/)

  await output("uninstall", "pi")
  expect(readdirSync(folder)).toEqual(["mine.ts"])
  writeFileSync(file, "// Mine.\n")
  expect(await output("install", "pi")).toContain("Kept your own")
  expect(readFileSync(file, "utf8")).toBe("// Mine.\n")
})

test("Copilot CLI's installer turns experimental features on, unless the person has turned them off", async () => {
  const { sandbox, output } = start()
  const folder = sandbox.folder("home/.copilot")
  const settings = join(folder, "settings.json")

  expect(await output("install", "copilot")).toContain("experimental features are on")
  expect(JSON.parse(readFileSync(settings, "utf8"))).toEqual({ experimental: true })
  expect(await output("doctor")).toMatch(/✓.*Copilot CLI/)
  await output("uninstall", "copilot-cli")
  expect(readdirSync(folder)).toEqual([])

  writeFileSync(settings, '{ "experimental": false }')
  expect(await output("install", "copilot")).toContain("/settings experimental on")
  expect(readdirSync(folder)).toEqual(["settings.json"])
})
