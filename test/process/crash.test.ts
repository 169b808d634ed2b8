import { World } from "@c3/testkit/World"
import { expect, onTestFinished, test } from "vitest"

const start = async () => {
  const world = await World.start({
    configure: (config) => Object.assign(config.channels.telegram, { rate_limits: false }),
  })
  onTestFinished(() => world.close())
  return world
}

const numbers = (text: string) => Array.from(text.matchAll(/^note (\d+)$/gm), ([, number]) => Number(number))
const upTo = (length: number) => Array.from({ length }, (_, index) => index)

test("SIGKILL during intake loses, repeats and reorders nothing", async () => {
  const world = await start()
  let sent = 0
  // The second kill lands after a commit and before Telegram hears of it; the others in mid-stream.
  for (const moment of ["after", "before", "after"] as const) {
    const poll = world.telegram.hold("getUpdates", moment)
    for (const _ of upTo(250)) world.topic().say(`note ${sent++}`)
    await poll.reached()
    if (moment === "after") poll.release()
    await world.killDaemon()
    poll.release()
    await world.startDaemon()
  }
  await world.telegram.confirmed()
  const lines = (await world.run(["queue", "export"])).stdout.trim().split("\n")
  expect(lines.map((line) => JSON.parse(line).message.text)).toEqual(
    upTo(sent).map((number) => `note ${number}`),
  )
})

test("SIGKILL during a fetch brings the rows back, marked, with the claim intact", async () => {
  const world = await start()
  const host = await world.host({ answersPings: false })
  await host.text("attach", { name: "orchard" })
  for (const number of upTo(5)) world.topic().say(`note ${number}`)
  await world.telegram.confirmed()
  expect(numbers(await host.text("fetch_queue"))).toEqual([0, 1, 2])

  await world.killDaemon()
  await host.until(() => host.notifications.length > 0)
  host.answersPings = true
  const again = await host.text("fetch_queue", { limit: "all" })
  expect(numbers(again)).toEqual(upTo(5))
  expect(again.match(/possible_repeat/g)).toHaveLength(3)
  expect(await host.text("fetch_queue")).toBe("No messages are queued.")
})

test("a host that dies with a fetch unconfirmed leaves the rows queued", async () => {
  const world = await start()
  const host = await world.host({ answersPings: false })
  await host.text("attach", { name: "orchard" })
  world.topic().say("note 0")
  await world.telegram.confirmed()
  await host.text("fetch_queue")
  await host.kill()

  const next = await world.host()
  await next.text("attach", { name: "orchard" })
  expect(numbers(await next.text("fetch_queue"))).toEqual([0])
})

test("SIGKILL with answers unsent posts them all in order, and an open card still works", async () => {
  const world = await start()
  const topic = world.topic()
  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  const asking = host.text("ask", { question: "Ship it?", options: ["yes", "no"] })
  await topic.waitFor("Ship it?")
  await topic.ask("/status", "waiting for you")

  const send = world.telegram.hold("sendMessage", "after")
  const replies = upTo(4).map((number) => host.call("reply", { text: `note ${number}` }))
  await send.reached()
  await expect.poll(async () => (await world.run(["queue", "export", "--unsent"])).stdout).toContain("note 3")
  await world.killDaemon()
  send.release()
  for (const { text } of await Promise.all(replies)) expect(text).toMatch(/outcome is unknown|queued/)

  await topic.waitFor("note 3")
  const posted = topic.botTexts.filter((text) => text.includes("note"))
  expect(numbers(posted.join("\n"))).toEqual([0, 0, 1, 2, 3])
  expect(posted.map((text) => /repeat/i.test(text))).toEqual([false, true, false, false, false])

  topic.tap("yes")
  expect(await asking).toBe("yes")
  expect(topic.botTexts.filter((text) => text.includes("Ship it?"))).toHaveLength(1)
})

test("SIGKILL under a call that cannot be repeated closes its card, and leaves a question open", async () => {
  const world = await start()
  const [holder, thief] = [await world.host(), await world.host()]
  await holder.text("attach", { name: "orchard" })
  const asking = holder.text("ask", { question: "Ship it?", options: ["yes", "no"] })
  const stealing = thief.call("attach", { name: "orchard", steal: true })
  await world.topic().waitFor("Ship it?")
  await world.topic().waitFor("Hand orchard")
  await world.killDaemon()
  expect((await stealing).text).toContain("outcome is unknown")
  await world.topic().waitFor(/Hand orchard[^]*stopped waiting/)
  world.topic().tap("yes")
  expect(await asking).toBe("yes")
})

test("Claude Code's new adapter ends the session of one that died while no broker ran", async () => {
  const world = await start()
  const first = await world.host({ name: "claude-code" })
  await first.text("attach", { name: "orchard" })
  const [old] = await world.json("sessions")
  // Stopped first, the broker does not see the adapter go.
  process.kill(world.daemonPid, "SIGSTOP")
  await first.kill()
  await world.restartDaemon()
  expect(await world.json("sessions")).toMatchObject([{ id: old.id, connected: false }])

  await (await world.host({ name: "claude-code" })).text("topics")
  expect(await world.json("sessions")).toMatchObject([{ connected: true }])
})
