import { runConformance } from "@c3/testkit/conformance/Suite"
import { onTestFinished, test } from "vitest"
import { CONFORMANCE } from "./Extensions.ts"
import { piWorld, shell } from "./Pi.ts"

test("the real Pi terminal passes the conformance suite", { timeout: 360_000 }, async () => {
  const pi = await piWorld()
  onTestFinished(() => pi.world.close())
  await runConformance({ ...pi, ...CONFORMANCE, runCommand: shell })
})
