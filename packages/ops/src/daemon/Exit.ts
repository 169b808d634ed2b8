import { spawnDaemon } from "@c3/adapter/spawnDaemon"
import { logFile, type Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import type { Context } from "effect"
import { appendFileSync } from "node:fs"

export type Ending = "restart" | "stop"

export const STOP_WATCHDOG_SECONDS = 15
/** A service manager starts the next daemon when this one fails, which this code counts as. */
export const RESTART_ME = 75

let watchdog: { readonly timer: NodeJS.Timeout; readonly at: number } | undefined

/** The Node that the next broker was seen to start under, when this process must start it. */
let successorNode: string | undefined
export const startSuccessorWith = (node: string | undefined): void => {
  successorNode = node
}

/** Ends the process. For a restart it first starts its successor, with its own environment or a newer record. */
export const exit = (paths: Context.Tag.Service<Paths>, ending: Ending, code = 0): never => {
  if (ending === "stop") return process.exit(code)
  const { C3_SERVICE, ...env } = process.env
  if (C3_SERVICE && !successorNode) return process.exit(RESTART_ME)
  const own = env.C3_RECORDED ? undefined : { ...env, ...pinnedEnvironment(paths) }
  spawnDaemon(paths, paths.launcher, own, successorNode)
  return process.exit(C3_SERVICE ? 0 : code)
}

/** A plain timer, because an Effect's timeout waits for uninterruptible work. Arming it again never extends it. */
export const armWatchdog = (paths: Context.Tag.Service<Paths>, seconds: number, ending: Ending): void => {
  const at = Math.min(watchdog?.at ?? Infinity, Date.now() + seconds * 1000)
  clearTimeout(watchdog?.timer)
  const fire = (): void => {
    try {
      appendFileSync(
        logFile(paths),
        `${new Date().toISOString()} ERROR The watchdog ended a ${ending} that was stuck\n`,
      )
    } finally {
      exit(paths, ending, 2)
    }
  }
  watchdog = { at, timer: setTimeout(fire, at - Date.now()).unref() }
}
