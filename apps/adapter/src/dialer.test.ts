import { once } from "node:events"
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setImmediate as nextTurn } from "node:timers/promises"
import { expect, onTestFinished, test, vi } from "vitest"
import { keepConnected } from "./dialer.ts"
import { socketPath, startLog, stoppedMarker } from "./folders.ts"

test("leaves a broker that closed in order three seconds for its successor, and then starts one", async () => {
  const root = mkdtempSync(join(tmpdir(), "c3t-"))
  const folders = { config: root, state: root, run: root }
  vi.useFakeTimers({ toFake: ["Date", "setTimeout"] })
  onTestFinished(() => {
    vi.useRealTimers()
    rmSync(root, { recursive: true, force: true })
  })
  const redialPlanned = async () => {
    while (vi.getTimerCount() === 0) await nextTurn()
  }
  const startedAfter = async (milliseconds) => {
    await redialPlanned()
    vi.advanceTimersByTime(milliseconds)
    await redialPlanned()
    return existsSync(startLog(folders))
  }

  const broker = createServer().listen(socketPath(root, "c3-mcp.sock"))
  await once(broker, "listening")
  keepConnected(folders, "/dev/null", { connected: (socket) => socket.resume(), lost() {}, down() {} })
  const [connection] = await once(broker, "connection")
  broker.close()
  connection.end()

  expect(await startedAfter(2900)).toBe(false)
  expect(await startedAfter(100)).toBe(true)
})

test("a broker that was stopped stays so when the system clears the marker away", async () => {
  const root = mkdtempSync(join(tmpdir(), "c3t-"))
  const folders = { config: root, state: root, run: root }
  vi.useFakeTimers({ toFake: ["Date", "setTimeout"] })
  onTestFinished(() => {
    vi.useRealTimers()
    rmSync(root, { recursive: true, force: true })
  })
  const redial = async () => {
    vi.advanceTimersByTime(5000)
    while (vi.getTimerCount() === 0) await nextTurn()
  }
  const broker = createServer().listen(socketPath(root, "c3-mcp.sock"))
  await once(broker, "listening")
  const down = vi.fn()
  keepConnected(folders, "/dev/null", { connected: (socket) => socket.resume(), lost() {}, down })
  const [connection] = await once(broker, "connection")
  writeFileSync(stoppedMarker(folders), "")
  broker.close()
  connection.end()
  while (down.mock.calls.length === 0) await redial()
  expect(down).toHaveBeenCalledWith(expect.stringContaining("c3 was stopped"))

  rmSync(stoppedMarker(folders))
  await redial()
  expect(existsSync(startLog(folders))).toBe(false)
})
