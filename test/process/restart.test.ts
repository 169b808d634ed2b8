import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { expect, onTestFinished, test } from "vitest"

const start = async (settings = {}) => {
  const world = await World.start({ configure: (config) => Object.assign(config, settings) })
  onTestFinished(() => world.close())
  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  return { world, host, topic: world.topic() }
}

/** A steal waits for a tap, and its call cannot be repeated, so a restart has to wait for it. */
const startSteal = async (world: World) => {
  const call = (await world.host()).call("attach", { name: "orchard", steal: true })
  return { call, card: await world.topic().waitForButton("Allow") }
}

test("a restart, from the desk or from chat, keeps the claim and an open card", async () => {
  const { world, host, topic } = await start()
  const asking = host.text("ask", { question: "Ship it?", options: ["yes"] })
  await topic.waitFor("Ship it?")
  const pids = [world.daemonPid]
  expect(await world.run(["restart"])).toMatchObject({ code: 0, stdout: "c3 has restarted.\n" })
  pids.push(world.daemonPid)
  await topic.ask("/restart", "is back")
  expect(new Set([...pids, world.daemonPid]).size).toBe(3)
  topic.tap("yes")
  expect(await asking).toBe("yes")
  expect(await host.text("reply", { text: "still here" })).toMatch(/^sent/)
  expect(topic.botTexts.filter((text) => /Ship it|Restarting|cancelled/.test(text))).toHaveLength(2)
})

test("a restart cancels what cannot survive once the drain is over, and takes messages in meanwhile", async () => {
  const { world, host, topic } = await start({ restart_drain_seconds: 1 })
  const { call, card } = await startSteal(world)
  const restarting = world.run(["restart"])
  await eventually(() => world.log.includes("draining"))
  topic.say("meanwhile")
  expect(await restarting).toMatchObject({ code: 0 })
  expect(await call).toMatchObject({ isError: true })
  await topic.waitFor("stopped waiting")
  expect(card.buttons).toEqual([])
  await world.telegram.confirmed()
  expect(await host.text("fetch_queue")).toContain("meanwhile")
})

test("the watchdog ends a restart that is stuck, and SIGTERM cuts a drain short", async () => {
  const { world, host } = await start({ restart_watchdog_seconds: 1 })
  await startSteal(world)
  const pid = world.daemonPid
  await world.topic().ask("/restart", "is back")
  expect(world.log).toContain("The watchdog ended a restart")
  expect(world.daemonPid).not.toBe(pid)

  world.writeConfig({ ...world.config, restart_drain_seconds: 3600, restart_watchdog_seconds: 3600 })
  await world.run(["reload"])
  const stuck = world.telegram.hold("createForumTopic", "before")
  const call = host.call("attach", { expr: "create barn" })
  await stuck.reached()
  await world.topic().ask("/restart", "Restarting")
  await world.killDaemon("SIGTERM")
  expect((await call).text).toContain("outcome is unknown")
})

test("a tool call just after c3 start reaches the new broker, and one before it says that c3 was stopped", async () => {
  const { world, host } = await start()
  await world.run(["stop"])
  expect(await host.call("topics")).toMatchObject({
    isError: true,
    text: expect.stringContaining("was stopped"),
  })
  await world.run(["start"])
  expect(await host.text("topics")).toContain("orchard")
})
