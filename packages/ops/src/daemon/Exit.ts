// Ends the broker's process, and for a restart makes sure that another starts.
import { nodesAtHand } from "@c3/adapter/lastingPaths"
import { spawnDaemon } from "@c3/adapter/spawnDaemon"
import { logFile, Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { execute } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect, Either } from "effect"
import { appendFileSync } from "node:fs"
import { installedCommand } from "../service/Service.ts"

type Ending = "restart" | "stop"

export const STOP_WATCHDOG_SECONDS = 15
/** An exit code that counts as a failure, so that a service manager starts the next broker. */
const RESTART_ME = 75

let watchdog: { readonly timer: NodeJS.Timeout; readonly at: number } | undefined

/** The Node that the next broker was seen to start under, when this process must start it. */
let nextNode: string | undefined

/** Fails unless the next broker could start. A service manager starts it, unless what that runs is broken. */
export const prepareRestart: Effect.Effect<void, Refusal, Paths> = Effect.gen(function* () {
  const paths = yield* Paths
  const env = { ...process.env, ...pinnedEnvironment(paths) }
  const check = (node: string, launcher: string) =>
    Effect.either(execute([node, launcher, "daemon", "--check"], { env, cwd: "/" }))
  const [serviceNode, launcher] = process.env.C3_SERVICE ? yield* installedCommand : []
  if (serviceNode && launcher && Either.isRight(yield* check(serviceNode, launcher)))
    return void (nextNode = undefined)
  let reason: string | undefined
  for (const node of nodesAtHand(paths, paths.launcher)) {
    const result = yield* check(node, paths.launcher)
    if (Either.isRight(result))
      return void (nextNode = process.env.C3_SERVICE && !serviceNode ? undefined : node)
    reason ??= preview(result.left.message, 400)
  }
  reason ??= `${process.execPath} is gone, and no other Node was found. Install Node, then run: c3 stop && c3 start`
  return yield* refuse(`c3 would not come back, so it keeps running. ${reason}`)
})

/** Ends the process. For a restart it first starts the next broker, with this one's environment or the latest recorded one. */
export const exit = (paths: Paths["Type"], ending: Ending, code = 0): never => {
  if (ending === "stop") return process.exit(code)
  const { C3_SERVICE, ...env } = process.env
  if (C3_SERVICE && !nextNode) return process.exit(RESTART_ME)
  const own = env.C3_RECORDED ? undefined : { ...env, ...pinnedEnvironment(paths) }
  spawnDaemon(paths, paths.launcher, own, nextNode)
  return process.exit(C3_SERVICE ? 0 : code)
}

/** A plain timer, because an Effect's timeout waits for uninterruptible work. Arming it again never extends it. */
export const armWatchdog = (paths: Paths["Type"], seconds: number, ending: Ending): void => {
  const at = Math.min(watchdog?.at ?? Infinity, Date.now() + seconds * 1000)
  clearTimeout(watchdog?.timer)
  const fire = (): void => {
    try {
      const line = `${new Date().toISOString()} ERROR The watchdog ended a ${ending} that was stuck\n`
      appendFileSync(logFile(paths), line)
    } finally {
      exit(paths, ending, 2)
    }
  }
  watchdog = { at, timer: setTimeout(fire, at - Date.now()).unref() }
}
