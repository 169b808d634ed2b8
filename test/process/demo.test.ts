import { StandIn } from "@c3/fake-telegram/StandIn"
import { Sandbox } from "@c3/testkit/Sandbox"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

test("with no terminal the demo plays itself, apart from the person's own c3, and leaves nothing", async () => {
  const sandbox = new Sandbox()
  const theirs = await StandIn.start()
  onTestFinished(() => Promise.all([sandbox.close(), theirs.close()]))
  sandbox.writeConfig("not even JSON")

  const { code, stdout, stderr } = await sandbox.run(["demo"], { env: { C3_TELEGRAM_API_URL: theirs.url } })
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
  expect(stdout).toMatch(
    /tests passing\?.*Held.*👀.*Attached.*Permission: Bash.*\[1 ✅ Allow\].*👍.*Allowed by you.*Thanks.*c3 setup/s,
  )
  expect(stdout).toContain("Demo agent in /demo/orchard")
  expect(stdout).not.toContain("Create an agent")
  expect(stdout).not.toContain("\x1b")
  expect(theirs.calls).toEqual([])
  expect(readFileSync(sandbox.configFile, "utf8")).toBe("not even JSON")
  expect(readdirSync(sandbox.c3Home)).toEqual(["mappings.json"])
  for (const folder of ["tmp", "run", "home"])
    expect(readdirSync(join(sandbox.root, folder)).filter((name) => name !== "node-compile-cache")).toEqual(
      [],
    )

  const failed = await sandbox.run(["demo"], { env: { TMPDIR: sandbox.configFile } })
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining("Set TMPDIR") })
})
