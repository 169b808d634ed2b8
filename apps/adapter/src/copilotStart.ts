// How Copilot CLI was started. It tells an extension nothing of that, so this reads its command line.
import { execFileSync } from "node:child_process"
import { readFileSync, readlinkSync } from "node:fs"

const NO_TERMINAL = /^(-p|--(prompt|acp|server|headless|stdio)(=.*)?)$/s

const orElse = <Value>(read: () => Value, fallback: () => Value): Value => {
  try {
    return read()
  } catch {
    return fallback()
  }
}

/** Where the system shows no command line, as on Windows, it counts as a plain terminal. */
export const howStarted = (pid: number) => {
  const fromPs = (): Array<string> =>
    execFileSync("ps", ["-ww", "-o", "args=", "-p", String(pid)], { stdio: ["ignore", "pipe", "ignore"] })
      .toString()
      .split(/\s+/)
  const args = orElse(
    () => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0"),
    () => orElse(fromPs, () => []),
  )
  const readsKeyboard = orElse(
    () => /^\/dev\/(pts|tty)/.test(readlinkSync(`/proc/${pid}/fd/0`)),
    () => true,
  )
  return {
    isTerminal: readsKeyboard && !args.some((word) => NO_TERMINAL.test(word)),
    /** Copilot still calls its approvals manual then. */
    allowsAllTools:
      args.includes("--allow-all-tools") ||
      /^\s*(true|1|yes|on|y)\s*$/i.test(process.env.COPILOT_ALLOW_ALL ?? ""),
  }
}
