// Starts and signals child processes in the same way on every system.
import crossSpawn from "cross-spawn"
import { type ChildProcess, spawn, type SpawnOptions } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { findProgram } from "../Programs.ts"
import { ON_WINDOWS } from "./Platform.ts"

/** The last line of the `.cmd` file that npm or pnpm writes for a package's program. */
const SHIM_TARGET = /"%(?:dp0%|~dp0)\\([^"%]+)"\s+%\*\s*\)?\s*$/

/** What a package's `.cmd` file runs. cmd.exe could pass it neither a line break nor over 8,191 characters. */
const behindShim = (shim: string): readonly [string, ...Array<string>] | undefined => {
  const text = existsSync(shim) ? readFileSync(shim, "utf8") : ""
  const target = SHIM_TARGET.exec(text)?.[1]
  if (target === undefined) return undefined
  const path = join(dirname(shim), target)
  if (/\.exe$/i.test(path)) return [path]
  return text.includes("\\node.exe") ? [process.execPath, path] : undefined
}

const startOnWindows = (program: string, args: ReadonlyArray<string>, given: SpawnOptions): ChildProcess => {
  // A detached child would have no console, so each program that it started would open a window.
  const options = { ...given, detached: false, windowsHide: true }
  // Left to itself, Windows looks in the working folder first, where an agent could have put a `git.exe`.
  const path = /[\\/]/.test(program)
    ? program
    : (findProgram(program, given.env ?? process.env) ??
      join(process.env.SystemRoot ?? "C:\\Windows", "System32", program))
  // With /s, cmd.exe takes the rest of its command line as it is.
  if (/\\cmd\.exe$/i.test(path) && args.includes("/s"))
    return spawn(path, args, { ...options, windowsVerbatimArguments: true })
  if (!/\.(cmd|bat)$/i.test(path)) return spawn(path, args, options)
  const [target, ...leading] = behindShim(path) ?? []
  return target ? spawn(target, [...leading, ...args], options) : crossSpawn(path, args, options)
}

/** Node's `spawn`, but on Windows it also starts `.cmd` files, opens no window and ignores `detached`. */
export const startProcess = (ON_WINDOWS ? startOnWindows : spawn) as typeof spawn

/** Windows has neither signals nor groups, so a tree is ended at once. taskkill finds it through its root. */
const taskkill = (pid: number): Promise<unknown> =>
  new Promise((resolve) =>
    startOnWindows("taskkill", ["/pid", String(pid), "/t", "/f"], { stdio: "ignore", timeout: 10_000 })
      .on("error", resolve)
      .on("exit", resolve),
  )

/** Signals the group that this process leads. */
export const signalGroup = (pid: number | undefined, signal: NodeJS.Signals): void => {
  if (!pid) return
  if (ON_WINDOWS) return void taskkill(pid)
  try {
    process.kill(-pid, signal)
  } catch {
    // It has already ended.
  }
}

/** Signals a child, or the group of one that was started `detached`. On Windows it ends the child's tree. */
export const signalChild = (child: ChildProcess, signal: NodeJS.Signals, isDetached: boolean): void => {
  if (!ON_WINDOWS) return isDetached ? signalGroup(child.pid, signal) : void child.kill(signal)
  // Once it has ended, its pid may be another's.
  if (child.pid !== undefined && child.exitCode === null && child.signalCode === null)
    void taskkill(child.pid).then(() => child.kill())
}
