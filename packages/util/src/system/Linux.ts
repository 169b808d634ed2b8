// Linux: /proc, GNU programs and systemd.
import { Effect } from "effect"
import { existsSync, realpathSync } from "node:fs"
import { readFile, readlink } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { runProgram } from "../Processes.ts"
import type { Service, ServiceSpec, SystemCalls } from "./Ports.ts"
import { posix, QUICK_ANSWER_MS } from "./Posix.ts"

const unitWord = (text: string): string =>
  `"${text.replace(/[\\"]/g, "\\$&").replaceAll("%", "%%").replaceAll("\n", "\\n")}"`

const unitCommand = (node: string, launcher: string): string =>
  `${unitWord(node)} ${unitWord(launcher).replaceAll("$", "$$$$")}`

const systemctl = (...args: Array<string>) => runProgram(["systemctl", "--user", ...args])

const systemd = ({ node, launcher, env, configHome, user, hasUsualFolders }: ServiceSpec): Service => {
  const path = join(configHome, "systemd", "user", "c3.service")
  const text = `[Unit]
Description=c3 broker
StartLimitIntervalSec=0

[Service]
ExecStart=${unitCommand(node, launcher)} daemon
ExecReload=kill -HUP $MAINPID
${Object.entries(env)
  .map(([name, value]) => `Environment=${unitWord(`${name}=${value}`)}`)
  .join("\n")}
Restart=on-failure
RestartSec=100ms
TimeoutStopSec=20
# An update must outlive the restart that it asks for. The broker ends its own agents.
KillMode=process

[Install]
WantedBy=default.target
`
  return {
    kind: "systemd user unit",
    manager: "systemctl",
    // Home Manager links the unit into the Nix store.
    isFromNix: hasUsualFolders && existsSync(path) && realpathSync(path).startsWith("/nix/store/"),
    files: [{ path, text }],
    commandText: unitCommand,
    reload: systemctl("daemon-reload"),
    enable: Effect.zipRight(systemctl("daemon-reload"), systemctl("enable", "c3.service")),
    start: systemctl("start", "c3.service"),
    disable: systemctl("disable", "--now", "c3.service"),
    isRunning: Effect.match(systemctl("is-active", "c3.service"), {
      onSuccess: (state) => state.startsWith("active"),
      onFailure: () => false,
    }),
    advice: `To keep it running while you are logged out: loginctl enable-linger ${user.name}`,
  }
}

export const linux: SystemCalls = {
  ...posix,
  commandLineOf: (pid) =>
    Effect.promise(() =>
      readFile(`/proc/${pid}/cmdline`, "utf8").then(
        (line) => line.replaceAll("\0", " ").trim(),
        () => "",
      ),
    ),
  keepAwake: (pid) => {
    const about = ["--who=c3", "--why=A coding agent is working or waits for you"]
    const untilExit = ["tail", `--pid=${pid}`, "-f", "/dev/null"]
    // A session that is not at the machine's own screen may block only the sleep that comes from idleness.
    return ["idle:sleep", "idle"].map((what) => ["systemd-inhibit", `--what=${what}`, ...about, ...untilExit])
  },
  cloneFolder: (from, to) => ["cp", "-RPp", "--reflink=auto", from, to],
  // This holds whatever happened to the folders on the way.
  pathOfOpenFile: (descriptor) => readlink(`/proc/self/fd/${descriptor}`),
  tempFolders: () => [tmpdir()],
  sessionSshAgent: (env) =>
    Effect.map(
      runProgram(["systemctl", "--user", "show-environment"], { env, timeout: QUICK_ANSWER_MS }),
      (said) => /^SSH_AUTH_SOCK=(.*)$/m.exec(said)?.[1],
    ),
  service: (spec) => Effect.sync(() => systemd(spec)),
}
