// Connects the adapter to the broker, and reconnects.
import { existsSync } from "node:fs"
import { connect, type Socket } from "node:net"
import { claimFolder, type Folders, socketPath, startLog, stoppedMarker } from "./folders.ts"
import { ALREADY_RUNNING, spawnDaemon } from "./spawnDaemon.ts"
import { takeStartTurn } from "./startTurn.ts"

export interface DialerEvents {
  connected(socket: Socket): void
  lost(): void
  /** No broker is coming soon. Dialling goes on, slowly. */
  down(reason: string): void
}

const QUICK_REDIAL_MS = 50
const SLOW_REDIAL_MS = 1000
const RESPAWN_AFTER_MS = 500
/** A broker that removed its socket left in order. Rivals would only slow its successor's start. */
const RESPAWN_AFTER_ORDERLY_EXIT_MS = 3000
/** A rival that held the lock may have been on its way out. */
const RESPAWN_AFTER_RIVAL_MS = 2000
const RESPAWN_AFTER_FAILURE_MS = 30_000
const DOWN_AFTER_MS = 15_000

/**
 * Keeps a connection to the broker, and starts one when none runs. It returns what dials at once after `down`, and
 * leads to `connected` or to `down` again.
 */
export const keepConnected = (folders: Folders, launcher: string, events: DialerEvents): (() => void) => {
  let since = Date.now()
  let spawnAt = 0
  let isNew = true
  let wasStopped = false
  let downReason: string | undefined
  let redial: NodeJS.Timeout | undefined

  let isTold = false
  let ownTurn: (() => void) | undefined

  const endTurn = (): void => {
    ownTurn?.()
    ownTurn = undefined
  }

  const giveUp = (reason: string): void => {
    downReason ??= reason
    if (!isTold) events.down(downReason)
    isTold = true
  }
  const failed = (reason: string): void => {
    endTurn()
    spawnAt = Date.now() + RESPAWN_AFTER_FAILURE_MS
    giveUp(reason)
  }

  const startBroker = (socketIsGone: boolean): void => {
    // A managed session ends with its broker, and would take one that it started along.
    if (process.env.C3_SESSION) return
    // Remembered, because macOS deletes a file in /tmp after three days.
    wasStopped ||= !isNew && existsSync(stoppedMarker(folders))
    if (wasStopped) return giveUp("c3 was stopped. Start it with: c3 start")
    if (Date.now() < spawnAt) return
    if (!isNew && socketIsGone && Date.now() < since + RESPAWN_AFTER_ORDERLY_EXIT_MS) return
    ownTurn = takeStartTurn(folders)
    if (!ownTurn) return
    isNew = false
    spawnAt = Infinity
    spawnDaemon(folders, launcher)
      .on("error", (error) => failed(`c3 could not start: ${error.message}`))
      .on("exit", (code) => {
        endTurn()
        if (code === 1) return failed(`c3 could not start. The reason is in ${startLog(folders)}`)
        spawnAt = Date.now() + (code === ALREADY_RUNNING ? RESPAWN_AFTER_RIVAL_MS : RESPAWN_AFTER_MS)
      })
  }

  const guarded = (action: () => void): boolean => {
    try {
      action()
      return true
    } catch (error) {
      failed(`c3 could not start: ${(error as Error).message}`)
      return false
    }
  }

  const dial = (): void => {
    clearTimeout(redial)
    redial = undefined
    if (!guarded(() => claimFolder(folders.run))) return void (redial = setTimeout(dial, SLOW_REDIAL_MS))
    let wasConnected = false
    let socketIsGone = false
    const socket = connect(socketPath(folders.run, "c3-mcp.sock"), () => {
      wasConnected = true
      endTurn()
      isNew = isTold = wasStopped = false
      downReason = undefined
      events.connected(socket)
    })
    // Every error is followed by `close`.
    socket.on("error", ({ code }: NodeJS.ErrnoException) => (socketIsGone = code === "ENOENT"))
    socket.on("close", () => {
      if (wasConnected) {
        since = Date.now()
        spawnAt = since + RESPAWN_AFTER_MS
        events.lost()
      } else guarded(() => startBroker(socketIsGone))
      if (downReason !== undefined || Date.now() - since > DOWN_AFTER_MS)
        giveUp("c3 does not answer. Look at: c3 status")
      redial = setTimeout(dial, downReason === undefined ? QUICK_REDIAL_MS : SLOW_REDIAL_MS)
    })
  }
  dial()
  return () => {
    isTold = false
    if (redial) dial()
  }
}
