import { Chunk, Layer, Logger, LogLevel, ManagedRuntime, TestClock, TestContext } from "effect"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, onTestFinished } from "vitest"
import type { Maker } from "../speech/Exchange.ts"
import { SpeechServer } from "../speech/SpeechServer.ts"
import { eventually } from "../Waiting.ts"

/** The fake providers, a private home with no programs on its PATH, and a TestClock. */
export const speechRig = async (...makers: ReadonlyArray<Maker>) => {
  const server = await SpeechServer.start()
  const home = mkdtempSync(join(tmpdir(), "c3-speech-"))
  const runtime = ManagedRuntime.make(
    Layer.merge(TestContext.TestContext, Logger.minimumLogLevel(LogLevel.Error)),
  )
  onTestFinished(async () => {
    await runtime.dispose()
    await server.close()
    rmSync(home, { recursive: true })
    expect(server.violations).toEqual([])
  })
  const run = runtime.runPromise
  const env: Record<string, string> = { HOME: home, PATH: home, ...server.env(...makers) }
  return {
    server,
    env,
    home,
    run,
    around: { env, config: home },
    write: (name: string, content: string | Uint8Array, mode = 0o600) => {
      const path = join(home, name)
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, content, { mode })
      return path
    },
    /** Waits until some fiber sleeps for this long, to within 100 ms, and lets that time pass. */
    elapse: async (ms: number) => {
      const due = (await run(TestClock.currentTimeMillis)) + ms
      const near = (at: number) => Math.abs(at - due) < 100
      const at = await eventually(async () => Chunk.toArray(await run(TestClock.sleeps())).find(near), {
        what: `a sleep of ${ms} ms`,
      })
      await run(TestClock.setTime(at))
    },
  }
}
