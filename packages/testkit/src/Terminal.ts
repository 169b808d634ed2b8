import { execFile } from "node:child_process"
import { existsSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as pause } from "node:timers/promises"
import { promisify } from "node:util"
import { eventually } from "./Waiting.ts"

export interface TerminalOptions {
  readonly command: readonly [program: string, ...args: Array<string>]
  readonly cwd: string
  /** The program's whole environment, apart from what tmux itself sets. Its PATH must hold tmux. */
  readonly env: Readonly<Record<string, string>>
}

/** A program in a real terminal: a tmux server of its own, on a private socket. */
export interface Terminal {
  readonly pid: number
  /** The text now on the screen. Once the program has exited, also what has scrolled off it. */
  screen(): Promise<string>
  /** Gives the screen once it matches. Fails, showing the screen, if it never does. */
  waitFor(expected: string | RegExp | ((screen: string) => boolean)): Promise<string>
  /** Presses keys by their tmux names, such as `Enter`, `Escape` or `C-c`. */
  press(...keys: Array<string>): Promise<void>
  /** Presses a key until the dialog with this text has gone, since a new dialog may ignore keys. */
  answer(dialog: string, key: string): Promise<void>
  /** Types one line, waits until the program shows it, and presses Enter. */
  enter(line: string): Promise<void>
  /** Waits until the program has exited. */
  exited(): Promise<unknown>
  /** Hangs up, and waits until the program has gone. Closing again does nothing. */
  close(): Promise<void>
}

const PATIENCE_MS = 20_000
const LOOK_EVERY_MS = 50
const PRESS_AGAIN_MS = 4000

const isRunning = (pid: number): boolean => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

export const openTerminal = async ({ command, cwd, env }: TerminalOptions): Promise<Terminal> => {
  const folder = mkdtempSync(join(tmpdir(), "c3-tmux-"))
  const tmux = async (...args: Array<string>): Promise<string> => {
    const own = ["-u", "-f", "/dev/null", "-S", join(folder, "socket")]
    return (await promisify(execFile)("tmux", [...own, ...args], { env, cwd })).stdout
  }
  const options = ["set", "-g", "remain-on-exit", "on", ";", "set", "-s", "escape-time", "0", ";"]
  const session = ["new-session", "-d", "-x", "160", "-y", "60", "-P", "-F", "#{pane_pid} #{pid}"]
  // tmux hands a command of one word to a shell; `env` keeps it a plain program.
  const [pane, server] = (await tmux(...options, ...session, "env", ...command)).split(" ")
  const pid = Number(pane)

  const screen = (): Promise<string> =>
    tmux("if-shell", "-F", "#{pane_dead}", "capture-pane -p -J -S -", "capture-pane -p -J")
  const waitFor: Terminal["waitFor"] = async (expected) => {
    const matches = (text: string): boolean =>
      typeof expected === "string"
        ? text.includes(expected)
        : expected instanceof RegExp
          ? expected.test(text)
          : expected(text)
    const deadline = Date.now() + PATIENCE_MS
    for (;;) {
      const text = await screen()
      if (matches(text)) return text
      if (Date.now() > deadline) throw new Error(`The terminal never showed ${String(expected)}:\n${text}`)
      await pause(LOOK_EVERY_MS)
    }
  }
  const press = async (...keys: Array<string>): Promise<void> => {
    await tmux("send-keys", ...keys)
  }
  // tmux 3.3 often misses its program's exit, and leaves a zombie. This signal makes it look again.
  const hasExited = (): boolean => {
    if (isRunning(pid) && isRunning(Number(server))) process.kill(Number(server), "SIGCHLD")
    return !isRunning(pid)
  }

  return {
    pid,
    screen,
    waitFor,
    press,
    answer: async (dialog, key) => {
      const gone = async (): Promise<boolean> => !(await screen()).includes(dialog)
      await waitFor(dialog)
      await eventually(() => press(key).then(() => eventually(gone, { timeoutMs: PRESS_AGAIN_MS })), {
        what: `the dialog "${dialog}" to close`,
      })
    },
    enter: async (line) => {
      const before = await screen()
      await press("-l", "--", line)
      // An Enter that arrives together with the text would be taken as part of a paste.
      await waitFor((text) => text !== before && text.includes(line.slice(-40)))
      await press("Enter")
    },
    exited: () => eventually(hasExited, { what: "the terminal's program to exit" }),
    close: async () => {
      if (!existsSync(folder)) return
      if (isRunning(pid)) process.kill(pid, "SIGHUP")
      const deadline = Date.now() + 5000
      while (!hasExited() && Date.now() < deadline) await pause(LOOK_EVERY_MS)
      if (isRunning(pid)) process.kill(pid, "SIGKILL")
      await tmux("kill-server")
      rmSync(folder, { recursive: true, force: true })
    },
  }
}
