import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { expect, onTestFinished, test } from "vitest"

test("the CLI and the tools reach tasks, loops and teams, and an agent that cannot start is reported", async () => {
  const world = await World.start()
  onTestFinished(() => world.close())
  const { dm } = world
  const project = repositoryAt(world.folder("project")).path
  await dm.ask(`/create pear ${project} --runner claude`, /Created pear/)
  await dm.ask(`/create plum ${world.folder("plain")} --runner claude`, /Created plum/)

  const bad = await world.run(["loop", "pear", "fix it", "--done-when", "soon"])
  expect([bad.code, bad.stderr]).toEqual([
    1,
    expect.stringContaining('c3 loop pear "fix the tests" --done-when'),
  ])
  const loop = await world.json("loop", "plum", "fix it", "--done-when", "command:true", "--max", "2")
  expect(loop).toMatchObject({ id: 1, state: "running", iterations: 0 })
  const card = await dm.waitForButton("Allow")
  expect(card.text).toMatch(/in place\?[^]*command:true[^]*in a sandbox/)
  expect(await world.json("loop-list", "--active")).toMatchObject([
    { id: 1, state: "waiting", iterations: 0 },
  ])
  expect((await world.run(["status", "Plum"])).stdout).toMatch(/^plum: [^]*Loop #1 \(plum\) waiting for you/)
  expect(await world.json("status", "pear")).toMatchObject({ topics: [{ name: "dm" }], tasks: [] })
  expect((await world.run(["queue", "plum"])).stdout).toBe("Nothing is queued.\n")
  expect((await world.run(["status", "quince"])).stderr).toContain("The agents are: pear, plum.")
  expect((await world.run(["loop-cancel", "1"])).stdout).toContain("Cancelled Loop #1")
  await dm.until(() => card.buttons.length === 0)

  await world.run(["create-team", "crew", "--lead", "pear", "--members", "plum"])
  const host = await world.host()
  const call = host.text("team_dispatch", { team: "crew", task: "build it" })
  expect((await dm.waitForButton("Allow", { after: card })).text).toMatch(
    /Team: crew, with plum\nTask: build it/,
  )
  dm.tap("Allow")
  expect(await call).toContain("Team task #2 (crew) is starting")
  await dm.waitFor(/#2 \(crew\) failed[^]*Claude Code is not installed/)
  await eventually(async () => (await host.text("team_status")).includes("failed"))
  expect(await host.text("team_status")).toContain("build it")
  await host.text("attach", { name: "orchard" })
  expect(await host.text("team_status")).toBe(
    "👥 crew: led by pear, with plum\n#2 pear: failed (another topic's)",
  )
  expect(await world.json("history")).toMatchObject([{ state: "failed" }, { state: "cancelled" }])
  await dm.ask("hello", /stays queued/)
  expect(await world.json("queue", "pear")).toMatchObject({ queues: [{ name: "dm", queued: 1 }], tasks: [] })
  expect(world.log).not.toContain("crashed")
})
