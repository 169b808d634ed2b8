import { runConformance } from "@c3/testkit/conformance/Suite"
import { onTestFinished, test } from "vitest"
import { c3Tool, openCodeWorld, shell } from "./OpenCode.ts"

test("the real OpenCode terminal passes the conformance suite", { timeout: 360_000 }, async () => {
  const openCode = await openCodeWorld()
  onTestFinished(() => openCode.world.close())
  await runConformance({
    ...openCode,
    can: { delivery: "push", finalAnswer: true, approvals: true, stop: true, resume: true },
    callTool: c3Tool,
    runCommand: shell,
    offeredTools: ({ tools }) => tools.flatMap((name) => /^c3_(.*)/.exec(name)?.[1] ?? []),
  })
})
