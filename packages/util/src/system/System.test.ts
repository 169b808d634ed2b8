// The outputs here follow the programs' manuals and public reports. None was recorded on a Mac or on Windows.
import { Sandbox } from "@c3/testkit/Sandbox"
import { Effect } from "effect"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { ancestorPids, commandLineOf, System } from "./System.ts"

/** Runs an effect on a system whose one program prints this. */
const withOutput = (system, program, output) => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  writeFileSync(join(box.root, "output"), output)
  writeFileSync(join(box.bin, program), `#!/bin/sh\ncat ${box.root}/output\n`, { mode: 0o755 })
  vi.stubEnv("PATH", box.env.PATH)
  return (effect) => Effect.runPromise(Effect.provide(effect, System.layer(system)))
}

test("reads this machine's processes", async () => {
  expect((await Effect.runPromise(ancestorPids(process.pid)))[0]).toBe(process.ppid)
  expect(await Effect.runPromise(commandLineOf(process.pid))).toContain("node")
  expect(await Effect.runPromise(commandLineOf(2 ** 30))).toBe("")
})

test("reads macOS's ps, where a command line may hold spaces and numbers", async () => {
  const run = withOutput(
    "macOS",
    "ps",
    `    1     0 /sbin/launchd
  612     1 /Applications/Visual Studio Code.app/Contents/MacOS/Electron
48211   612 -zsh
48260 48211 sleep 48211 48300
48300 48211 <defunct>
`,
  )
  expect(await run(ancestorPids(48260))).toEqual([48211, 612, 1])
  expect(await run(Effect.flatMap(System, (it) => it.processes))).toContainEqual({
    pid: 612,
    parent: 1,
    commandLine: "/Applications/Visual Studio Code.app/Contents/MacOS/Electron",
  })
})

test.for([
  [
    "/private/tmp/com.apple.launchd.a1B2c3D4e5/Listeners\n",
    "/private/tmp/com.apple.launchd.a1B2c3D4e5/Listeners",
  ],
  ["", undefined],
])("asks launchd for the SSH agent", async ([output, socket]) => {
  const run = withOutput("macOS", "launchctl", output)
  expect(await run(Effect.flatMap(System, (it) => it.sessionSshAgent({ PATH: process.env.PATH! })))).toBe(
    socket,
  )
})

test("reads PowerShell's list, where a dead parent's pid may have gone to its own descendant", async () => {
  const list = [
    { ProcessId: 4, ParentProcessId: 0, CommandLine: null },
    { ProcessId: 900, ParentProcessId: 7100, CommandLine: "C:\\Windows\\Explorer.EXE" },
    { ProcessId: 7100, ParentProcessId: 900, CommandLine: '"C:\\Program Files\\nodejs\\node.exe" Zoë.js' },
    { ProcessId: 8200, ParentProcessId: 7100, CommandLine: "cmd" },
  ]
  const run = withOutput(
    "windows",
    "powershell",
    `\uFEFF${JSON.stringify(list, null, 4).replaceAll("\n", "\r\n")}\r\n`,
  )
  expect(await run(ancestorPids(8200))).toEqual([7100, 900])
  expect(await withOutput("windows", "powershell", "Access denied")(ancestorPids(8200))).toEqual([])
})
