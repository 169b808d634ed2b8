import { Changes, type WaitOptions } from "@c3/fake-telegram/Changes"
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { eventually } from "./Waiting.ts"

export const CHECKOUT = fileURLToPath(new URL("../../..", import.meta.url))
export const LAUNCHER = join(CHECKOUT, "bin", "c3.cjs")

export interface RunOptions {
  /** Added to the sandbox's variables; `undefined` removes one. */
  readonly env?: Readonly<Record<string, string | undefined>>
  readonly cwd?: string
}

export interface Finished {
  /** Null when a signal ended it. */
  readonly code: number | null
  readonly stdout: string
  readonly stderr: string
}

/** A process that a sandbox started, and what it has printed so far. */
export class Running {
  stdout = ""
  stderr = ""
  readonly child: ChildProcessWithoutNullStreams
  readonly finished: Promise<Finished>
  readonly #exited: Promise<unknown>
  readonly #changes = new Changes()
  #over = false

  constructor(child: ChildProcessWithoutNullStreams) {
    this.child = child
    for (const stream of ["stdout", "stderr"] as const)
      child[stream].setEncoding("utf8").on("data", (text: string) => {
        this[stream] += text
        this.#changes.announce()
      })
    // A program may exit without reading its input.
    child.stdin.on("error", () => {})
    child.on("error", (error) => (this.stderr += String(error)))
    this.finished = new Promise((resolve) =>
      child.on("close", (code) => {
        this.#over = true
        this.#changes.announce()
        resolve({ code, stdout: this.stdout, stderr: this.stderr })
      }),
    )
    this.#exited = Promise.race([this.finished, new Promise((resolve) => child.on("exit", resolve))])
  }

  /** Waits for stdout to match. Fails at once if the process ends first. */
  waitFor(pattern: RegExp, options?: WaitOptions): Promise<RegExpMatchArray> {
    const output = (): string => `stdout:\n${this.stdout}\nstderr:\n${this.stderr}`
    const check = (): RegExpMatchArray | null => {
      const found = this.stdout.match(pattern)
      if (!found && this.#over) throw new Error(`The process ended without printing ${pattern}\n${output()}`)
      return found
    }
    return this.#changes.until(check, output, { what: String(pattern), ...options })
  }

  /** Sends the signal, and waits for the exit. */
  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.child.kill(signal)
    await this.#exited
  }
}

const isAlive = (pid: number): boolean => {
  try {
    process.kill(pid, 0)
    // Where nothing reaps orphans, as in many containers, a dead daemon lingers as a zombie.
    return !existsSync("/proc/self") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
  } catch {
    return false
  }
}

/** Kills each process that works in this folder, and gives their ids. It finds none where there is no /proc. */
const killInside = (folder: string): Array<string> =>
  (existsSync("/proc/self") ? readdirSync("/proc") : []).filter((pid) => {
    try {
      const isInside = /^\d+$/.test(pid) && `${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${folder}/`)
      return isInside && process.kill(Number(pid), "SIGKILL")
    } catch {
      return false
    }
  })

/** A private home for whole processes. Nothing of the caller's environment reaches them. */
export class Sandbox {
  /** Directly under /tmp, because a socket's path is limited to about 100 bytes. */
  readonly root = realpathSync(mkdtempSync("/tmp/c3t-"))
  readonly home = this.folder("home")
  readonly c3Home = this.folder("c3")
  /** First on PATH. Node's own folder is left off it, as globally installed hosts live there. */
  readonly bin = this.folder("bin")
  readonly configFile = join(this.c3Home, "mappings.json")
  readonly env: Record<string, string> = {
    PATH: `${this.bin}:/usr/bin:/bin`,
    HOME: this.home,
    C3_HOME: this.c3Home,
    XDG_RUNTIME_DIR: this.folder("run"),
    TMPDIR: this.folder("tmp"),
  }
  readonly #cleanups: Array<() => unknown> = []

  constructor() {
    symlinkSync(process.execPath, join(this.bin, "node"))
  }

  /** Makes a folder inside the sandbox, and gives its path. */
  folder(name: string): string {
    const path = join(this.root, name)
    mkdirSync(path, { recursive: true, mode: 0o700 })
    return path
  }

  /** A string is written as it is, so that a test can break the file. */
  writeConfig(config: object | string): void {
    const text = typeof config === "string" ? config : JSON.stringify(config, null, 2)
    writeFileSync(this.configFile, text, { mode: 0o600 })
  }

  /** The daemon's log so far. */
  get log(): string {
    const path = join(this.c3Home, "state", "broker.log")
    return existsSync(path) ? readFileSync(path, "utf8") : ""
  }

  /** The pid of this sandbox's daemon, whoever started it, while it lives. */
  get daemonPid(): number | undefined {
    const path = join(this.c3Home, "run", "c3-broker.pid")
    const pid = existsSync(path) ? Number.parseInt(readFileSync(path, "utf8")) : 0
    return pid > 1 && pid !== process.pid && isAlive(pid) ? pid : undefined
  }

  /** Starts any program. `close` ends it. */
  spawn(command: string, args: ReadonlyArray<string>, { env, cwd = this.home }: RunOptions = {}): Running {
    const running = new Running(spawn(command, args, { cwd, env: { ...this.env, ...env } }))
    this.onClose(() => running.kill())
    return running
  }

  /** Starts `c3 ARGS`, with its stdin left open. */
  start(args: ReadonlyArray<string>, options?: RunOptions): Running {
    return this.spawn(process.execPath, [LAUNCHER, ...args], options)
  }

  /** Runs `c3 ARGS` to its end. */
  run(
    args: ReadonlyArray<string>,
    options: RunOptions & { readonly stdin?: string } = {},
  ): Promise<Finished> {
    const running = this.start(args, options)
    running.child.stdin.end(options.stdin)
    return running.finished
  }

  /** Runs `c3 ARGS --json`, which must succeed, and parses what it prints. */
  async json<A = unknown>(...args: ReadonlyArray<string>): Promise<A> {
    const { code, stdout, stderr } = await this.run([...args, "--json"])
    if (code !== 0) throw new Error(`c3 ${args.join(" ")} exited with ${code}\n${stdout}${stderr}`)
    return JSON.parse(stdout) as A
  }

  async startDaemon(options?: RunOptions): Promise<Running> {
    const daemon = this.start(["daemon"], options)
    await daemon.waitFor(/^c3 is running/m)
    return daemon
  }

  /** Signals the daemon in the pid file, if one lives, and waits until it is gone. */
  async killDaemon(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    const pid = this.daemonPid
    if (pid === undefined) return
    process.kill(pid, signal)
    await eventually(() => !isAlive(pid), { what: `the daemon to exit on ${signal}` })
  }

  /** Cleanups run newest first. */
  onClose(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup)
  }

  /** Ends what it started before the daemon, since a live adapter would start another. */
  async close(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup()
    await this.killDaemon()
    // What a killed daemon started ends a little later, and may write files as it does.
    await eventually(() => killInside(this.root).length === 0, { what: "the sandbox's processes to end" })
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 })
  }
}
