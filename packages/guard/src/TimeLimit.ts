// Bounds a synchronous check, such as a person's regular expression, so that it cannot hold the event loop.
import { createContext, Script } from "node:vm"

const LIMIT_MS = 60
const ATTEMPTS = 5

// Only V8 can stop a regular expression in mid-match, and it does so for a script that has a timeout.
const script = new Script("check()")
let context: { check?: () => unknown } | undefined

const isTimeout = (error: unknown): boolean =>
  (error as NodeJS.ErrnoException | undefined)?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT"

/** Returns the result of `check`, or `late` if it takes too long. It may be stopped anywhere, so it must change nothing. */
export const withinTimeLimit = <A>(check: () => A, late: A): A => {
  context ??= createContext()
  context.check = check
  const start = process.cpuUsage()
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    try {
      return script.runInContext(context, { timeout: LIMIT_MS }) as A
    } catch (error) {
      if (!isTimeout(error)) throw error
    }
    // On a busy machine the time may have gone to other processes, which says nothing about the check.
    const { user, system } = process.cpuUsage(start)
    if ((user + system) / 1000 > LIMIT_MS / 2) break
  }
  return late
}
