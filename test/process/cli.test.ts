import { LAUNCHER, Sandbox } from "@c3/testkit/Sandbox"
import { World } from "@c3/testkit/World"
import { execFileSync } from "node:child_process"
import { readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

test("help and mistakes get plain sentences and the right exit codes", async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  const [help, leaf, flag, word, unknown, stopped, shim, bare] = await Promise.all(
    [
      ["--help"],
      ["queue", "export", "-h"],
      ["status", "--jsno"],
      ["topics", "extra"],
      ["stauts"],
      ["STATUS", "—json"],
      ["install-codex-shim"],
      ["install"],
    ].map((args) => box.run(args)),
  )
  expect(help).toMatchObject({ code: 0, stdout: expect.stringContaining("install HOST") })
  expect(leaf?.stdout).toMatch(/^Usage: c3 queue export \[TOPIC\][^]*--unsent/)
  expect(flag).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("no flag --jsno") })
  expect(word).toMatchObject({ code: 2, stderr: expect.stringContaining('"extra"') })
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean: c3 status") })
  expect(stopped).toMatchObject({ code: 1, stderr: "c3 is not set up. Run: c3 setup\n" })
  expect(shim).toMatchObject({ code: 2, stderr: expect.stringContaining("Run: c3 install codex\n") })
  expect(bare?.stderr).toMatch(/^c3 install needs HOST\./)
})

test("a toggle leaves the next word alone, an option needs a value, and -- ends the flags", async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  const [toggle, option, ended, borrowed] = await Promise.all(
    [
      ["trash", "delete", "--yes", "on"],
      ["logs", "--lines"],
      ["validate", "--", "--json"],
      ["setup", "--help"],
    ].map((args) => box.run(args)),
  )
  expect(toggle).toMatchObject({ code: 1, stderr: expect.stringContaining('"on"') })
  expect(option).toMatchObject({ code: 2, stderr: expect.stringContaining("--lines needs a value") })
  expect(ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/no file \S+--json/) })
  expect(borrowed?.stdout).toMatch(/--web [^]*--token [^]*--no-topics [^]*--hosts /)
})

test("one private daemon runs, stays stopped when told to, and refuses a newer database", async () => {
  const world = await World.start()
  onTestFinished(() => world.close())
  const pid = world.daemonPid
  expect(await world.run(["daemon"])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("already running"),
  })
  expect(world.daemonPid).toBe(pid)
  const mode = (path: string) => statSync(join(world.c3Home, path)).mode & 0o777
  expect(["state", "run", "mappings.json", "run/c3-mcp.sock"].map(mode)).toEqual([0o700, 0o700, 0o600, 0o600])

  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  expect(await world.run(["stop"])).toMatchObject({ code: 0 })
  expect((await host.call("topics")).text).toContain("c3 was stopped")
  expect(await world.json("queue", "list")).toEqual([])
  expect(world.daemonPid).toBeUndefined()
  expect(world.log).not.toContain(world.telegram.token)
  await host.close()

  const database = join(world.c3Home, "state", "c3.db")
  execFileSync(
    process.execPath,
    [
      "-e",
      "new (require('better-sqlite3'))(process.argv[1]).exec('update versions set version = 999')",
      database,
    ],
    { env: {} },
  )
  expect(await world.run(["daemon"])).toMatchObject({ code: 1, stderr: expect.stringContaining("newer c3") })
})

test.runIf(process.platform === "linux")(
  "a daemon that an adapter starts gets the recorded environment alone",
  async () => {
    const world = await World.start({ daemon: false })
    onTestFinished(() => world.close())
    writeFileSync(
      join(world.folder("c3/state"), "environment.json"),
      JSON.stringify({ PATH: "/recorded", HOME: world.home }),
    )
    await world.host({ env: { CLAUDE_CODE_MESSAGING_TOKEN: "secret", SOME_API_KEY: "secret" } })
    const environment = readFileSync(`/proc/${world.daemonPid}/environ`, "utf8")
    expect(environment).toContain("PATH=/recorded\0")
    expect(environment).not.toContain("secret")

    const newer = {
      PATH: "/newer",
      HOME: world.home,
      TMPDIR: join(world.root, "gone"),
      C3_STT_CHAIN: "gemini",
    }
    writeFileSync(join(world.c3Home, "state/environment.json"), JSON.stringify(newer))
    const saved = await world.run(["setup", "stt", "--chain", "whisper-cpp"])
    expect(saved.stdout).toMatch(/C3_STT_CHAIN.*c3 restart/)
    await world.run(["restart"])
    const after = readFileSync(`/proc/${world.daemonPid}/environ`, "utf8")
    expect(after).toContain("PATH=/newer\0")
    expect(after).not.toMatch(/TMPDIR|C3_STT_CHAIN/)
  },
)

test("validate names a runner or an update address that could never work", async () => {
  const world = await World.start({ daemon: false })
  onTestFinished(() => world.close())
  const validate = async (keys) => {
    world.writeConfig({ ...world.config, ...keys })
    const { stdout, stderr } = await world.run(["validate"])
    return stdout + stderr
  }
  expect(await validate({ agents: { runner: "codx" } })).toMatch(/agents\.runner.*Choose from: claude, codex/)
  expect(await validate({ update_url: "ftp://example.com/c3" })).toMatch(/update_url.*https:/)
  expect(await validate({ agents: { runner: "Codex" }, update_url: " https://example.com/c3" })).toContain(
    "is valid",
  )
})

test("a command that runs in the broker uses the shell's time zone, and works from a deleted folder", async () => {
  const world = await World.start()
  onTestFinished(() => world.close())
  await world.topic("orchard").ask("Are you there?", /Held/)
  const [{ message }] = await world.json("queue", "show")
  const inKolkata = new Date(message.sentAt + 5.5 * 3_600_000).toISOString().slice(11, 19)
  expect((await world.run(["queue", "show"], { env: { TZ: "Asia/Kolkata" } })).stdout).toContain(inKolkata)

  const fromDeleted = (...args) =>
    world.spawn("/bin/sh", ["-c", 'rmdir "$PWD"; exec "$@"', "sh", process.execPath, LAUNCHER, ...args], {
      cwd: world.folder("gone"),
    }).finished
  expect(await fromDeleted("status")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("c3 is running"),
  })
  expect(await fromDeleted("create", "pear")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Give a full path"),
  })
})

test("Ctrl-C fails a command that it cuts short, and not one that it is meant to end", async () => {
  const world = await World.start()
  onTestFinished(() => world.close())
  const codeAfterInterrupt = async (running, started) => {
    await started
    await running.kill("SIGINT")
    return running.child.exitCode
  }
  const logs = world.start(["logs", "--follow"])
  expect(await codeAfterInterrupt(logs, logs.waitFor(/started/))).toBe(0)

  const naming = world.telegram.hold("createForumTopic", "before")
  await world.run(["create", "pear", world.folder("pear"), "Tends the pears"])
  expect(await codeAfterInterrupt(world.start(["bind", "pear", "shed"]), naming.reached())).toBe(130)
  const checking = world.telegram.hold("getMe", "before")
  const setup = world.start(["setup", "token"])
  setup.child.stdin.end(world.telegram.token)
  expect(await codeAfterInterrupt(setup, checking.reached())).toBe(130)
})
