// What happens to a running broker when its folders or its Node go away.
import { LAUNCHER } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { isAlive } from "@c3/util/Processes"
import { constants, copyFileSync, existsSync, readFileSync, renameSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const start = async (options?) => {
  const world = await World.start(options)
  onTestFinished(() => world.close())
  return world
}

test("a state folder that is deleted under the broker loses no message, and doctor says so", async () => {
  const world = await start()
  await world.topic().ask("before", "Held")
  rmSync(join(world.c3Home, "state"), { recursive: true })
  world.topic().say("after")
  await world.telegram.confirmed()
  await world.dm.waitFor("was deleted while c3 ran")
  expect(await world.run(["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("was deleted"),
  })
  await world.restartDaemon()
  expect((await world.json("queue", "show")).map(({ message }) => message.text)).toEqual(["before", "after"])
})

test.each(["run", "run/c3-broker.pid"])(
  "c3 stop ends a broker whose %s has been swept away",
  async (name) => {
    const world = await start()
    const pid = world.daemonPid
    // The broker writes its lock and sockets again each second, which would fail a deletion that goes file by file.
    const sweep = (to) =>
      existsSync(join(world.c3Home, name)) && renameSync(join(world.c3Home, name), join(world.c3Home, to))
    expect(existsSync(join(world.c3Home, name))).toBe(true)
    sweep("swept")
    await eventually(async () => (await world.json("status")).pid === pid)
    sweep("swept-again")
    expect(await world.run(["stop"])).toMatchObject({
      code: 0,
      stdout: expect.not.stringContaining("not running"),
    })
    await eventually(() => !isAlive(pid))
  },
)

test("a drain that the watchdog would cut off is refused", async () => {
  const world = await start()
  world.writeConfig({ ...world.config, restart_drain_seconds: 300 })
  await world.dm.waitFor(/not reloaded[^]*restart_drain_seconds: 300/)
  expect(await world.run(["validate"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("raise the second"),
  })
})

test.each([
  ["nvm", (version) => `nvm/versions/node/v${version}/bin`],
  ["Homebrew", (version) => `brew/Cellar/node/${version}/bin`],
])("hosts and /restart still work after %s has replaced Node", async (_, folderOf) => {
  const world = await start({ daemon: false })
  const node = join(world.folder(folderOf("20.0.1")), "node")
  copyFileSync(process.execPath, node, constants.COPYFILE_FICLONE)
  // Only that Node is at hand, as for a host that is started from the desktop.
  rmSync(join(world.bin, "node"))
  const env = { PATH: "/bin:/usr/sbin" }
  expect(await world.spawn(node, [LAUNCHER, "install", "cursor"], { env }).finished).toMatchObject({
    code: 0,
  })
  expect(await world.spawn(node, [LAUNCHER, "start"], { env }).finished).toMatchObject({ code: 0 })
  const { command, args } = JSON.parse(readFileSync(join(world.home, ".cursor/mcp.json"), "utf8")).mcpServers
    .c3

  const upgraded = join(world.folder(folderOf("20.0.2")), "node")
  renameSync(node, upgraded)
  await world.dm.ask("/restart", "is back")
  const host = await world.host({ command: [command, ...args] })
  expect(await host.text("attach", { name: "orchard" })).toContain("orchard")
})

test("a restart is refused while the next broker could not start", async () => {
  const world = await start()
  const pid = world.daemonPid
  world.writeConfig("{ broken")
  await world.dm.ask("/restart", "would not come back")
  expect(world.daemonPid).toBe(pid)
})
