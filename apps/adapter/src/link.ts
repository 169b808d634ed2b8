// `c3 link member NAME` and `c3 link hub`: what SSH runs for another machine. It is a pipe to the broker, and the
// arguments say who is at the other end, so that `authorized_keys` can fix them.
import { existsSync, writeSync } from "node:fs"
import { connect } from "node:net"
import { claimFolder, resolveFolders, socketPath, stoppedMarker } from "./folders.ts"
import { spawnDaemon } from "./spawnDaemon.ts"

/** The line before the link's own bytes. A login may print anything before it. */
export const LINK_MARKER = "c3-link-begins"

const RETRY_MS = 50
const GIVE_UP_AFTER_MS = 20_000

const fail = (reason: string): never => {
  writeSync(2, `c3: ${reason}\n`)
  process.exit(1)
}

export const runLink = (launcher: string, peer: ReadonlyArray<string>): void => {
  const folders = resolveFolders(process.env)
  const giveUpAt = Date.now() + GIVE_UP_AFTER_MS
  let hasSpawned = false

  const retry = (): void => {
    if (existsSync(stoppedMarker(folders))) fail("c3 was stopped there. Start it with: c3 start")
    if (Date.now() > giveUpAt) fail("c3 does not start there. Look at: c3 status")
    if (!hasSpawned) spawnDaemon(folders, launcher).on("error", ({ message }) => fail(message))
    hasSpawned = true
    setTimeout(dial, RETRY_MS)
  }
  const dial = (): void => {
    claimFolder(folders.run)
    const socket = connect(socketPath(folders.run, "c3-control.sock")).once("error", retry)
    socket.once("connect", () => {
      socket.off("error", retry).on("error", () => {})
      socket.on("close", () => process.stdout.write("", () => process.exit(0)))
      const path = `/link/${peer.map(encodeURIComponent).join("/")}`
      socket.write(`GET ${path} HTTP/1.1\r\nHost: c3\r\nConnection: Upgrade\r\nUpgrade: c3-link\r\n\r\n`)
      process.stdout.on("error", () => process.exit(0)).write(`\n${LINK_MARKER}\n`)
      process.stdin.pipe(socket).pipe(process.stdout)
    })
  }
  dial()
}
