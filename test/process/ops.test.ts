import { CHECKOUT, Sandbox } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { spawnSync } from "node:child_process"
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const start = async (options?: Parameters<typeof World.start>[0]) => {
  const world = await World.start(options)
  onTestFinished(() => world.close())
  return world
}
type Finding = { check: string; level: string; message: string }
const findings = async (world: World, ...flags: Array<string>) => {
  const { code, stdout } = await world.run(["doctor", "--json", ...flags])
  const all = JSON.parse(stdout) as Array<Finding>
  const at = (wanted: string) =>
    Object.fromEntries(
      all.filter(({ level }) => level === wanted).map(({ check, message }) => [check, message]),
    )
  return { code, failures: at("failure"), warnings: at("warning") }
}

test("doctor passes a sound setup, names each fix, and applies the safe ones", async () => {
  const world = await start()
  expect(await findings(world)).toMatchObject({
    code: 0,
    warnings: {
      Service: expect.stringContaining("c3 service install"),
      "Voice in": expect.stringContaining("c3 setup stt"),
    },
  })

  await world.run(["install", "cursor"])
  await world.run(["stop"])
  writeFileSync(join(world.home, ".cursor", "hooks.json"), "{}")
  chmodSync(world.configFile, 0o644)
  writeFileSync(join(world.c3Home, "state", "c3.db"), "not a database")
  world.telegram.updates.setWebhook("https://hook.example/bot")
  world.forum.setBot({ status: "member" })
  const broken = await findings(world)
  expect(broken.code).toBe(1)
  expect(broken.failures).toEqual({
    Cursor: expect.stringContaining("c3 install cursor"),
    "File modes": expect.stringContaining("chmod 600"),
    Database: expect.stringContaining("damaged"),
    Webhook: expect.stringContaining("--delete-webhook"),
    "Group home": expect.stringContaining("not an admin"),
  })
  expect(Object.keys((await findings(world, "--fix")).failures).join()).toMatch(/^Webhook,Group \w+$/)
  const aside = readdirSync(join(world.c3Home, "state")).find((name) => name.startsWith("c3.db.aside"))
  expect(readFileSync(join(world.c3Home, "state", aside!), "utf8")).toBe("not a database")

  world.telegram.revokeToken()
  const { stdout } = await world.run(["doctor"])
  expect(stdout).toMatch(/✗ Token .*BotFather/)
  expect(stdout).not.toContain(world.config.channels.telegram.bot_token)
})

const queued = async (world: World) =>
  (await world.json("queue", "show")).flatMap(({ state, message }) =>
    state === "queued" ? message.text : [],
  )

