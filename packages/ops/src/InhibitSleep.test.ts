import { Sandbox } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { isAlive } from "@c3/util/Processes"
import { System } from "@c3/util/system/System"
import { Effect, Fiber } from "effect"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { inhibitSleep } from "./KeepAwake.ts"

test.for([
  ["macOS", "caffeinate", `-i -w ${process.pid}`],
  ["linux", "systemd-inhibit", `tail --pid=${process.pid}`],
  ["windows", "powershell", `SetThreadExecutionState(2147483649); Wait-Process -Id ${process.pid}`],
] as const)("on %s, %s runs with no time limit until it is released", async ([system, program, args]) => {
  const box = new Sandbox()
  onTestFinished(() => (vi.useRealTimers(), box.close()))
  const noted = join(box.root, "noted")
  writeFileSync(join(box.bin, program), `#!/bin/sh\necho "$$ $*" > ${noted}\nexec sleep 600\n`, {
    mode: 0o755,
  })
  vi.stubEnv("PATH", box.env.PATH)
  vi.useFakeTimers({ toFake: ["setTimeout"] })

  const holding = Effect.runFork(Effect.provide(inhibitSleep, System.layer(system)))
  const note = await eventually(() => readFileSync(noted, "utf8"))
  expect(note).toContain(args)
  expect(vi.getTimerCount()).toBe(0)
  vi.useRealTimers()
  await Effect.runPromise(Fiber.interrupt(holding))
  expect(isAlive(Number.parseInt(note))).toBe(false)
})
