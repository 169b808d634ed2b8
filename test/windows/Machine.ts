// A Windows account under Wine: a private profile whose path has a space and an accent, and c3 installed.
import { pairedConfig } from "@c3/fake-telegram/PairedConfig"
import { StandIn } from "@c3/fake-telegram/StandIn"
import { McpHost } from "@c3/testkit/McpHost"
import { Sandbox } from "@c3/testkit/Sandbox"
import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { onTestFinished } from "vitest"
import { C3, NODE, toWindows, WINE_ENV } from "./wine/prefix.mjs"

const here = (name: string): string => join(import.meta.dirname, name)

export const NODE_EXE = toWindows(join(NODE, "node.exe"))
export const LAUNCHER = toWindows(join(C3, "bin", "c3.cjs"))

interface Options {
  readonly env?: Record<string, string | undefined>
  readonly cwd?: string
  readonly verbatim?: boolean
}

/** Its paths are this machine's. `toWindows` gives the ones that c3 sees. */
export class Machine {
  readonly box = new Sandbox()
  readonly home: string
  readonly c3Home: string
  readonly env: Record<string, string>

  constructor(name = "Zoë at work") {
    this.home = this.box.folder(name)
    this.c3Home = join(this.home, "c3")
    this.env = {
      Path: [
        toWindows(this.box.folder("programs")),
        toWindows(NODE),
        "C:\\windows\\system32",
        "C:\\windows\\system32\\WindowsPowerShell\\v1.0",
      ].join(";"),
      PATHEXT: ".COM;.EXE;.BAT;.CMD",
      SystemRoot: "C:\\windows",
      ComSpec: "C:\\windows\\system32\\cmd.exe",
      USERNAME: "zoe",
      USERPROFILE: toWindows(this.home),
      APPDATA: toWindows(join(this.home, "AppData", "Roaming")),
      LOCALAPPDATA: toWindows(join(this.home, "AppData", "Local")),
      TEMP: toWindows(this.box.folder("tmp")),
      C3_HOME: toWindows(this.c3Home),
    }
    this.program("taskkill.cmd", `@cscript //nologo "${toWindows(here("wine/taskkill.vbs"))}" %*\r\n`)
    onTestFinished(async ({ task }) => {
      if (task.result?.state === "fail") console.error(this.read("c3/state/broker.log"))
      // Ends every process of this prefix, the broker included.
      for (const flag of ["--kill", "--wait"]) spawnSync("wineserver", [flag], { env: WINE_ENV })
      await this.box.close()
    })
  }

  /** Empty if there is no such file in the profile. */
  read(name: string): string {
    return existsSync(join(this.home, name)) ? readFileSync(join(this.home, name), "utf8") : ""
  }

  write(name: string, text: string): void {
    mkdirSync(dirname(join(this.home, name)), { recursive: true })
    writeFileSync(join(this.home, name), text)
  }

  /** Puts a file on PATH. */
  program(name: string, text: string): void {
    writeFileSync(join(this.box.folder("programs"), name), text)
  }

  /** Installs a Node script as npm does, behind a `.cmd` file. */
  npmProgram(name: string, script: string): void {
    this.program(`${name}.cjs`, script)
    const shim = [
      "@ECHO off",
      "SET dp0=%~dp0",
      'IF EXIST "%dp0%\\node.exe" (SET "_prog=%dp0%\\node.exe") ELSE (SET "_prog=node")',
      `endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\\${name}.cjs" %*`,
    ]
    this.program(`${name}.cmd`, `${shim.join("\r\n")}\r\n`)
  }

  #relayed(line: ReadonlyArray<string>, { env, cwd = this.home, verbatim }: Options = {}) {
    const request = { line, cwd: toWindows(cwd), env: { ...this.env, ...env }, verbatim }
    return [here("wine/relay.mjs"), JSON.stringify(request)]
  }

  spawn(line: ReadonlyArray<string>, options?: Options) {
    return this.box.spawn(process.execPath, this.#relayed(line, options))
  }

  /** Runs a Windows program to its end. */
  exec(line: ReadonlyArray<string>, options: Options & { readonly stdin?: string } = {}) {
    const running = this.spawn(line, options)
    running.child.stdin.end(options.stdin)
    return running.finished
  }

  /** Runs `c3 ARGS`, which must succeed, and returns what it printed. */
  async c3(...args: ReadonlyArray<string>): Promise<string> {
    const { code, stdout, stderr } = await this.exec([NODE_EXE, LAUNCHER, ...args])
    if (code !== 0) throw new Error(`c3 ${args.join(" ")} exited with ${code}\n${stdout}${stderr}`)
    return stdout
  }

  /** An MCP client on `c3 adapter`, or on the command that an installer wrote. */
  host(line = [NODE_EXE, LAUNCHER, "adapter"], options?: Options & { readonly name?: string }) {
    return McpHost.start(this.box, {
      name: options?.name,
      command: [process.execPath, ...this.#relayed(line, options)],
    })
  }

  async isAlive(pid: number | string): Promise<boolean> {
    return (await this.exec([NODE_EXE, "-e", `process.kill(${pid}, 0)`])).code === 0
  }

  /** Ends the broker as Task Manager would. */
  async killBroker(): Promise<void> {
    await this.exec([NODE_EXE, "-e", `process.kill(${this.read("c3/run/c3-broker.pid").trim()})`])
  }

  async telegram(): Promise<StandIn> {
    const telegram = await StandIn.start()
    this.box.onClose(() => telegram.close())
    return telegram
  }

  /** Writes the config that setup would: an operator, their DM, and a forum with the topic `orchard`. */
  async paired(more: object = {}) {
    const telegram = await this.telegram()
    const operator = telegram.user("Operator", { username: "operator" })
    const [dm, forum] = [telegram.dm(operator, { started: true }), telegram.forum("Workshop", operator)]
    const topic = forum.createTopic("orchard")
    telegram.updates.dropPending()
    const config = pairedConfig(telegram, forum)
    config.channels.telegram.rate_limits = false
    this.write("c3/mappings.json", JSON.stringify({ ...config, board: false, ...more }))
    return { telegram, dm, topic }
  }
}
