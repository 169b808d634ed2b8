import { mkdtempSync, rmSync, utimesSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { takeStartTurn } from "./startTurn.ts"

test("one adapter has the turn, until it ends it or has had three seconds", () => {
  const run = mkdtempSync(join(tmpdir(), "c3t-"))
  vi.useFakeTimers({ toFake: ["Date"], now: 100_000 })
  onTestFinished(() => {
    vi.useRealTimers()
    rmSync(run, { recursive: true })
  })
  const take = () => {
    const end = takeStartTurn({ run })
    if (end) utimesSync(join(run, "c3.starting"), new Date(), new Date())
    return end
  }
  const end = take()
  expect(take()).toBeUndefined()
  end()
  expect(take()).toBeDefined()
  vi.setSystemTime(102_900)
  expect(take()).toBeUndefined()
  vi.setSystemTime(103_100)
  expect(take()).toBeDefined()
  expect(take()).toBeUndefined()
})

test("a folder that takes no file keeps nobody from starting the broker", () => {
  expect(takeStartTurn({ run: "/nowhere/at/all" })).not.toThrow()
})
