import { eventually } from "@c3/testkit/Waiting"
import { WireClient } from "@c3/testkit/WireClient"
import { World } from "@c3/testkit/World"
import { execFileSync } from "node:child_process"
import { readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const HELD = `⚠️ Held at Telegram — local queue unavailable.
C3's durable queue is DISABLED for this run — inbound is held at Telegram and replayed when the broker restarts with a working queue; anything delivered live in the meantime will arrive again.


Send /status to check.`

const HELD_ON_FULL_DISK = `⚠️ Held at Telegram — local queue unavailable.
C3 cannot write to its disk. Your messages wait at Telegram for up to 24 hours, and arrive once it can.


Send /status to check.`

const start = async (daemon: boolean) => {
  const world = await World.start({ daemon, topics: ["orchard", "barn"] })
  onTestFinished(() => world.close())
  return world
}
const queued = async (world: World) =>
  (await world.json<Array<{ message: { text: string } }>>("queue", "show")).map(({ message }) => message.text)
const offsets = (world: World) =>
  new Set(world.telegram.callsTo("getUpdates").map(({ params }) => params.offset))

/** No file may grow or change, as on a full disk. */
const fillDisk = (world: World, full: boolean) =>
  execFileSync("prlimit", [`--pid=${world.daemonPid}`, `--fsize=${full ? 0 : "unlimited"}:unlimited`], {
    env: world.env,
  })

test("with a database that cannot be opened it holds at Telegram, delivers live, and replays on recovery", async () => {
  const world = await start(false)
  const database = join(world.folder("c3/state"), "c3.db")
  writeFileSync(database, "not a database")
  await world.startDaemon()
  await world.dm.waitFor(/DISABLED.*not a database/)
  expect((await world.topic("barn").ask("held one", "Held")).text).toBe(HELD)
  await world.topic("barn").ask("/status", "DISABLED")
  await world.topic("barn").ask("/restart", "by itself")
  expect((await world.run(["status"])).stdout).toContain("DISABLED")

  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  const live = world.topic().say("live one")
  await world.topic().waitFor("Held")
  expect(await host.text("fetch_queue")).toContain("live one")
  await world.telegram.until(() => live.reaction === "👀")
  expect(offsets(world)).toEqual(new Set([undefined]))
  expect(readFileSync(database, "utf8")).toBe("not a database")

  renameSync(database, `${database}.aside`)
  await world.telegram.confirmed()
  await world.topic().waitFor("Resumed")
  expect(await queued(world)).toEqual(["held one"])
  expect(await world.json("status")).toMatchObject({ problems: [], sessions: [{ route: "orchard" }] })
  expect(world.log.match(/started with pid/g)).toHaveLength(2)
})

test.runIf(process.platform === "linux")(
  "when the disk fills it confirms nothing, and loses nothing whether it recovers or dies",
  async () => {
    const world = await start(true)
    await world.topic().ask("one", "Held")
    await world.telegram.confirmed()
    const before = offsets(world)
    fillDisk(world, true)
    expect((await world.topic().ask("two", "Held")).text).toBe(HELD_ON_FULL_DISK)
    await world.dm.waitFor("DISABLED")
    expect(offsets(world)).toEqual(before)
    expect(await world.run(["restart"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("a restart would lose unsent answers"),
    })
    fillDisk(world, false)
    const recovered = await world.dm.waitFor("works again")
    await world.telegram.confirmed()
    expect(await queued(world)).toEqual(["one", "two"])

    fillDisk(world, true)
    world.topic().say("three")
    await world.dm.waitFor("DISABLED", { after: recovered })
    await world.restartDaemon()
    await world.telegram.confirmed()
    expect(await queued(world)).toEqual(["one", "two", "three"])
  },
)

test.runIf(process.platform === "linux")(
  "an answer given on a full disk in an outage is kept across SIGTERM, or its call fails",
  async () => {
    const world = await start(true)
    const host = await world.host()
    await host.text("attach", { name: "orchard" })
    await world.telegram.close()
    fillDisk(world, true)
    const { isError, text } = await host.call("reply", { text: "the only copy" })
    await world.killDaemon("SIGTERM")
    await world.telegram.listen()
    await eventually(() => host.text("reply", { text: "the next one" }))
    await world.topic().waitFor("the next one")
    expect(world.topic().botTexts.includes("the only copy"), text).toBe(!isError)
  },
)

test.runIf(process.platform === "linux")(
  "an adapter's request, its settling and its release each take effect once a full disk has room",
  async () => {
    const world = await start(true)
    const topic = world.topic()
    const client = await WireClient.start(world)
    await client.request("attach", { name: "orchard" })
    let recovered
    const sendOnFullDisk = async (op, fields) => {
      // This lets earlier writes end, so that the frame is what meets the full disk.
      await topic.command("/mirror")
      fillDisk(world, true)
      client.send(op, fields)
      const alert = await world.dm.waitFor("DISABLED", { after: recovered })
      fillDisk(world, false)
      recovered = await world.dm.waitFor("works again", { after: alert })
    }

    await sendOnFullDisk("permission_request", { request_id: "1", tool_name: "Bash", preview: "git push" })
    const card = await topic.waitForButton("Allow")
    await sendOnFullDisk("permission_settled", { request_id: "1", outcome: "allow" })
    await topic.until(() => card.text.includes("at the desk"))
    await sendOnFullDisk("release", {})
    await topic.waitFor("Detached")
    expect(await world.json("sessions")).toMatchObject([{ route: null }])
  },
)
