// The files and commands that make the broker a service under systemd, launchd and Windows.
import { join, win32 } from "node:path"

interface ServiceSpec {
  readonly node: string
  readonly launcher: string
  /** The daemon's whole environment. */
  readonly env: Readonly<Record<string, string>>
  readonly home: string
  readonly configHome: string
  readonly state: string
  readonly startLog: string
  readonly user: { readonly name: string; readonly uid: number }
}

type CommandLine = readonly [string, ...Array<string>]

/** One system's way to keep a program running. Each only restarts it: the daemon adds the crash backoff. */
export interface ServiceDefinition {
  readonly kind: string
  readonly files: ReadonlyArray<{ readonly path: string; readonly text: string }>
  /** The Node and the launcher, quoted as the files have them. */
  readonly commandText: (node: string, launcher: string) => string
  /** Makes the manager read a changed definition. Without it, that happens at the next login. */
  readonly reload?: CommandLine
  readonly enable: ReadonlyArray<CommandLine>
  readonly start: CommandLine
  readonly disable: CommandLine
  /** The service runs if this succeeds and prints a match. */
  readonly probe: readonly [CommandLine, RegExp]
  readonly advice?: string
}

const unitWord = (text: string): string =>
  `"${text.replace(/[\\"]/g, "\\$&").replaceAll("%", "%%").replaceAll("\n", "\\n")}"`

const unitCommand = (node: string, launcher: string): string =>
  `${unitWord(node)} ${unitWord(launcher).replaceAll("$", "$$$$")}`
const RELOAD_UNITS: CommandLine = ["systemctl", "--user", "daemon-reload"]

const systemd = ({ node, launcher, env, configHome, user }: ServiceSpec): ServiceDefinition => ({
  kind: "systemd user unit",
  files: [
    {
      path: join(configHome, "systemd", "user", "c3.service"),
      text: `[Unit]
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
`,
    },
  ],
  commandText: unitCommand,
  reload: RELOAD_UNITS,
  enable: [RELOAD_UNITS, ["systemctl", "--user", "enable", "c3.service"]],
  start: ["systemctl", "--user", "start", "c3.service"],
  disable: ["systemctl", "--user", "disable", "--now", "c3.service"],
  probe: [["systemctl", "--user", "is-active", "c3.service"], /^active/],
  advice: `To keep it running while you are logged out: loginctl enable-linger ${user.name}`,
})

const xml = (text: string): string => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)

const plistCommand = (node: string, launcher: string): string =>
  `<string>${xml(node)}</string><string>${xml(launcher)}</string>`

const launchd = ({ node, launcher, env, home, startLog, user }: ServiceSpec): ServiceDefinition => {
  const path = join(home, "Library", "LaunchAgents", "c3.broker.plist")
  const target = `gui/${user.uid}/c3.broker`
  const text = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>c3.broker</string>
  <key>ProgramArguments</key>
  <array>${plistCommand(node, launcher)}<string>daemon</string></array>
  <key>EnvironmentVariables</key>
  <dict>
${Object.entries(env)
  .map(([name, value]) => `    <key>${xml(name)}</key><string>${xml(value)}</string>`)
  .join("\n")}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>1</integer>
  <key>StandardErrorPath</key><string>${xml(startLog)}</string>
</dict>
</plist>
`
  return {
    kind: "launchd agent",
    files: [{ path, text }],
    commandText: plistCommand,
    enable: [["launchctl", "bootstrap", `gui/${user.uid}`, path]],
    start: ["launchctl", "kickstart", target],
    disable: ["launchctl", "bootout", target],
    probe: [["launchctl", "print", target], /state = running/],
  }
}

const scheduledTask = ({ node, launcher, env, state, user }: ServiceSpec): ServiceDefinition => {
  const script = win32.join(state, "service.cmd")
  const task = win32.join(state, "service.xml")
  const literal = (text: string): string => text.replaceAll("%", "%%").replace(/["\r\n]/g, "")
  const commandText = (...words: Array<string>): string => words.map((word) => `"${literal(word)}"`).join(" ")
  // A task has no environment of its own and restarts only once a minute, so a script does both.
  const lines = [
    "@echo off",
    "chcp 65001 >nul",
    ...Object.entries(env).map(([name, value]) => `set "${name}=${literal(value)}"`),
    ":again",
    `${commandText(node, launcher)} daemon`,
    `if not "%errorlevel%"=="0" (ping -n 2 127.0.0.1 >nul & goto again)`,
  ]
  const text = `<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>${xml(user.name)}</UserId></LogonTrigger></Triggers>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions>
    <Exec><Command>conhost.exe</Command><Arguments>--headless cmd.exe /d /c "${xml(script)}"</Arguments></Exec>
  </Actions>
</Task>
`
  return {
    kind: "scheduled task",
    files: [
      { path: task, text },
      { path: script, text: `${lines.join("\r\n")}\r\n` },
    ],
    commandText,
    enable: [["schtasks", "/create", "/tn", "c3", "/xml", task, "/f"]],
    start: ["schtasks", "/run", "/tn", "c3"],
    disable: ["schtasks", "/delete", "/tn", "c3", "/f"],
    probe: [["powershell", "-NoProfile", "-Command", "(Get-ScheduledTask c3).State"], /Running/],
  }
}

export const defineService = (platform: NodeJS.Platform, spec: ServiceSpec): ServiceDefinition =>
  (platform === "darwin" ? launchd : platform === "win32" ? scheduledTask : systemd)(spec)
