import { runConformance } from "@c3/testkit/conformance/Suite"
import { onTestFinished, test } from "vitest"
import { copilotWorld, shell } from "./Copilot.ts"
import { CONFORMANCE } from "./Extensions.ts"

test("the real Copilot CLI terminal passes the conformance suite", { timeout: 360_000 }, async () => {
  const copilot = await copilotWorld()
  onTestFinished(() => copilot.world.close())
  await runConformance({ ...copilot, ...CONFORMANCE, runCommand: shell })
})
