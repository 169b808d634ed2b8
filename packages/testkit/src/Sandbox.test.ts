import { expect, test } from "vitest"
import { Sandbox } from "./Sandbox.ts"

test.runIf(process.platform === "linux")("closing ends a process whose parent is gone", async () => {
  const sandbox = new Sandbox()
  const parent = sandbox.spawn("sh", ["-c", "sleep 600 & echo started"])
  await parent.waitFor(/started/)
  await sandbox.close()
  // The orphan holds the pipe, so the output ends only when it does.
  expect((await parent.finished).stdout).toBe("started\n")
})
