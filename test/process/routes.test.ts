import { freeAddress } from "@c3/testkit/rigs/WebChat"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { readFileSync } from "node:fs"
import { expect, onTestFinished, test } from "vitest"

const start = async (channels = {}) => {
  const world = await World.start({
    configure: (config) => {
      config.channels.telegram.rate_limits = false
      Object.assign(config.channels, channels)
    },
  })
  onTestFinished(() => world.close())
  return world
}

test("three sessions that create one topic at once make one", async () => {
  const world = await start()
  const hosts = [await world.host(), await world.host(), await world.host()]
  const gate = world.telegram.hold("createForumTopic", "before")
  const attaching = hosts.map((host) => host.call("attach", { expr: "create api" }))
  await gate.reached()
  // A later call's answer shows that the broker has read the earlier one.
  await Promise.all(hosts.map((host) => host.call("topics")))
  gate.release()
  await Promise.all(attaching)
  expect(world.telegram.callsTo("createForumTopic")).toHaveLength(1)
})

test("a file that is drained to the web while its download is retrying still arrives", async () => {
  const listen = await freeAddress()
  const world = await start({ web: { enabled: true, listen } })
  const host = await world.host()
  await host.text("attach", { target: "web" })
  const outage = world.telegram.fail("getFile", "server-error")
  world.topic().sendFile({ name: "plan.txt", content: "the plan" })
  await eventually(() => outage.calls.length > 0)
  await world.dm.ask("/drain orchard all to web", /Moved 1/)
  outage.clear()
  const fetched = await eventually(async () => /<c3-attachment.*/.exec(await host.text("fetch_queue"))?.[0])
  expect(fetched).not.toContain("problem")
  expect(readFileSync(/ path="([^"]+)"/.exec(fetched)[1], "utf8")).toBe("the plan")
})