test("a restore asks, keeps what is newer, loosens nothing and reruns nothing", async () => {
  const world = await start()
  const c3 = async (...args) => expect(await world.run(args)).toMatchObject({ code: 0 })
  const host = await world.host()
  await world.topic().ask("answered since", "Held")
  for (const name of ["pear", "plum"]) await c3("create", name, world.home)
  await c3("auto", "pear", "on")
  await world.dm.ask("/remind +1h tea", /1\b/)
  await c3("backup")

  await host.text("attach", { name: "orchard" })
  expect(await host.text("fetch_queue")).toContain("answered since")
  await eventually(async () => (await queued(world)).length === 0)
  world.topic().say("newer")
  await world.telegram.confirmed()
  await c3("auto", "pear", "off")
  await c3("delete", "plum")
  await world.dm.ask("/remind +2h toast", /2\b/)
  await world.dm.ask("/unschedule 2", /toast/)

  expect(await world.run(["restore", world.configFile, "--yes"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nothing was changed"),
  })
  expect(await world.run(["restore"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") })
  const posted = world.topic().botTexts
  const { stdout } = await world.run(["restore", "--yes"])
  expect(stdout).toMatch(
    /1 message waited in the backup[^]*c3 queue restore "orchard"[^]*Auto stays off for: pear/,
  )
  expect(await queued(world)).toEqual(["newer"])
  expect(await world.json("agents")).toMatchObject([{ name: "pear", auto: false }, { name: "plum" }])
  expect((await world.dm.ask("/remind +3h jam", /jam/)).text).toMatch(/\b3\b/)
  expect(await world.json("sessions")).toMatchObject([{ route: "orchard" }])
  expect(world.topic().botTexts).toEqual(posted)
  await c3("queue", "restore", "orchard")
  expect(await queued(world)).toEqual(["answered since", "newer"])

  // An open session would start the next broker itself.
  await host.close()
  await world.killDaemon("SIGKILL")
  await c3("restore", /run: c3 restore (.+)/.exec(stdout)![1]!, "--yes")
  await world.startDaemon()
  expect(await world.json("agents")).toMatchObject([{ name: "pear" }])
  expect(await queued(world)).toEqual(["answered since", "newer"])
})

test("a restore over a damaged database reuses no number, and a killed backup's draft is swept", async () => {
  const world = await start()
  await world.run(["create", "pear", world.home])
  await world.run(["auto", "pear", "on"])
  await world.run(["backup"])
  await world.dm.ask("/remind +1h tea", /tea/)
  // Otherwise Telegram would send it again to the restored database.
  await world.telegram.confirmed()
  await world.killDaemon("SIGTERM")
  writeFileSync(join(world.c3Home, "state", "c3.db"), "not a database")
  const draft = join(world.c3Home, "state", "backups", `c3-20270101T000000Z.db.${spawnSync("true").pid}.tmp`)
  writeFileSync(draft, "half")
  expect(await world.run(["restore", "--yes"])).toMatchObject({ code: 0 })
  await world.startDaemon()
  expect((await world.dm.ask("/remind +1h jam", /jam/)).text).toContain("1001")
  expect(await world.json("agents")).toMatchObject([{ auto: false }])
  await world.run(["backup"])
  expect(existsSync(draft)).toBe(false)
})

test("trouble shows in the logs and the counters, and uninstall deletes data only with --purge", async () => {
  const world = await start()
  world.writeConfig("{ broken")
  await world.dm.waitFor("not reloaded")
  await world.dm.ask("/status", "0 errors, 1 warning")
  await world.dm.ask("/logs", /WARN .*not valid JSON/)
  expect((await world.run(["logs", "--errors"])).stdout).toMatch(/^\S+ WARN [^\n]*\n$/)

  await world.run(["install", "dcode"])
  writeFileSync(join(world.c3Home, "notes.txt"), "mine")
  expect(await world.run(["uninstall"])).toMatchObject({ code: 0 })
  expect([
    world.daemonPid,
    readdirSync(world.home),
    existsSync(join(world.c3Home, "state", "c3.db")),
  ]).toEqual([undefined, [], true])
  await world.run(["backup"])
  writeFileSync(join(world.c3Home, "state", "backups", "mine.db"), "mine")
  writeFileSync(join(world.c3Home, "state", "thesis.tex"), "mine")
  mkdirSync(join(world.c3Home, "state", "web"), { recursive: true })
  for (const key of ["link-key", "link-key.pub", "web/push-keys.json"])
    writeFileSync(join(world.c3Home, "state", key), "a key that c3 made")
  expect(await world.run(["uninstall", "--purge"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("1 backup"),
    stderr: expect.stringContaining("--yes"),
  })
  expect(existsSync(world.configFile)).toBe(true)
  expect(await world.run(["uninstall", "--purge", "--yes"])).toMatchObject({ code: 0 })
  expect(readdirSync(world.c3Home).sort()).toEqual(["notes.txt", "run", "state"])
  expect(readdirSync(join(world.c3Home, "state"), { recursive: true, encoding: "utf8" }).sort()).toEqual([
    "backups",
    "backups/mine.db",
    "thesis.tex",
  ])
})

test.runIf(process.platform === "linux")(
  "the service is installed with its PATH, takes over from another broker, and leaves restarts to its manager",
  async () => {
    const box = new Sandbox()
    onTestFinished(() => box.close())
    const calls = join(box.root, "calls")
    writeFileSync(join(box.bin, "systemctl"), `#!/bin/sh\necho "$*" >> ${calls}\n[ "$2" != start ]\n`, {
      mode: 0o755,
    })
    expect(await box.run(["service", "install"])).toMatchObject({ code: 0 })
    const unit = join(box.home, ".config", "systemd", "user", "c3.service")
    expect(readFileSync(unit, "utf8")).toContain(`Environment="PATH=${box.env.PATH}"`)
    expect(readFileSync(unit, "utf8")).toContain(`"${join(CHECKOUT, "bin", "c3.cjs")}" daemon`)
    expect(readFileSync(calls, "utf8")).toBe(
      "--user daemon-reload\n--user enable c3.service\n--user start c3.service\n",
    )
    expect((await box.run(["service", "status"])).stdout).toContain("installed, but not running")

    const service = box.start(["daemon"], { env: { C3_SERVICE: "1" } })
    await box.killDaemon()
    await service.waitFor(/c3 is running/)
    await eventually(() => box.daemonPid === service.child.pid)
    await box.run(["restart"])
    expect((await service.finished).code).toBe(75)

    await box.run(["service", "uninstall"])
    expect(existsSync(unit)).toBe(false)
  },
)
