// Windows: PowerShell, Git's bash or cmd.exe, and the Task Scheduler.
import { Effect, Schema } from "effect"
import { existsSync } from "node:fs"
import { realpath } from "node:fs/promises"
import { tmpdir } from "node:os"
import { dirname, join, win32 } from "node:path"
import { type CommandLine, runProgram } from "../Processes.ts"
import { findProgram } from "../Programs.ts"
import { xmlText } from "../Text.ts"
import type { Environment, ProcessEntry, Service, ServiceSpec, ShellCall, SystemCalls } from "./Ports.ts"
import { signalChild } from "./Spawn.ts"

const powershell = (script: string): CommandLine => [
  "powershell",
  "-NoProfile",
  "-NonInteractive",
  "-Command",
  script,
]

const ProcessList = Schema.parseJson(
  Schema.Array(
    Schema.Struct({
      ProcessId: Schema.Number,
      ParentProcessId: Schema.Number,
      /** Null for the system's processes and those of other users. */
      CommandLine: Schema.NullOr(Schema.String),
    }),
  ),
)

const listProcesses = (filter: string): Effect.Effect<ReadonlyArray<ProcessEntry>> => {
  const found = `Get-CimInstance Win32_Process ${filter} | Select-Object ProcessId,ParentProcessId,CommandLine`
  return runProgram(
    powershell(`[Console]::OutputEncoding = [Text.Encoding]::UTF8; ConvertTo-Json @(${found})`),
  ).pipe(
    // Trimming also removes a byte order mark.
    Effect.flatMap((said) => Schema.decode(ProcessList)(said.trim())),
    Effect.map((list) =>
      list.map((it) => ({
        pid: it.ProcessId,
        parent: it.ParentProcessId,
        commandLine: it.CommandLine ?? "",
      })),
    ),
    Effect.orElseSucceed(() => []),
  )
}

/** The bash of Git for Windows. The `bash` on PATH is usually WSL's, which runs on another file system. */
const bash = (command: string, env: Environment): ShellCall | undefined => {
  const git = findProgram("git", env)
  const path = ["..", "../.."]
    .flatMap((up) => (git ? join(dirname(git), up, "bin", "bash.exe") : []))
    .find((it) => existsSync(it))
  if (path === undefined) return undefined
  // In an argument, bash's start-up would alter the command's backslashes.
  return { line: [path, "-c", 'exec 2>&1 </dev/null; eval "$C3_COMMAND"'], env: { C3_COMMAND: command } }
}

/** cmd.exe would drop every line but the first. */
const cmd = (command: string): ShellCall => ({
  line: [
    "cmd",
    "/d",
    "/s",
    "/c",
    `"${command
      .trim()
      .split(/[\r\n]+/)
      .join(" && ")}"`,
  ],
})

/** Plain ASCII, since schtasks reads a file that is not UTF-16 in the local code page. */
const xml = (text: string): string =>
  xmlText(text).replace(/[^ -~]/gu, (character) => `&#${character.codePointAt(0)};`)

const scheduledTask = ({ node, launcher, env, state, user }: ServiceSpec): Service => {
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
    manager: "schtasks",
    isFromNix: false,
    files: [
      { path: task, text },
      { path: script, text: `${lines.join("\r\n")}\r\n` },
    ],
    commandText,
    enable: runProgram(["schtasks", "/create", "/tn", "c3", "/xml", task, "/f"]),
    start: runProgram(["schtasks", "/run", "/tn", "c3"]),
    disable: runProgram(["schtasks", "/delete", "/tn", "c3", "/f"]),
    // schtasks would answer in the person's language.
    isRunning: Effect.match(runProgram(powershell("(Get-ScheduledTask c3).State")), {
      onSuccess: (said) => said.includes("Running"),
      onFailure: () => false,
    }),
  }
}

/** ES_CONTINUOUS with ES_SYSTEM_REQUIRED, which lasts until the thread ends. */
const STAY_AWAKE = 0x80000001
const POWER_CALL =
  '[DllImport("kernel32.dll")] public static extern uint SetThreadExecutionState(uint flags);'

export const windows: SystemCalls = {
  processes: listProcesses(""),
  commandLineOf: (pid) =>
    Effect.map(listProcesses(`-Filter 'ProcessId=${pid}'`), ([it]) => it?.commandLine ?? ""),
  // If the broker is killed, Windows ends its children, but not theirs.
  watchTree: (child) =>
    Effect.async((resume) => {
      if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null)
        return resume(Effect.void)
      child.once("exit", () => resume(Effect.void))
      signalChild(child, "SIGKILL", true)
    }),
  shell: (command, env) => bash(command, env) ?? cmd(command),
  bash,
  keepAwake: (pid) => [
    powershell(
      `(Add-Type -Name Power -MemberDefinition '${POWER_CALL}' -PassThru)::SetThreadExecutionState(${STAY_AWAKE}); Wait-Process -Id ${pid}`,
    ),
  ],
  pathOfOpenFile: (_, path) => realpath(path),
  tempFolders: () => [tmpdir()],
  // Its ssh finds the agent at a fixed pipe.
  sessionSshAgent: () => Effect.succeed(undefined),
  service: (spec) => Effect.sync(() => scheduledTask(spec)),
}
